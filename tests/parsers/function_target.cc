// Adds functions to a session, and calls one.
#include "inputs.pb.h"
#include "runtime/exec/session.h"
#include "tests/parsers/confined_worker.h"
#include "tests/parsers/programs.h"
#include "tests/parsers/target.h"
#include "wire/cluster_spec.h"

namespace eagerd::parsers {
namespace {

Status AddAndCall(const FunctionCall& input) {
  if (input.function().empty()) return InvalidArgument("there is no function");
  SessionOptions options =
      ConfinedWorker().NewSessionOptions(ConfinedWorker().accounts().Of("anyone"));
  options.task = TaskId{"worker", 0}.Name();
  options.allow_soft_placement = true;
  Session session(std::move(options));
  for (const tf::FunctionDef& function : input.function())
    EAGERD_RETURN_IF_ERROR(session.AddFunction(function));
  OpDefinition definition = {.name = input.function(0).signature().name(), .attrs = input.attr()};
  Tensors arguments;
  for (const tf::TensorProto& argument : input.argument()) {
    EAGERD_ASSIGN_OR_RETURN(arguments.emplace_back(), session.Decode(argument));
    definition.input_types.push_back(InputTypeOf(arguments.back()));
  }
  EAGERD_ASSIGN_OR_RETURN(const std::shared_ptr<PreparedOp> op, session.Prepare(definition));
  const auto deadline = std::chrono::steady_clock::now() + patience;
  const Cancellation cancellation(&session.lifetime(), [&] {
    return std::chrono::steady_clock::now() < deadline ? OkStatus() : Cancelled("out of patience");
  });
  // Only the second call has the arguments to itself, and finds what the first has left.
  Tensors shared = arguments;
  const Status first = session.Run(*op, absl::MakeSpan(shared), {cancellation}).status();
  shared.clear();
  if (first.ok())
    RequireNotInternal(session.Run(*op, absl::MakeSpan(arguments), {cancellation}).status())
        .IgnoreError();
  return first;
}

Status RunFunction(const FunctionCall& input) {
  Status status = RequireNotInternal(AddAndCall(input));
  RequireIdleWorker();
  return status;
}

void AddArg(google::protobuf::RepeatedPtrField<tf::OpDef::ArgDef>& args, const std::string& name,
            DType dtype) {
  tf::OpDef::ArgDef& arg = *args.Add();
  arg.set_name(name);
  arg.set_type(static_cast<tf::DataType>(dtype));
}

// Returns how the function's nodes refer to it.
std::string AddValue(const Tensor& tensor, bool as_constant, FunctionCall& seed) {
  tf::FunctionDef& function = *seed.mutable_function(0);
  std::string name = Cat("value", function.node_def_size() + seed.argument_size());
  if (!as_constant) {
    *seed.add_argument() = Listed(tensor);
    AddArg(*function.mutable_signature()->mutable_input_arg(), name, tensor.dtype());
    return name;
  }
  tf::NodeDef& node = *function.add_node_def();
  node.set_name(name);
  node.set_op("Const");
  (*node.mutable_attr())["dtype"].set_type(static_cast<tf::DataType>(tensor.dtype()));
  *(*node.mutable_attr())["value"].mutable_tensor() = Listed(tensor);
  return Cat(name, ":output:0");
}

FunctionCall ToFunctionCall(const Program& program, bool with_constants) {
  FunctionCall seed;
  tf::FunctionDef& function = *seed.add_function();
  function.mutable_signature()->set_name("main");
  const Program::OpCall* previous = nullptr;
  for (const Program::OpCall& call : program.calls) {
    tf::NodeDef node = call.node;
    for (const Program::Input& input : call.inputs) {
      const Program::OpCall& source = program.calls.at(input.call);
      node.add_input(input.tensor.valid()
                         ? AddValue(input.tensor, with_constants, seed)
                         : Cat(source.node.name(), ":", source.outputs.at(input.output).name));
    }
    if (previous != nullptr) node.add_input("^" + previous->node.name());
    previous = &call;
    *function.add_node_def() = std::move(node);
  }
  const Program::OpCall& last = program.calls.back();
  function.mutable_signature()->add_control_output("done");
  (*function.mutable_control_ret())["done"] = last.node.name();
  for (const Program::Output& output : last.outputs) {
    const std::string name = Cat("result", function.ret_size());
    AddArg(*function.mutable_signature()->mutable_output_arg(), name, output.dtype);
    (*function.mutable_ret())[name] = Cat(last.node.name(), ":", output.name);
  }
  for (const tf::FunctionDef& callee : program.functions) *seed.add_function() = callee;
  return seed;
}

Inputs FunctionSeeds() {
  Inputs seeds;
  for (const Program& program : Programs())
    seeds.push_back(ToFunctionCall(program, seeds.size() % 2 == 0).SerializeAsString());
  return seeds;
}

const Registration kFunction("function",
                             {Parsed<FunctionCall, RunFunction>, "FunctionCall", FunctionSeeds});

}  // namespace
}  // namespace eagerd::parsers
