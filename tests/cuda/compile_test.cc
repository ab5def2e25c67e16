// Every kind of kernel, on every dtype, goes through the real NVRTC. No GPU is needed.
#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "runtime/cuda/compiler.h"
#include "runtime/cuda/kernel_source.h"
#include "runtime/cuda/map_kernel.h"
#include "runtime/kernels/functors.h"
#include "tests/cuda/support.h"

namespace eagerd::cuda {
namespace {

using ::testing::HasSubstr;
using Sources = std::vector<std::string>;

constexpr int kAnyDriver = 99;

// A view with `rank` loops that cannot be merged. Its memory is never touched.
View Operand(DType dtype, int rank) {
  View view(Must(Tensor::Allocate(dtype, Shape())));
  view.dims.assign(rank, 2);
  view.strides.assign(rank, 3);
  return view;
}

// Stores every value, so that the compiler can drop none.
std::string MapSource(Expression& expression, DType input, const std::vector<Value>& values,
                      int rank) {
  std::vector<View> outputs;
  for (Value value : values) {
    const DType stored = value.dtype() == ComputeType(input) ? input : value.dtype();
    expression.Output(value, stored);
    outputs.push_back(Operand(stored, rank));
  }
  return Must(
      MapKernel(expression, {Operand(input, rank), Operand(input, rank)}, outputs).Source());
}

// All the opcodes that take `dtype`, whose compute type is T.
template <typename T>
std::string EveryOpcode(DType dtype) {
  Expression expression;
  const Value x = expression.Input(dtype);
  const Value y = expression.Input(dtype);
  std::vector<Value> values = {expression.Index(), expression.IntConstant(dtype, 1),
                               Select(Equal(x, y), x, y)};
#define EAGERD_ADD_UNARY(Name) \
  if (functors::kUnaryDefined<functors::Name, T>) values.push_back(Name(x));
#define EAGERD_ADD_BINARY(Name) \
  if (functors::kBinaryDefined<functors::Name, T>) values.push_back(Name(x, y));
  EAGERD_FOR_EACH_UNARY_FUNCTION(EAGERD_ADD_UNARY)
  EAGERD_FOR_EACH_BINARY_FUNCTION(EAGERD_ADD_BINARY)
  for (DType other : (kPlainTypes - kHalfTypes).ToVector()) {
    values.push_back(Cast(x, other));
    const DTypeSet pair = {x.dtype(), other};
    if (SizeOf(other) == sizeof(T) && !(pair & kIntegerTypes).empty() &&
        !(pair & kFloatTypes).empty()) {
      values.push_back(Bitcast(x, other));
    }
  }
  return MapSource(expression, dtype, values, 1);
}

Sources MapSources() {
  Sources sources = {EveryOpcode<bool>(DType::kBool),
                     EveryOpcode<int8_t>(DType::kInt8),
                     EveryOpcode<int16_t>(DType::kInt16),
                     EveryOpcode<int32_t>(DType::kInt32),
                     EveryOpcode<int64_t>(DType::kInt64),
                     EveryOpcode<uint8_t>(DType::kUint8),
                     EveryOpcode<uint16_t>(DType::kUint16),
                     EveryOpcode<uint32_t>(DType::kUint32),
                     EveryOpcode<uint64_t>(DType::kUint64),
                     EveryOpcode<float>(DType::kFloat16),
                     EveryOpcode<float>(DType::kBfloat16),
                     EveryOpcode<float>(DType::kFloat32),
                     EveryOpcode<double>(DType::kFloat64),
                     EveryOpcode<functors::Complex<float>>(DType::kComplex64),
                     EveryOpcode<functors::Complex<double>>(DType::kComplex128)};
  EXPECT_EQ(sources.size(), kPlainTypes.ToVector().size());
  // With 13 outputs the parameter is exactly at its limit, and with 14 it moves to memory.
  for (const auto& [rank, outputs] : {std::pair(3, 1), {31, 13}, {31, 14}}) {
    Expression expression;
    const Value x = expression.Input(DType::kFloat32);
    const std::vector<Value> values(outputs, x + expression.Input(DType::kFloat32));
    sources.push_back(MapSource(expression, DType::kFloat32, values, rank));
    EXPECT_EQ(absl::StrContains(sources.back(), "*address"), outputs == 14);
  }
  return sources;
}

Sources PrimitiveSources() {
  Sources sources = {PhiloxKernel().Source()};
  for (DType dtype : kPlainTypes.ToVector()) {
    const auto add_reductions = [&](Reduction reduction) {
      sources.push_back(ReduceKernel(reduction, dtype, dtype).Source());
      sources.push_back(ReduceKernel(reduction, dtype, ComputeType(dtype)).Source());
      sources.push_back(ReduceKernel(reduction, ComputeType(dtype), dtype).Source());
    };
    const auto add_scatters = [&](std::initializer_list<ScatterMode> modes) {
      for (ScatterMode mode : modes) {
        for (DType index : kIndexTypes.ToVector()) {
          sources.push_back(ScatterKernel(mode, dtype, index).Source());
        }
      }
    };
    for (DType index : kIndexTypes.ToVector()) {
      sources.push_back(GatherKernel(dtype, index).Source());
    }
    add_scatters({ScatterMode::kAssign});
    if (kNumberTypes.contains(dtype)) {
      add_scatters({ScatterMode::kAdd, ScatterMode::kSub, ScatterMode::kMul});
      for (Reduction reduction : {Reduction::kSum, Reduction::kProd}) {
        add_reductions(reduction);
        sources.push_back(ScanKernel(reduction, dtype).Source());
      }
    }
    if (kRealTypes.contains(dtype)) sources.push_back(SortKernel(dtype).Source());
    if (!kComplexTypes.contains(dtype)) {
      add_scatters({ScatterMode::kMax, ScatterMode::kMin});
      for (Reduction reduction : {Reduction::kMax, Reduction::kMin}) {
        add_reductions(reduction);
        sources.push_back(ArgReduceKernel(reduction, dtype).Source());
      }
    }
  }
  std::sort(sources.begin(), sources.end());
  sources.erase(std::unique(sources.begin(), sources.end()), sources.end());
  return sources;
}

// One program for all of them is much quicker than one each.
void ExpectMachineCode(int architecture, const Sources& sources) {
  const auto name = [](size_t i) { return Cat("kernel_", i, "_"); };
  std::string program;
  for (size_t i = 0; i < sources.size(); ++i) {
    program += absl::StrReplaceAll(sources[i], {{kKernelName, name(i)}});
  }
  const std::string image = Must(Must(Compiler::Load(kAnyDriver, architecture)).Compile(program));
  EXPECT_EQ(image.substr(0, 4), "\177ELF");
  for (size_t i = 0; i < sources.size(); ++i) {
    EXPECT_TRUE(absl::StrContains(image, Cat(".text.", name(i)))) << sources[i];
  }
}

class CompileTest : public ::testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(Sm, CompileTest, ::testing::Values(80, 90),
                         ::testing::PrintToStringParamName());

TEST_P(CompileTest, EveryOpcodeOnEveryType) { ExpectMachineCode(GetParam(), MapSources()); }

TEST_P(CompileTest, EveryOtherPrimitiveOnEveryType) {
  ExpectMachineCode(GetParam(), PrimitiveSources());
}

TEST(CompilerTest, APrimitiveRefusesATypeThatItsCombinerLacks) {
  EXPECT_EQ(ArgReduceKernel(Reduction::kMin, DType::kComplex64).status,
            Unimplemented("Min is not defined for complex64"));
  EXPECT_EQ(ScatterKernel(ScatterMode::kSub, DType::kBool, DType::kInt32).status,
            Unimplemented("Sub is not defined for bool"));
}

TEST(CompilerTest, GivesPtxForAGpuNewerThanNvrtc) {
  const Compiler compiler = Must(Compiler::Load(kAnyDriver, 990));
  EXPECT_THAT(Must(compiler.Compile(PhiloxKernel().Source())),
              HasSubstr(Cat(".entry ", kKernelName, "(")));
}

TEST(CompilerTest, RefusesAGpuOlderThanNvrtc) {
  const Status status = Compiler::Load(kAnyDriver, 30).status();
  EXPECT_TRUE(absl::IsUnavailable(status)) << status;
  EXPECT_THAT(status.ToString(), HasSubstr("cannot compile for sm_30"));
}

TEST(CompilerTest, ReportsTheLogOfAFailure) {
  EXPECT_THAT(Must(Compiler::Load(kAnyDriver, 80)).Compile("no_such_type x;").status().ToString(),
              HasSubstr("no_such_type"));
}

}  // namespace
}  // namespace eagerd::cuda
