#include "runtime/exec/session.h"

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "runtime/device/copy_engine.h"
#include "runtime/exec/module.h"
#include "runtime/exec/transfer_op.h"
#include "runtime/ops/type_text.h"

namespace eagerd {
namespace {

Status CheckInputs(const BoundOp& op, absl::Span<const Tensor> inputs) {
  if (inputs.size() != op.inputs().size()) {
    return InvalidArgument(op.name(), ": expected ", op.inputs().size(), " inputs, but got ",
                           inputs.size());
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (const DType dtype = InputTypeOf(inputs[i]); dtype != op.inputs()[i].dtype) {
      return InvalidArgument(op.name(), ": input ", i, " must be ", NameOf(op.inputs()[i].dtype),
                             ", but is ", NameOf(dtype));
    }
  }
  return OkStatus();
}

// With the inputs' types, since a client leaves out a type attribute that has its default value.
std::string DescribeUse(const OpDefinition& definition, const AttrMap& attrs,
                        const DeviceName& device) {
  const std::string inputs = absl::StrJoin(
      definition.input_types, ", ", [](std::string* text, DType dtype) { *text += NameOf(dtype); });
  return Cat(DescribeTypes(Cat(definition.name, "(", inputs, ")"), attrs), " on ",
             device.ToString());
}

// A prepared op keeps its functions, even when they are removed, and a graph of its own for each.
size_t PreparedBytesOf(const std::vector<const Function*>& functions) {
  constexpr size_t kBytesPerNode = 1024;
  size_t bytes = 0;
  for (const Function* function : functions)
    bytes += function->def.ByteSizeLong() + kBytesPerNode * function->def.node_def_size();
  return bytes;
}

}  // namespace

Session::Session(SessionOptions options)
    : environment_(std::make_shared<Environment>(std::move(options))) {}

Session::~Session() {
  lifetime_.Cancel(Cancelled("the session has ended"));
  environment_->pipelines().Close();
  // A dataset in a variable refers to the environment through its functions.
  environment_->DropSharedResources();
  environment_->SetPeers(nullptr);
}

void Session::Join(uint64_t context_id, std::shared_ptr<Peers> peers) {
  environment_->SetPeers(std::move(peers));
  std::shared_ptr<Rendezvous> step =
      environment_->options().rendezvous->Open(static_cast<int64_t>(context_id));
  const std::lock_guard lock(mutex_);
  eager_step_.swap(step);
  has_joined_ = true;
}

Status Session::AddFunction(const tf::FunctionDef& def, const tf::FunctionDefLibrary& library) {
  const std::lock_guard lock(functions_mutex_);
  const std::string& name = def.signature().name();
  Status added = CatchExceptions([&]() -> Status {
    EAGERD_RETURN_IF_ERROR(function_sizes_.Add(name, def.ByteSizeLong() + library.ByteSizeLong()));
    return functions_.Add(def, environment_->host().allocator(), library);
  });
  if (functions_.Find(name) == nullptr) function_sizes_.Remove(name);
  return added;
}

Status Session::RemoveFunction(std::string_view name) {
  const std::lock_guard lock(functions_mutex_);
  if (function_sizes_.ForgetRefusal(name)) return OkStatus();
  EAGERD_RETURN_IF_ERROR(functions_.Remove(name));
  if (functions_.Find(name) != nullptr) return OkStatus();
  function_sizes_.Remove(name);
  ops_.DropCallersOf(name);
  return OkStatus();
}

bool Session::HasFunction(std::string_view name) {
  const std::lock_guard lock(functions_mutex_);
  return functions_.Find(name) != nullptr;
}

StatusOr<std::shared_ptr<PreparedOp>> Session::Prepare(const OpDefinition& definition,
                                                       QuotaShare* share) {
  return CatchExceptions([&]() -> StatusOr<std::shared_ptr<PreparedOp>> {
    EAGERD_ASSIGN_OR_RETURN(AttrMap attrs, DecodeAttrs(definition));
    const std::lock_guard lock(functions_mutex_);
    EAGERD_ASSIGN_OR_RETURN(OpCache::Entry entry, Prepare(definition, std::move(attrs), share));
    return std::move(entry.op);
  });
}

StatusOr<std::shared_ptr<PreparedOp>> Session::PrepareCached(const OpDefinition& definition) {
  // Each eager copy has a name of its own, and would only crowd the cache.
  if (RoleOf(definition.name) != NodeRole::kCompute) return Prepare(definition);
  return CatchExceptions([&]() -> StatusOr<std::shared_ptr<PreparedOp>> {
    EAGERD_ASSIGN_OR_RETURN(AttrMap attrs, DecodeAttrs(definition));
    std::string key =
        Cat(definition.name.size(), ":", definition.name, definition.device_name.size(), ":",
            definition.device_name, definition.device, definition.may_fall_back ? "+" : "-");
    for (DType dtype : definition.input_types) absl::StrAppend(&key, static_cast<int>(dtype), ",");
    key += ';';
    attrs.AppendKey(key);

    const std::lock_guard lock(functions_mutex_);
    if (std::shared_ptr<PreparedOp> op = ops_.Find(key)) return op;
    EAGERD_ASSIGN_OR_RETURN(const OpCache::Entry entry,
                            Prepare(definition, std::move(attrs), /*share=*/nullptr));
    ops_.Insert(key, entry);
    return entry.op;
  });
}

StatusOr<AttrMap> Session::DecodeAttrs(const OpDefinition& definition) {
  StatusOr<AttrMap> attrs = AttrDecoder{environment_->host().allocator()}.Decode(definition.attrs);
  if (!attrs.ok()) return Annotate(attrs.status(), definition.name);
  return attrs;
}

StatusOr<OpCache::Entry> Session::Prepare(const OpDefinition& definition, AttrMap attrs,
                                          QuotaShare* share) {
  Placement placement = {.may_fall_back = definition.may_fall_back};
  EAGERD_ASSIGN_OR_RETURN(placement.device, DeviceAt(definition.device));
  EAGERD_ASSIGN_OR_RETURN(placement.name, DeviceName::Parse(definition.device_name));
  if (definition.device_name.empty()) placement.name = environment_->NameOf(*placement.device);

  if (const Status found = functions_.FindSchema(definition.name).status(); !found.ok()) {
    const Status refusal = function_sizes_.RefusalOf(definition.name);
    return Annotate(refusal.ok() ? found : refusal, DescribeUse(definition, attrs, placement.name));
  }
  EAGERD_ASSIGN_OR_RETURN(
      ReachableFunctions reached,
      ReachableFunctions::Of(functions_, definition.name, attrs, placement.name));
  if (share != nullptr && !reached.empty()) {
    const size_t bytes = PreparedBytesOf(reached.CalledBy(NamesIn(definition.name, attrs)));
    EAGERD_RETURN_IF_ERROR(Annotate(share->Set(bytes), definition.name));
  }
  OpCache::Entry entry = {.functions = std::make_shared<ReachableFunctions>(std::move(reached))};
  EAGERD_ASSIGN_OR_RETURN(const OpSchema* schema, entry.functions->FindSchema(definition.name));
  StatusOr<BoundOp> op = BoundOp::Bind(*schema, std::move(attrs), definition.input_types);
  if (!op.ok()) return Annotate(op.status(), placement.name.ToString());
  EAGERD_ASSIGN_OR_RETURN(
      entry.op, Module::PrepareRoot(environment_, entry.functions, *std::move(op), placement));
  return entry;
}

StatusOr<Tensors> Session::Run(PreparedOp& op, absl::Span<Tensor> inputs, CallContext caller,
                               std::optional<int64_t> step_id) {
  const std::shared_ptr<Rendezvous> step = step_id ? OpenStep(*step_id) : EagerStep();
  caller.step = step.get();
  const ScopedMemoryOwner owner(environment_->memory_owner());
  StatusOr<Tensors> outputs = CatchExceptions([&]() -> StatusOr<Tensors> {
    EAGERD_RETURN_IF_ERROR(caller.cancellation.Check());
    EAGERD_RETURN_IF_ERROR(CheckInputs(op.op(), inputs));
    Tensors results(op.op().outputs().size());
    EAGERD_RETURN_IF_ERROR(op.Run(caller, op.op().name(), inputs, absl::MakeSpan(results)));
    return results;
  });
  if (outputs.ok()) return outputs;
  Status failure = Explain(outputs.status());
  if (step_id) step->Abort(failure);
  return failure;
}

Status Session::Explain(const Status& failure) const {
  if (!absl::IsInternal(failure)) return failure;
  for (Device* device : environment_->options().devices) {
    if (!environment_->memory_owner().Uses(device->info().index)) continue;
    const Status health = device->Health();
    if (health.ok() || absl::StrContains(failure.message(), health.message())) continue;
    return Internal(failure.message(), "; ", health.message());
  }
  return failure;
}

Status Session::Synchronize() {
  MemoryOwner& owner = environment_->memory_owner();
  Status first_failure;
  {
    const std::lock_guard lock(mutex_);
    first_failure = handle_count_.TakeRefusal();
  }
  for (Device* device : environment_->options().devices) {
    if (device->is_host() || !owner.Uses(device->info().index)) continue;
    const Status status = device->stream().Synchronize();
    if (!status.ok()) owner.ForgetUse(device->info().index);
    first_failure.Update(status);
  }
  return first_failure;
}

std::shared_ptr<Rendezvous> Session::OpenStep(int64_t step_id) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<Rendezvous>& step = steps_[step_id];
  if (step == nullptr) step = environment_->options().rendezvous->Open(step_id);
  return step;
}

