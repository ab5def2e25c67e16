// The source of kernels. Each defines one function, kKernelName, with one parameter.
#pragma once

#include <string>
#include <string_view>

#include "runtime/cuda/kernels/arguments.h"
#include "runtime/device/stream.h"

namespace eagerd::cuda {

inline constexpr char kKernelName[] = "eagerd_kernel";

constexpr int64_t CeilDiv(int64_t x, int64_t y) { return x / y + (x % y != 0 ? 1 : 0); }

// How device code spells a plain dtype.
const char* DeviceTypeName(DType dtype);
// The one dtype that stands for all of its size, where bits are only moved.
DType BitsOf(DType dtype);

std::string DefineKernel(std::string_view parameter, std::string_view body);

// A kernel that only calls a function of kernels/primitives.cuh.
template <typename Arguments>
struct Primitive {
  std::string Source() const {
    return DefineKernel(Cat("const ", Arguments::kName, " arguments"),
                        Cat("  ", function, "(arguments);\n"));
  }

  std::string function;  // With its template arguments.
  Status status;         // UNIMPLEMENTED if they do not go together.
};

Primitive<ReduceArguments> ReduceKernel(Reduction reduction, DType input, DType output);
Primitive<ArgReduceArguments> ArgReduceKernel(Reduction reduction, DType dtype);
Primitive<ScanArguments> ScanKernel(Reduction reduction, DType dtype);
Primitive<SortArguments> SortKernel(DType dtype);
Primitive<GatherArguments> GatherKernel(DType dtype, DType index);
Primitive<ScatterArguments> ScatterKernel(ScatterMode mode, DType dtype, DType index);
Primitive<PhiloxArguments> PhiloxKernel();

}  // namespace eagerd::cuda
