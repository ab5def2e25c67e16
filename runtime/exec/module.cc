#include "runtime/exec/module.h"

#include <algorithm>

#include "runtime/exec/call_ops.h"
#include "runtime/exec/embedding_op.h"
#include "runtime/exec/fused_op.h"
#include "runtime/exec/graph_builder.h"
#include "runtime/exec/host_transfer_op.h"
#include "runtime/exec/host_values.h"
#include "runtime/exec/kernel_op.h"
#include "runtime/exec/shortcuts.h"
#include "runtime/exec/steady_weights.h"
#include "runtime/exec/steered_ops.h"
#include "runtime/exec/transfer_op.h"
#include "runtime/kernels/builtin_kernels.h"
#include "runtime/ops/frontend_attributes.h"

namespace eagerd {
namespace {

// Placeholders let a few small functions multiply their attributes, and so their instances.
constexpr size_t kMaxInstanceKeyBytes = size_t{64} << 10;
constexpr size_t kMaxInstances = size_t{1} << 15;

// This is how a stock client puts a tensor there, which would otherwise be uploaded at each use.
bool CopiesToGpu(const BoundOp& op, const Placement& placement) {
  return placement.is_local() && !placement.device->is_host() &&
         (op.name() == "Identity" || op.name() == "_EagerConst") &&
         !FrontendAttributes::Of(op).SteersEachRun();
}

// An op that a client runs, which alone may be given stand-ins for values that are not resources.
class RootOp final : public PreparedOp {
 public:
  RootOp(BoundOp op, std::shared_ptr<Module> module, std::unique_ptr<PreparedOp> direct,
         Placement placement)
      : PreparedOp(std::move(op)),
        module_(std::move(module)),
        direct_(std::move(direct)),
        placement_(std::move(placement)),
        takes_stand_ins_(module_->functions().Find(this->op().name()) != nullptr),
        copies_to_gpu_(!takes_stand_ins_ && CopiesToGpu(this->op(), placement_)) {}

  Status Run(const CallContext& caller, std::string_view node, absl::Span<Tensor> inputs,
             absl::Span<Tensor> outputs) override {
    if (copies_to_gpu_) {
      StatusOr<Tensor> copy = Settle(*placement_.device, inputs[0], module_->environment().host());
      if (!copy.ok()) return Annotate(copy.status(), op().name());
      inputs[0] = *std::move(copy);
    }
    if (takes_stand_ins_ ||
        std::ranges::equal(inputs, op().inputs(), {}, &Tensor::dtype, &Operand::dtype)) {
      return direct_->Run(caller, node, inputs, outputs);
    }
    std::call_once(wrap_once_, [this] { wrapped_ = module_->Wrap(op(), placement_); });
    return CallInto(*wrapped_, op(), caller, inputs, outputs);
  }