std::shared_ptr<Rendezvous> Session::EagerStep() const {
  if (!has_joined_) return nullptr;
  const std::lock_guard lock(mutex_);
  return eager_step_;
}

void Session::EndStep(int64_t step_id) {
  decltype(steps_)::node_type ended;
  const std::lock_guard lock(mutex_);
  ended = steps_.extract(step_id);
}

void Session::Put(HandleId id, StatusOr<Tensor> value) {
  const Status stored = TryPut(id, std::move(value));
  if (stored.ok()) return;
  const std::lock_guard lock(mutex_);
  handle_count_.Refuse(id.op, stored);
}

Status Session::TryPut(HandleId id, StatusOr<Tensor> value) {
  if (value.ok()) Seal(*value);
  const std::lock_guard lock(mutex_);
  const auto [handle, is_new] = handles_.try_emplace({id.op, id.output}, std::move(value));
  // NOLINTNEXTLINE(bugprone-use-after-move): try_emplace has not moved from it.
  if (!is_new) std::swap(handle->second, value);
  Status counted = handle_count_.Set(handles_.size());
  if (!counted.ok()) value = std::move(handles_.extract(handle).mapped());
  return counted;
}

StatusOr<Tensor> Session::Get(HandleId id) const {
  const std::lock_guard lock(mutex_);
  if (const auto found = handles_.find({id.op, id.output}); found != handles_.end()) {
    return found->second;
  }
  EAGERD_RETURN_IF_ERROR(handle_count_.RefusalOf(id.op));
  return InvalidArgument("unknown tensor handle ", id.op, id.output != 0 ? Cat(":", id.output) : "",
                         ": it was released, or never made");
}

