#include "tests/parsers/door_seeds.h"

#include "inputs.pb.h"
#include "tests/parsers/programs.h"
#include "wire/message_stream.h"

namespace eagerd::parsers {
namespace {

constexpr char kWorkerCpu[] = "/job:worker/task:0/device:CPU:0";

v1::Request ToNative(const Program& program) {
  v1::Request request;
  v1::Open& open = *request.add_commands()->mutable_open();
  open.set_protocol_version(kProtocolVersion);
  open.mutable_task()->set_job("worker");
  for (const tf::FunctionDef& function : program.functions)
    *request.add_commands()->mutable_add_function() = function;
  uint64_t next_handle = 1;
  std::vector<uint64_t> first_outputs;
  for (const Program::OpCall& call : program.calls) {
    v1::DefineOp& op = *request.add_commands()->mutable_define_op();
    op.set_id(first_outputs.size() + 1);
    op.set_name(call.node.op());
    *op.mutable_attrs() = call.node.attr();
    v1::Execute execute;
    execute.set_op(op.id());
    for (const Program::Input& input : call.inputs) {
      op.add_input_types(static_cast<tf::DataType>(input.dtype));
      execute.add_inputs(input.tensor.valid() ? next_handle
                                              : first_outputs.at(input.call) + input.output);
      if (!input.tensor.valid()) continue;
      v1::Upload& upload = *request.add_commands()->mutable_upload();
      upload.set_handle(next_handle++);
      PackTensor(input.tensor, HeapAllocator(), *upload.mutable_tensor()).value();
    }
    execute.set_first_output(first_outputs.emplace_back(next_handle));
    execute.set_num_outputs(call.outputs.size());
    next_handle += call.outputs.size();
    *request.add_commands()->mutable_execute() = std::move(execute);
  }
  const std::vector<Program::Output>& results = program.calls.back().outputs;
  if (!results.empty() && kValueTypes.contains(results.front().dtype))
    request.add_commands()->set_read(first_outputs.back());
  request.add_commands()->mutable_sync();
  return request;
}

tf::EnqueueRequest ToStock(const Program& program) {
  tf::EnqueueRequest request;
  for (const tf::FunctionDef& function : program.functions)
    *request.add_queue()->mutable_register_function()->mutable_function_def() = function;
  int64_t id = 0;
  for (const Program::OpCall& call : program.calls) {
    tf::Operation& operation = *request.add_queue()->mutable_operation();
    const bool is_read = &call == &program.calls.back() &&
                         std::ranges::all_of(call.outputs, [](const Program::Output& output) {
                           return kValueTypes.contains(output.dtype);
                         });
    operation.set_id(is_read ? -1 : ++id);
    operation.set_name(call.node.op());
    *operation.mutable_attrs() = call.node.attr();
    for (const Program::Input& input : call.inputs) {
      if (input.tensor.valid()) {
        *operation.add_op_inputs()->mutable_tensor() = Listed(input.tensor);
        continue;
      }
      tf::RemoteTensorHandle& handle = *operation.add_op_inputs()->mutable_remote_handle();
      handle.set_op_id(input.call + 1);
      handle.set_output_num(input.output);
      handle.set_device(kWorkerCpu);
    }
  }
  return request;
}

}  // namespace

Inputs NativeDoorSeeds() {
  Inputs seeds;
  for (const Program& program : Programs()) {
    Calls calls;
    *calls.add_call()->mutable_session()->add_message()->mutable_request() = ToNative(program);
    seeds.push_back(calls.SerializeAsString());
  }
  return seeds;
}

Inputs StockDoorSeeds() {
  Inputs seeds;
  for (const Program& program : Programs()) {
    Calls calls;
    calls.add_call()->mutable_create_context()->mutable_server_def()->set_job_name("worker");
    *calls.add_call()->mutable_enqueue() = ToStock(program);
    seeds.push_back(calls.SerializeAsString());
  }
  return seeds;
}

}  // namespace eagerd::parsers
