#include "tests/parsers/programs.h"

#include <optional>
#include <set>

#include "runtime/core/attr_encoding.h"
#include "runtime/core/tensor_encoding.h"
#include "runtime/ops/bound_op.h"
#include "runtime/ops/registry.h"
#include "tests/conformance/recording.h"

namespace eagerd::parsers {
namespace {

constexpr size_t kProgramsPerOp = 2;
constexpr int64_t kMostElements = 64;

// Where an op takes several lists, the types of its inputs do not tell where each ends.
void DescribeList(const OpSchema& schema, const ArgSchema& arg, const std::vector<DType>& types,
                  AttrMap& attrs) {
  if (!arg.length_attr.empty()) attrs.Set(arg.length_attr, static_cast<int64_t>(types.size()));
  if (schema.HasTypeList(arg)) attrs.Set(arg.type.attr, types);
}

std::optional<Program::OpCall> ToOpCall(const conformance::Case& steps,
                                        const conformance::Step& step) {
  const OpSchema* schema = OpRegistry::Global().Find(step.op);
  if (schema == nullptr || step.code != absl::StatusCode::kOk || step.op.ends_with("TextFileV2"))
    return std::nullopt;
  Program::OpCall call;
  AttrMap attrs = step.attrs;
  std::vector<DType> all_types;
  for (size_t i = 0; i < step.args.size(); ++i) {
    std::vector<DType> types;
    for (const conformance::Input& input : step.args[i].inputs) {
      if (input.tensor.valid() && input.tensor.num_elements() > kMostElements) return std::nullopt;
      types.push_back(conformance::Describe(steps, input).dtype);
      call.inputs.push_back({types.back(), input.tensor, input.step, input.output});
    }
    DescribeList(*schema, schema->inputs.at(i), types, attrs);
    all_types.insert(all_types.end(), types.begin(), types.end());
  }
  const BoundOp op = BoundOp::Bind(*schema, std::move(attrs), all_types).value();
  call.node.set_op(step.op);
  EncodeAttrs(op.attrs(), *call.node.mutable_attr());
  std::map<std::string, int> counts;
  for (const Operand& output : op.outputs())
    call.outputs.push_back({output.dtype, Cat(output.arg->name, ":", counts[output.arg->name]++)});
  return call;
}

std::optional<Program> ToProgram(const conformance::Case& steps) {
  Program program;
  std::set<const tf::FunctionDef*> functions;
  for (const conformance::Step& step : steps) {
    std::optional<Program::OpCall> call = ToOpCall(steps, step);
    if (!call) return std::nullopt;
    call->node.set_name(Cat("call", program.calls.size()));
    program.calls.push_back(*std::move(call));
    for (const auto& function : step.functions) {
      if (functions.insert(function.get()).second) program.functions.push_back(*function);
    }
  }
  return program;
}

std::vector<Program> MakePrograms() {
  std::vector<Program> all;
  std::map<std::string, std::vector<size_t>> users;  // By op.
  for (const auto& [family, recording] : conformance::Recordings()) {
    if (family == "checkpoint") continue;
    for (const conformance::Case& steps : recording.cases) {
      std::optional<Program> program = ToProgram(steps);
      if (!program) continue;
      for (const conformance::Step& step : steps) users[step.op].push_back(all.size());
      all.push_back(*std::move(program));
    }
  }
  std::set<size_t> chosen;
  for (const auto& [op, programs] : users) {
    for (size_t i = 0; i < kProgramsPerOp; ++i)
      chosen.insert(programs[i * programs.size() / kProgramsPerOp]);
  }
  std::vector<Program> programs;
  programs.reserve(chosen.size());
  for (const size_t index : chosen) programs.push_back(std::move(all[index]));
  return programs;
}

}  // namespace

const std::vector<Program>& Programs() {
  static const std::vector<Program> programs = MakePrograms();
  return programs;
}

tf::TensorProto Listed(const Tensor& tensor) {
  tf::TensorProto proto;
  TensorToProto(tensor, proto);
  const auto list = [&]<typename T>(google::protobuf::RepeatedField<T>* values) {
    for (const T value : tensor.elements<T>()) values->Add(value);
    proto.clear_tensor_content();
  };
  if (tensor.dtype() == DType::kInt32) list(proto.mutable_int_val());
  if (tensor.dtype() == DType::kInt64) list(proto.mutable_int64_val());
  if (tensor.dtype() == DType::kFloat32) list(proto.mutable_float_val());
  if (tensor.dtype() == DType::kFloat64) list(proto.mutable_double_val());
  return proto;
}

}  // namespace eagerd::parsers