bool Session::Release(HandleId id) {
  decltype(handles_)::node_type released;
  const std::lock_guard lock(mutex_);
  released = handles_.extract({id.op, id.output});
  handle_count_.Set(handles_.size()).IgnoreError();  // Shrinking never fails.
  return !released.empty();
}

Tensor Session::Take(HandleId id) {
  const std::lock_guard lock(mutex_);
  auto released = handles_.extract({id.op, id.output});
  handle_count_.Set(handles_.size()).IgnoreError();  // Shrinking never fails.
  return released.empty() ? Tensor() : std::move(released.mapped()).value_or(Tensor());
}

void Session::VisitHandles(absl::FunctionRef<void(const StatusOr<Tensor>&)> visit) const {
  const std::lock_guard lock(mutex_);
  for (const auto& [id, handle] : handles_) visit(handle);
}

Status Session::Offer(const std::string& key, const StatusOr<Tensor>& value) {
  EAGERD_ASSIGN_OR_RETURN(const RendezvousKey parsed, RendezvousKey::Parse(key));
  const std::shared_ptr<Rendezvous> step = EagerStep();
  if (step == nullptr) return NoClusterError();
  const Status status =
      value.ok() ? SendTensor(*environment_, *step, parsed, *value) : value.status();
  return status.ok() ? status : step->Send(parsed.ToString(), status);
}

StatusOr<Tensor> Session::Fetch(const std::string& key, const Cancellation& cancellation) {
  EAGERD_ASSIGN_OR_RETURN(const RendezvousKey parsed, RendezvousKey::Parse(key));
  const std::shared_ptr<Rendezvous> step = EagerStep();
  if (step == nullptr) return NoClusterError();
  EAGERD_ASSIGN_OR_RETURN(const Tensor value, AwaitDelivery(cancellation, [&](Delivery deliver) {
                            return ReceiveTensor(*environment_, *step, parsed, std::move(deliver));
                          }));
  if (!value.valid()) return InvalidArgument("tensor '", parsed.name, "' is dead");
  return environment_->resource_names().Import(value);
}

StatusOr<Tensor> Session::Decode(const tf::TensorProto& proto) {
  return CatchExceptions([&]() -> StatusOr<Tensor> {
    EAGERD_ASSIGN_OR_RETURN(const Tensor tensor,
                            TensorFromProto(proto, environment_->host().allocator()));
    return environment_->resource_names().Import(tensor);
  });
}

Status Session::Encode(const Tensor& tensor, tf::TensorProto& proto) {
  return CatchExceptions([&]() -> Status {
    EAGERD_ASSIGN_OR_RETURN(const Tensor portable, environment_->resource_names().Export(tensor));
    Device& host = environment_->host();
    MemoryCharge charge(host.allocator());
    return EncodeTensor(
        portable, [&](const Tensor& each) { return MoveTo(host, each, host); }, charge, proto);
  });
}

StatusOr<Device*> Session::DeviceAt(uint32_t index) const {
  const std::vector<Device*>& devices = environment_->options().devices;
  if (index < devices.size()) return devices[index];
  return InvalidArgument("unknown device ", index, ": the worker has ", devices.size());
}

}  // namespace eagerd
