#include "runtime/exec/embedding_op.h"

#include <algorithm>
#include <map>

#include "runtime/exec/embedding_graph.h"
#include "runtime/exec/partial_inference.h"
#include "runtime/exec/table_statistics.h"
#include "runtime/ops/embedding_table.h"

namespace eagerd {
namespace {

// Most ops have one. They have more if their variables' devices vary.
constexpr size_t kMaxFunctions = 64;

// Empty for what is no variable, which the function rejects.
std::string DeviceOfVariable(const Tensor& handle) {
  if (const std::string* remote = RemoteDeviceOf(handle)) return *remote;
  const Variable* const variable = AsVariable(handle);
  if (variable == nullptr) return "";
  return Cat("/device:", variable->device->info().type, ":", variable->device->info().index);
}

// Two handles with the same key are to one resource.
StatusOr<std::string> KeyOfResource(const Tensor& handle) {
  if (RemoteDeviceOf(handle) == nullptr) {
    return Cat(reinterpret_cast<uintptr_t>(AsResource<Resource>(handle)));
  }
  tf::Operation::Input description;
  EAGERD_RETURN_IF_ERROR(DescribeToOwner(handle, description));
  return description.SerializeAsString();
}

// Adagrad is not linear, so a row that had two ids would not get the step of their sum.
Status RequireDistinct(absl::Span<const Tensor> variables) {
  const auto describe = [shards = variables.size() / 2](size_t i) {
    return i < shards ? Cat("shard ", i) : Cat("accumulator ", i - shards);
  };
  absl::flat_hash_map<std::string, size_t> seen;
  for (size_t i = 0; i < variables.size(); ++i) {
    if (variables[i].num_elements() != 1) continue;
    EAGERD_ASSIGN_OR_RETURN(std::string key, KeyOfResource(variables[i]));
    if (const auto [first, is_new] = seen.try_emplace(std::move(key), i); !is_new) {
      return InvalidArgument(describe(first->second), " and ", describe(i),
                             " are the same variable");
    }
  }
  return OkStatus();
}

class EmbeddingOp final : public PreparedOp {
 public:
  EmbeddingOp(const BoundOp& op, Module& module, Placement placement)
      : PreparedOp(op),
        module_(module),
        placement_(std::move(placement)),
        table_(TableNameOf(op)),
        variables_(std::ranges::count(op.inputs(), DType::kResource, &Operand::dtype)),
        has_accumulators_(variables_ > op.attr<int64_t>("N")),
        unknown_variables_(op.inputs().size()) {}

  Status Run(const CallContext& caller, std::string_view /*node*/, absl::Span<Tensor> inputs,
             absl::Span<Tensor> outputs) override {
    const auto start = std::chrono::steady_clock::now();
    TableTotals totals;
    ++(outputs.empty() ? totals.updates : totals.lookups);
    Status status = PartialInference(op(), inputs, unknown_variables_).Run();
    if (status.ok()) status = BlameTable(Call(caller, inputs, outputs, totals), op());
    totals.failures = status.ok() ? 0 : 1;
    totals.time = std::chrono::steady_clock::now() - start;
    TableStatistics::Global().Add(table_, totals);
    return Annotate(status, op().name());
  }

 private:
  Status Call(const CallContext& caller, absl::Span<Tensor> inputs, absl::Span<Tensor> outputs,
              TableTotals& totals) {
    const absl::Span<const Tensor> variables = inputs.last(variables_);
    if (has_accumulators_) EAGERD_RETURN_IF_ERROR(RequireDistinct(variables));
    std::vector<std::string> devices(variables.size());
    std::ranges::transform(variables, devices.begin(), DeviceOfVariable);
    EAGERD_ASSIGN_OR_RETURN(Tensors results, FunctionFor(devices)->Call(caller, inputs));
    totals.ids = results.back().IntAt(0);
    totals.rows = results.back().IntAt(1);
    std::move(results.begin(), results.end() - 1, outputs.begin());
    return OkStatus();
  }

  std::shared_ptr<PreparedFunction> FunctionFor(const std::vector<std::string>& devices) {
    const std::lock_guard lock(mutex_);
    if (const auto found = functions_.find(devices); found != functions_.end()) {
      return found->second;
    }
    if (functions_.size() == kMaxFunctions) functions_.erase(functions_.begin());
    const auto source = [this, devices](absl::Span<const DType> /*the op's own*/) {
      return BuildEmbeddingGraph(op(), devices);
    };
    return functions_[devices] = std::make_shared<PreparedFunction>(
               module_, op().name(), source, placement_, /*is_stateful=*/true);
  }

  Module& module_;
  const Placement placement_;
  const std::string table_;
  const size_t variables_;  // They are the last inputs.
  const bool has_accumulators_;
  const std::vector<VariableState> unknown_variables_;

  std::mutex mutex_;
  std::map<std::vector<std::string>, std::shared_ptr<PreparedFunction>> functions_;
};

}  // namespace

std::unique_ptr<PreparedOp> PrepareEmbeddingOp(Module& module, const BoundOp& op,
                                               const Placement& placement) {
  // The function's nodes must not inherit the wish for the host: a shard's stay on its device.
  Device& device = placement.computes_on_host ? module.environment().host() : *placement.device;
  return std::make_unique<EmbeddingOp>(op, module,
                                       Placement{&device, module.environment().NameOf(device)});
}

}  // namespace eagerd