 private:
  const std::shared_ptr<Module> module_;
  const std::unique_ptr<PreparedOp> direct_;
  const Placement placement_;
  const bool takes_stand_ins_;
  const bool copies_to_gpu_;
  std::once_flag wrap_once_;
  std::unique_ptr<PreparedFunction> wrapped_;
};

}  // namespace

StatusOr<std::shared_ptr<PreparedOp>> Module::PrepareRoot(
    std::shared_ptr<Environment> environment, std::shared_ptr<const ReachableFunctions> functions,
    BoundOp op, const Placement& requested) {
  const Placement placement = Placer(*environment).ForCompute(op, requested);
  auto module = std::make_shared<Module>(std::move(environment), std::move(functions));
  EAGERD_ASSIGN_OR_RETURN(std::unique_ptr<PreparedOp> direct, module->Prepare(op, placement));
  return std::make_shared<RootOp>(std::move(op), std::move(module), std::move(direct), placement);
}

StatusOr<std::unique_ptr<PreparedOp>> Module::Prepare(const BoundOp& op,
                                                      const Placement& placement) {
  const bool is_steered = placement.is_local() && FrontendAttributes::Of(op).SteersEachRun() &&
                          (op.is_call() || RoleOf(op.name()) == NodeRole::kCompute);
  return is_steered ? PrepareSteered(*this, op, placement) : PrepareAt(op, placement);
}

StatusOr<std::unique_ptr<PreparedOp>> Module::PrepareAt(const BoundOp& op,
                                                        const Placement& placement) {
  if (op.is_call()) return PrepareCall(*this, op, placement);
  if (!placement.is_local()) return PrepareElsewhere(*this, op, placement);
  if (op.schema().spans_devices) return PrepareEmbeddingOp(*this, op, placement);
  if (const NodeRole role = RoleOf(op.name());
      role == NodeRole::kSend || role == NodeRole::kReceive) {
    return std::make_unique<TransferOp>(op, environment());
  }
  if (IsHostTransfer(op.name()))
    return HostTransferOp::Prepare(op, environment(), *placement.device);
  const Kernel* kernel = BuiltinKernels().Find(op.name());
  if (kernel == nullptr) return NoKernelError(op, *placement.device);
  if (kernel->Supports(*placement.device, op)) {
    return std::make_unique<KernelOp>(op, *kernel, *this, placement);
  }
  if (!placement.may_fall_back) return NoKernelError(op, *placement.device);
  Device& host = environment().host();
  return PrepareAt(op, {&host, environment().NameOf(host)});
}

StatusOr<std::unique_ptr<const Program>> Module::Compile(const Graph& graph) {
  return Program::Compile(
      graph, environment_->host().allocator(),
      [this](const Graph::Node& node) -> StatusOr<std::unique_ptr<PreparedOp>> {
        EAGERD_ASSIGN_OR_RETURN(
            std::unique_ptr<PreparedOp> op,
            node.fused ? PrepareFused(*this, node.fused) : Prepare(node.op, node.placement));
        if (node.weight_input >= 0) {
          return WithSteadyWeights(std::move(op), node.weight_input,
                                   environment_->host().allocator());
        }
        if (!node.placement.is_local() || FrontendAttributes::Of(node.op).SteersEachRun())
          return op;
        return WithShortcut(std::move(op), *environment_);
      },
      *functions_);
}

StatusOr<PreparedFunction*> Module::Instantiate(const FunctionRef& reference,
                                                const Placement& placement) {
  const Function* function = functions_->Find(reference.name);
  if (function == nullptr) return NotFound("there is no function '", reference.name, "'");
  AttrMap attrs = reference.attrs ? *reference.attrs : AttrMap();
  std::string key =
      Cat(reinterpret_cast<uintptr_t>(function), ",", reinterpret_cast<uintptr_t>(placement.device),
          placement.name.ToString(), placement.computes_on_host ? "+" : ",");
  attrs.AppendKey(key);

  const std::lock_guard lock(mutex_);
  if (const auto found = instances_.find(key); found != instances_.end())
    return found->second.get();
  if (key.size() > kMaxInstanceKeyBytes || instances_.size() >= kMaxInstances) {
    return ResourceExhausted("function '", reference.name, "': a call's attributes may take ",
                             kMaxInstanceKeyBytes, " bytes, and one op may reach ", kMaxInstances,
                             " functions with different attributes or devices");
  }
  auto source = [this, function,
                 attrs = std::move(attrs)](absl::Span<const DType> types) -> StatusOr<Graph> {
    EAGERD_ASSIGN_OR_RETURN(const BoundOp signature, BoundOp::Bind(function->schema, attrs, types));
    return BuildGraph(function->def, signature, *functions_, environment_->host().allocator());
  };
  auto instance = std::make_unique<PreparedFunction>(
      *this, reference.name, std::move(source), placement, functions_->IsStateful(reference.name));
  return instances_.emplace(std::move(key), std::move(instance)).first->second.get();
}

StatusOr<std::shared_ptr<Callable>> Module::Import(const tf::FunctionDef& definition,
                                                   const tf::FunctionDefLibrary& library,
                                                   const Placement& placement) const {
  const std::string& name = definition.signature().name();
  FunctionLibrary imported;
  EAGERD_RETURN_IF_ERROR(imported.Add(definition, environment_->host().allocator(), library));
  EAGERD_ASSIGN_OR_RETURN(ReachableFunctions reached,
                          ReachableFunctions::Of(imported, name, {}, placement.name));
  const auto module = std::make_shared<Module>(
      environment_, std::make_shared<ReachableFunctions>(std::move(reached)));
  EAGERD_ASSIGN_OR_RETURN(Callable* const function, module->Instantiate({name}, placement));
  return std::shared_ptr<Callable>(module, function);
}

std::unique_ptr<PreparedFunction> Module::Wrap(const BoundOp& op, const Placement& placement) {
  const auto source = [op](absl::Span<const DType> /*the op's own*/) -> StatusOr<Graph> {
    Graph graph = Graph::Of(op);
    EAGERD_RETURN_IF_ERROR(AssignFrames(graph));
    return graph;
  };
  return std::make_unique<PreparedFunction>(*this, op.name(), source, placement,
                                            functions_->IsStateful(op));
}

}  // namespace eagerd
