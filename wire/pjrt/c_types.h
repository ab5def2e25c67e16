// The table of XLA's PJRT C API, and the types that its functions share.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "wire/pjrt/functions.h"

namespace eagerd::pjrt::c {

// The version that we implement. A higher number would promise JAX functions that we lack.
inline constexpr int kMajorVersion = 0;
inline constexpr int kMinorVersion = 67;

// Whoever implements the API defines these.
// NOLINTBEGIN(bugprone-forward-declaration-namespace): our classes are other types.
struct Buffer;
struct Client;
struct Device;
struct DeviceDescription;
struct Error;
struct Event;
struct Executable;
struct LayoutText;
struct LoadedExecutable;
struct Memory;
// NOLINTEND(bugprone-forward-declaration-namespace)

// Each function takes one struct, and returns null or an error that the caller must destroy.
using EntryPoint = Error* (*)(void* arguments);

// The structs grow at their ends from version to version, so each starts with its size.
#define EAGERD_PJRT_HEADER \
  size_t struct_size;      \
  void* extension_start

struct ApiVersion {
  EAGERD_PJRT_HEADER;
  int major_version;
  int minor_version;
};

struct Api {
  EAGERD_PJRT_HEADER;
  ApiVersion pjrt_api_version;
  std::array<EntryPoint, kCoreFunctions> functions;
};

struct LayoutsExtension {
  static constexpr int kType = 4;
  size_t struct_size;
  int type;
  void* next;
  std::array<EntryPoint, kLayoutFunctions> functions;
};

struct NamedValue {
  enum Type : int { kString, kInt64, kInt64List, kFloat, kBool };
  EAGERD_PJRT_HEADER;
  const char* name;
  size_t name_size;
  Type type;
  union {
    const char* string_value;
    int64_t int64_value;
    const int64_t* int64_array_value;
    float float_value;
    bool bool_value;
  };
  size_t value_size;
};

struct Program {
  EAGERD_PJRT_HEADER;
  char* code;
  size_t code_size;
  const char* format;
  size_t format_size;
};

struct ExecuteOptions {
  EAGERD_PJRT_HEADER;
  void* send_callbacks;
  void* recv_callbacks;
  size_t num_send_ops;
  size_t num_recv_ops;
  int launch_id;
  const int64_t* non_donatable_input_indices;
  size_t num_non_donatable_input_indices;
  void* context;
};

struct TiledLayout {
  EAGERD_PJRT_HEADER;
  const int64_t* minor_to_major;
  size_t minor_to_major_size;
  const int64_t* tile_dims;
  const size_t* tile_dim_sizes;
  size_t num_tiles;
};

struct StridedLayout {
  EAGERD_PJRT_HEADER;
  const int64_t* byte_strides;
  size_t num_byte_strides;
};

struct MemoryLayout {
  enum Type : int { kTiled, kStrides };
  EAGERD_PJRT_HEADER;
  union {
    TiledLayout tiled;
    StridedLayout strides;
  };
  Type type;
};

struct OptionalFigure {
  int64_t value;
  bool is_set;
};

// The value of `host_buffer_semantics` by which the data is copied before the call returns.
inline constexpr int kCopyDuringCall = 0;

}  // namespace eagerd::pjrt::c
