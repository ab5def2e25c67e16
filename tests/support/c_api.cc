#include "tests/support/c_api.h"

#include <cstring>
#include <stdexcept>

#include "eagerd/tf/cluster.pb.h"
#include "eagerd/tf/op.pb.h"
#include "wire/text/proto_text.h"

namespace eagerd::testing {
namespace {

constexpr int kMaxOutputs = 256;

// Calls `call` with a status, and throws if it sets an error.
template <typename Call>
auto Must(Call call) {
  const CStatus status;
  if constexpr (std::is_void_v<decltype(call(status))>) {
    call(status);
    status.ThrowIfError();
  } else {
    auto result = call(status);
    status.ThrowIfError();
    return result;
  }
}

Handle HandleOf(const HostTensor& tensor) {
  return Own(Must([&](TF_Status* status) { return TFE_NewTensorHandle(tensor.get(), status); }));
}

}  // namespace

void CStatus::ThrowIfError() const {
  if (code() != TF_OK) throw std::runtime_error(::testing::PrintToString(*this));
}

std::ostream& operator<<(std::ostream& out, const CStatus& status) {
  return out << absl::StatusCodeToString(static_cast<absl::StatusCode>(status.code())) << ": "
             << status.message();
}

std::string SerializeText(const std::string& text, google::protobuf::MessageLite&& prototype) {
  if (const Status status = ParseTextProto(text, prototype); !status.ok())
    throw std::runtime_error(status.ToString());
  return prototype.SerializeAsString();
}

std::string ServerDefFor(const std::vector<std::string>& workers) {
  tf::ServerDef def;
  def.set_job_name("localhost");
  def.set_protocol("grpc");
  tf::JobDef& client = *def.mutable_cluster()->add_job();
  client.set_name("localhost");
  (*client.mutable_tasks())[0] = "localhost:0";
  tf::JobDef& job = *def.mutable_cluster()->add_job();
  job.set_name("worker");
  for (int task = 0; task < workers.size(); ++task) (*job.mutable_tasks())[task] = workers[task];
  return def.SerializeAsString();
}

Context NewContext(const ContextSettings& settings) {
  const std::unique_ptr<TFE_ContextOptions, Deleter<TFE_DeleteContextOptions>> options(
      TFE_NewContextOptions());
  TFE_ContextOptionsSetAsync(options.get(), settings.async);
  TFE_ContextOptionsSetDevicePlacementPolicy(options.get(), settings.policy);
  const std::string config = SerializeText(settings.config, tf::ConfigProto());
  Must([&](TF_Status* status) {
    TFE_ContextOptionsSetConfig(options.get(), config.data(), config.size(), status);
  });
  Context context(Must([&](TF_Status* status) { return TFE_NewContext(options.get(), status); }));
  if (!settings.workers.empty()) {
    const std::string def = ServerDefFor(settings.workers);
    Must([&](TF_Status* status) {
      TFE_ContextSetServerDef(context.get(), settings.keep_alive_secs, def.data(), def.size(),
                              status);
    });
  }
  return context;
}

std::vector<std::string> DeviceNames(TFE_Context* context) {
  const DeviceList list(
      Must([&](TF_Status* status) { return TFE_ContextListDevices(context, status); }));
  std::vector<std::string> names(TF_DeviceListCount(list.get()));
  for (int i = 0; i < names.size(); ++i) names[i] = TF_DeviceListName(list.get(), i, CStatus());
  return names;
}

void AddFunction(TFE_Context* context, const std::string& function_def_text) {
  const std::string def = SerializeText(function_def_text, tf::FunctionDef());
  Must([&](TF_Status* status) {
    TFE_ContextAddFunctionDef(context, def.data(), def.size(), status);
  });
}

Handle Own(TFE_TensorHandle* handle) { return {handle, TFE_DeleteTensorHandle}; }

Handle FromBytes(TF_DataType dtype, const Sizes& dims, const void* bytes, size_t size) {
  const HostTensor tensor(TF_AllocateTensor(dtype, dims.data(), dims.size(), size));
  if (tensor != nullptr && size > 0) std::memcpy(TF_TensorData(tensor.get()), bytes, size);
  return HandleOf(tensor);
}

Handle Floats(const Sizes& dims, const std::vector<float>& values) {
  return FromBytes(TF_FLOAT, dims, values.data(), values.size() * sizeof(float));
}

Handle Ints(const Sizes& dims, const std::vector<int32_t>& values) {
  return FromBytes(TF_INT32, dims, values.data(), values.size() * sizeof(int32_t));
}

Handle StringsHandle(const Sizes& dims, const std::vector<std::string>& values) {
  auto* strings = new TF_TString[values.size() + 1];
  for (size_t i = 0; i < values.size(); ++i) {
    TF_StringInit(&strings[i]);
    TF_StringCopy(&strings[i], values[i].data(), values[i].size());
  }
  const auto free_strings = [](void* data, size_t size, void*) {
    auto* owned = static_cast<TF_TString*>(data);
    for (size_t i = 0; i < size / sizeof(TF_TString); ++i) TF_StringDealloc(&owned[i]);
    delete[] owned;
  };
  return HandleOf(
      HostTensor(TF_NewTensor(TF_STRING, dims.data(), dims.size(), strings,
                              values.size() * sizeof(TF_TString), free_strings, nullptr)));
}

Handle CopyTo(TFE_Context* context, const Handle& handle, const std::string& device) {
  return Own(Must([&](TF_Status* status) {
    return TFE_TensorHandleCopyToDevice(handle.get(), context, device.c_str(), status);
  }));
}

Sizes ShapeOf(const Handle& handle) {
  Sizes dims(
      Must([&](TF_Status* status) { return TFE_TensorHandleNumDims(handle.get(), status); }));
  for (int i = 0; i < dims.size(); ++i) dims[i] = TFE_TensorHandleDim(handle.get(), i, CStatus());
  return dims;
}

std::string DeviceOf(const Handle& handle) {
  return Must([&](TF_Status* status) { return TFE_TensorHandleDeviceName(handle.get(), status); });
}

HostTensor Resolve(const Handle& handle) {
  return HostTensor(
      Must([&](TF_Status* status) { return TFE_TensorHandleResolve(handle.get(), status); }));
}

CStatus TryResolve(const Handle& handle) {
  CStatus status;
  TF_DeleteTensor(TFE_TensorHandleResolve(handle.get(), status));
  return status;
}

std::vector<std::string> ReadStrings(const Handle& handle) {
  const HostTensor tensor = Resolve(handle);
  const auto* strings = static_cast<const TF_TString*>(TF_TensorData(tensor.get()));
  std::vector<std::string> values(TF_TensorElementCount(tensor.get()));
  for (size_t i = 0; i < values.size(); ++i)
    values[i].assign(TF_StringGetDataPointer(&strings[i]), TF_StringGetSize(&strings[i]));
  return values;
}

Op::Op(TFE_Context* context, const std::string& name, const std::vector<Handle>& inputs)
    : op_(Must([&](TF_Status* status) { return TFE_NewOp(context, name.c_str(), status); })) {
  for (const Handle& input : inputs) Input(input);
}

Op& Op::On(const std::string& device) {
  Must([&](TF_Status* status) { TFE_OpSetDevice(get(), device.c_str(), status); });
  return *this;
}

Op& Op::Input(const Handle& input) {
  Must([&](TF_Status* status) { TFE_OpAddInput(get(), input.get(), status); });
  return *this;
}

Op& Op::InputList(const std::vector<Handle>& inputs) {
  std::vector<TFE_TensorHandle*> list(inputs.size());
  for (size_t i = 0; i < list.size(); ++i) list[i] = inputs[i].get();
  Must([&](TF_Status* status) { TFE_OpAddInputList(get(), list.data(), list.size(), status); });
  return *this;
}

Op& Op::Type(const char* name, TF_DataType value) {
  TFE_OpSetAttrType(get(), name, value);
  return *this;
}

Op& Op::Types(const char* name, const std::vector<TF_DataType>& values) {
  TFE_OpSetAttrTypeList(get(), name, values.data(), values.size());
  return *this;
}

Op& Op::Bool(const char* name, bool value) {
  TFE_OpSetAttrBool(get(), name, value);
  return *this;
}

Op& Op::Int(const char* name, int64_t value) {
  TFE_OpSetAttrInt(get(), name, value);
  return *this;
}

Op& Op::IntList(const char* name, const Sizes& values) {
  TFE_OpSetAttrIntList(get(), name, values.data(), values.size());
  return *this;
}

Op& Op::String(const char* name, const std::string& value) {
  TFE_OpSetAttrString(get(), name, value.data(), value.size());
  return *this;
}

Op& Op::Shape(const char* name, const Sizes& dims) {
  Must([&](TF_Status* status) {
    TFE_OpSetAttrShape(get(), name, dims.data(), dims.size(), status);
  });
  return *this;
}

Op& Op::Function(const char* name, const std::string& function) {
  TFE_OpSetAttrFunctionName(get(), name, function.data(), function.size());
  return *this;
}

CStatus Op::Try(std::vector<Handle>* outputs) {
  CStatus status;
  std::vector<TFE_TensorHandle*> results(kMaxOutputs);
  int count = kMaxOutputs;
  TFE_Execute(get(), results.data(), &count, status);
  for (int i = 0; status.code() == TF_OK && i < count; ++i) {
    Handle result = Own(results[i]);
    if (outputs != nullptr) outputs->push_back(std::move(result));
  }
  return status;
}

std::vector<Handle> Op::RunAll() {
  std::vector<Handle> outputs;
  Try(&outputs).ThrowIfError();
  return outputs;
}

Handle Op::Run() {
  const std::vector<Handle> outputs = RunAll();
  return outputs.empty() ? nullptr : outputs.front();
}

Handle NewVariable(TFE_Context* context, const Handle& value, const std::string& device) {
  const TF_DataType dtype = TFE_TensorHandleDataType(value.get());
  // TensorFlow's name for "a new variable that nothing else can name".
  Handle variable = Op(context, "VarHandleOp")
                        .Type("dtype", dtype)
                        .Shape("shape", ShapeOf(value))
                        .String("shared_name", "cd2c89b7-88b7-44c8-ad83-06c2a9158347")
                        .On(device)
                        .Run();
  Op(context, "AssignVariableOp", {variable, value}).Type("dtype", dtype).Run();
  return variable;
}

Handle ReadVariable(TFE_Context* context, const Handle& variable, TF_DataType dtype) {
  return Op(context, "ReadVariableOp", {variable}).Type("dtype", dtype).Run();
}

}  // namespace eagerd::testing
