#include "runtime/cuda/kernel_source.h"

#include "runtime/cuda/functions.h"

namespace eagerd::cuda {
namespace {

const Function& CombinerOf(Reduction reduction) {
  static constexpr Opcode kOpcodes[] = {Opcode::kAdd, Opcode::kMul, Opcode::kMax, Opcode::kMin};
  return *Function::Find(kOpcodes[static_cast<int>(reduction)]);
}

const Function& CombinerOf(ScatterMode mode) {
  static constexpr Opcode kOpcodes[] = {Opcode::kAdd, Opcode::kSub, Opcode::kMul, Opcode::kMax,
                                        Opcode::kMin};
  return *Function::Find(kOpcodes[static_cast<int>(mode) - static_cast<int>(ScatterMode::kAdd)]);
}

template <typename... Rest>
std::string Instance(const char* function, const char* first, const Rest*... rest) {
  return Cat(function, "<", first, Cat(", ", rest)..., ">");
}

template <typename Arguments, typename... Others>
Primitive<Arguments> Combining(const char* function, const Function& combiner, DType dtype,
                               Others... others) {
  return {Instance(function, combiner.name, DeviceTypeName(dtype), DeviceTypeName(others)...),
          combiner.CheckTakes(dtype)};
}

}  // namespace

const char* DeviceTypeName(DType dtype) {
  switch (dtype) {
    // clang-format off
    case DType::kBool: return "bool";
    case DType::kInt8: return "signed char";
    case DType::kInt16: return "short";
    case DType::kInt32: return "int";
    case DType::kInt64: return "long long";
    case DType::kUint8: return "unsigned char";
    case DType::kUint16: return "unsigned short";
    case DType::kUint32: return "unsigned";
    case DType::kUint64: return "unsigned long long";
    case DType::kFloat16: return "Half";
    case DType::kBfloat16: return "BFloat16";
    case DType::kFloat32: return "float";
    case DType::kFloat64: return "double";
    case DType::kComplex64: return "Complex<float>";
    case DType::kComplex128: return "Complex<double>";
    default: return "void";  // No kernel compiles with it.
      // clang-format on
  }
}

DType BitsOf(DType dtype) {
  for (DType bits : {DType::kUint8, DType::kUint16, DType::kUint32, DType::kUint64}) {
    if (SizeOf(bits) == SizeOf(dtype)) return bits;
  }
  return dtype;
}

// The bound keeps a long expression from taking more registers than a block has.
std::string DefineKernel(std::string_view parameter, std::string_view body) {
  return Cat("extern \"C\" __global__ void __launch_bounds__(kBlockThreads) ", kKernelName, "(",
             parameter, ") {\n", body, "}\n");
}

Primitive<ReduceArguments> ReduceKernel(Reduction reduction, DType input, DType output) {
  return Combining<ReduceArguments>("Reduce", CombinerOf(reduction), input, output);
}

Primitive<ArgReduceArguments> ArgReduceKernel(Reduction reduction, DType dtype) {
  return Combining<ArgReduceArguments>("ArgReduce", CombinerOf(reduction), dtype);
}

Primitive<ScanArguments> ScanKernel(Reduction reduction, DType dtype) {
  return Combining<ScanArguments>("Scan", CombinerOf(reduction), dtype);
}

Primitive<SortArguments> SortKernel(DType dtype) {
  return {Instance("MergeRuns", DeviceTypeName(dtype)),
          Function::Find(Opcode::kLess)->CheckTakes(dtype)};
}

Primitive<GatherArguments> GatherKernel(DType dtype, DType index) {
  return {Instance("Gather", DeviceTypeName(BitsOf(dtype)), DeviceTypeName(index))};
}

Primitive<ScatterArguments> ScatterKernel(ScatterMode mode, DType dtype, DType index) {
  if (mode == ScatterMode::kAssign) {
    return {Instance("Scatter", "Replace", DeviceTypeName(BitsOf(dtype)), DeviceTypeName(index))};
  }
  return Combining<ScatterArguments>("Scatter", CombinerOf(mode), dtype, index);
}

Primitive<PhiloxArguments> PhiloxKernel() { return {"FillPhilox"}; }

}  // namespace eagerd::cuda
