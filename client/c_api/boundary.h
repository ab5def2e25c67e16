// Keeps errors and exceptions on the C++ side of the C API.
#pragma once

#include <google/protobuf/message_lite.h>

#include <exception>
#include <string>
#include <type_traits>

#include "absl/types/span.h"
#include "client/foreign_protobuf.h"
#include "runtime/core/shape.h"
#include "runtime/core/status.h"
#include "tensorflow/c/c_api.h"

namespace eagerd {

// `out` may be null.
void Report(const Status& status, TF_Status* out) noexcept;

// The status for the exception that is being handled.
Status CurrentException() noexcept;

// Runs `body`, which returns a Status, and reports the outcome.
template <typename Body>
void Guard(TF_Status* status, Body body) noexcept {
  try {
    Report(kHasForeignProtobuf ? ForeignProtobufError() : body(), status);
  } catch (...) {
    Report(CurrentException(), status);
  }
}

// The same for a body that returns a StatusOr<T>.
template <typename T, typename Body>
T Guard(TF_Status* status, T on_failure, Body body) noexcept {
  Guard(status, [&]() -> Status {
    EAGERD_ASSIGN_OR_RETURN(on_failure, StatusOr<T>(body()));
    return OkStatus();
  });
  return on_failure;
}

// The same for a function that returns null on failure.
template <typename T, typename Body>
T* GuardPointer(TF_Status* status, Body body) noexcept {
  return Guard<T*>(status, nullptr, body);
}

// For a function with no status, whose body returns nothing.
template <typename Body>
void GuardQuietly(Body body) noexcept {
  Guard(nullptr, [&] {
    body();
    return OkStatus();
  });
}

template <typename T>
StatusOr<absl::Span<T>> ArrayArgument(T* values, int64_t count) {
  if (count < 0 || (values == nullptr && count > 0)) {
    return InvalidArgument("an array of ", count, " elements is NULL or has a negative length");
  }
  return absl::Span<T>(values, count);
}

StatusOr<std::string> StringArgument(const void* bytes, size_t length);
// A negative rank is unknown.
StatusOr<PartialShape> PartialShapeArgument(const int64_t* dims, int num_dims);

Status ParseMessage(const void* bytes, size_t length, const char* name,
                    google::protobuf::MessageLite& message);
Status RequireEmpty(const TF_Buffer* buffer);
// For these `buffer` must be empty. The first returns the bytes to fill.
StatusOr<void*> AllocateInto(TF_Buffer* buffer, size_t length);
Status FillBuffer(const google::protobuf::MessageLite& message, TF_Buffer* buffer);
StatusOr<TF_Buffer*> NewBuffer(const google::protobuf::MessageLite& message);

}  // namespace eagerd

// In a guarded body.
#define EAGERD_REQUIRE_ARGUMENT(pointer) \
  if ((pointer) == nullptr) return ::eagerd::InvalidArgument("argument '" #pointer "' is NULL")
