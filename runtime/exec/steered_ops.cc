#include "runtime/exec/steered_ops.h"

#include <map>

#include "runtime/device/copy_engine.h"
#include "runtime/exec/call_ops.h"
#include "runtime/exec/constants.h"
#include "runtime/exec/dry_run.h"
#include "runtime/ops/frontend_attributes.h"

namespace eagerd {
namespace {

// For a variable's handle, that of the variable.
Device& DeviceHolding(const Tensor& tensor, Device& host) {
  if (const Variable* variable = AsVariable(tensor)) return *variable->device;
  return tensor.on_host() ? host : *tensor.buffer()->device();
}

// A recording sees stand-ins, which all lie on its GPU.
Status RefuseDryRun() {
  DryRun* const dry_run = DryRun::Current();
  return dry_run == nullptr ? OkStatus() : dry_run->Refuse("an op that asks where tensors lie");
}

// Runs on the device that holds its table.
class SparseOp final : public PreparedOp {
 public:
  SparseOp(const BoundOp& op, Module& module, Placement placement)
      : PreparedOp(op),
        module_(module),
        placement_(std::move(placement)),
        table_(TableInputOf(op)) {}

  Status Run(const CallContext& caller, std::string_view node, absl::Span<Tensor> inputs,
             absl::Span<Tensor> outputs) override {
    EAGERD_RETURN_IF_ERROR(RefuseDryRun());
    const Tensor& table = inputs[table_];
    Device& host = module_.environment().host();
    Device* const device = RemoteDeviceOf(table) == nullptr ? &DeviceHolding(table, host) : nullptr;
    EAGERD_ASSIGN_OR_RETURN(PreparedOp* const prepared, PreparedFor(device));
    return prepared->Run(caller, node, inputs, outputs);
  }

 private:
  // Null stands for another task. There the op goes as a function, whose placer finds the table.
  StatusOr<PreparedOp*> PreparedFor(Device* device) {
    const std::lock_guard lock(mutex_);
    std::unique_ptr<PreparedOp>& prepared = by_device_[device];
    if (prepared != nullptr) return prepared.get();
    if (device == nullptr) {
      prepared = PrepareElsewhere(module_, op(), placement_);
    } else {
      const DeviceName name =
          device == placement_.device ? placement_.name : module_.environment().NameOf(*device);
      EAGERD_ASSIGN_OR_RETURN(prepared,
                              module_.PrepareAt(op(), {device, name, /*may_fall_back=*/true}));
    }
    return prepared.get();
  }

  Module& module_;
  const Placement placement_;
  const int table_;
  std::mutex mutex_;
  std::map<Device*, std::unique_ptr<PreparedOp>> by_device_;
};

// Moves the results of another op.
class ResultMover final : public PreparedOp {
 public:
  ResultMover(std::unique_ptr<PreparedOp> inner, BufferPlacement wish, Environment& environment,
              Device& named)
      : PreparedOp(inner->op()),
        inner_(std::move(inner)),
        wish_(wish),
        environment_(environment),
        named_(named) {}

  Status Run(const CallContext& caller, std::string_view node, absl::Span<Tensor> inputs,
             absl::Span<Tensor> outputs) override {
    EAGERD_RETURN_IF_ERROR(RefuseDryRun());
    const Memory memory = ChooseMemory(inputs);  // The op may take its inputs.
    EAGERD_RETURN_IF_ERROR(inner_->Run(caller, node, inputs, outputs));
    const auto wall_start = std::chrono::system_clock::now();
    const auto start = std::chrono::steady_clock::now();
    for (Tensor& output : outputs) {
      if (!kPlainTypes.contains(output.dtype())) continue;
      StatusOr<Tensor> moved = Move(output, memory);
      if (!moved.ok()) return Annotate(moved.status(), op().name());
      output = *std::move(moved);
    }
    if (Tracer& tracer = environment_.tracer(); tracer.enabled() && !outputs.empty()) {
      EAGERD_RETURN_IF_ERROR(memory.device.stream().Synchronize());
      tracer.Record({&memory.device, Cat(node, "/results"), NameOfMove(memory), wall_start,
                     std::chrono::steady_clock::now() - start});
    }
    return OkStatus();
  }

 private:
  struct Memory {
    Device& device;
    CopyEngine* pinned_by = nullptr;
  };

  Memory ChooseMemory(absl::Span<const Tensor> inputs) const {
    Device& host = environment_.host();
    switch (wish_) {
      case BufferPlacement::kDevice:
        return {named_};
      case BufferPlacement::kPinnedHost:
        return {host, Pinner()};
      case BufferPlacement::kArg:
        return {DeviceHolding(inputs[0], host), IsPinned(inputs[0]) ? Pinner() : nullptr};
      case BufferPlacement::kUnpinnedHost:
        break;
    }
    return {host};
  }

  // Null on a worker with no GPU, which has nothing to pin memory for.
  CopyEngine* Pinner() const {
    return CopyEngine::Of(named_.is_host() ? environment_.options().devices.back() : &named_);
  }

  StatusOr<Tensor> Move(const Tensor& result, const Memory& memory) const {
    Device& host = environment_.host();
    if (memory.pinned_by != nullptr) return MoveToPinned(*memory.pinned_by, result, host);
    if (!memory.device.is_host() || !IsPinned(result))
      return PlaceInput(memory.device, result, host);
    EAGERD_ASSIGN_OR_RETURN(Tensor copy,
                            Tensor::Allocate(result.dtype(), result.shape(), host.allocator()));
    EAGERD_RETURN_IF_ERROR(host.stream().Copy(result, copy));
    return copy;
  }

  static const char* NameOfMove(const Memory& memory) {
    if (memory.pinned_by != nullptr) return "_MoveToPinnedHost";
    return memory.device.is_host() ? "_MoveToUnpinnedHost" : "_MoveToDevice";
  }

  const std::unique_ptr<PreparedOp> inner_;
  const BufferPlacement wish_;
  Environment& environment_;
  Device& named_;  // The one that the op is placed on.
};

}  // namespace

StatusOr<std::unique_ptr<PreparedOp>> PrepareSteered(Module& module, const BoundOp& op,
                                                     const Placement& placement) {
  const FrontendAttributes frontend = FrontendAttributes::Of(op);
  std::unique_ptr<PreparedOp> prepared;
  if (frontend.compute_type == ComputeUnit::kSparse && TableInputOf(op) >= 0) {
    prepared = std::make_unique<SparseOp>(op, module, placement);
  } else {
    EAGERD_ASSIGN_OR_RETURN(prepared, module.PrepareAt(op, placement));
  }
  if (!frontend.buffer_placement) return prepared;
  Environment& environment = module.environment();
  return std::make_unique<ResultMover>(std::move(prepared), *frontend.buffer_placement, environment,
                                       Placer(environment).NamedDevice(placement));
}

}  // namespace eagerd
