#include "runtime/exec/executor.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "runtime/exec/dataflow.h"
#include "runtime/exec/dry_run.h"
#include "runtime/exec/host_transfer_op.h"

namespace eagerd {
namespace {

using Task = Dataflow::Task;

// A node that takes this long repays the two thread switches of running it elsewhere.
constexpr std::chrono::microseconds kSlowNode(500);
// So many quick nodes take about as long.
constexpr int kMostPassing = 2000;
// Reading the clock costs as much as a small node does, so only some runs time theirs.
constexpr uint32_t kRunsPerTiming = 16;
// Beyond this, an error is not told of the calls around it: a status must fit in a gRPC trailer.
constexpr size_t kLongestAnnotated = 1000;

Status RunTimed(const Program::Node& node, const CallContext& caller, absl::Span<Tensor> inputs,
                absl::Span<Tensor> outputs) {
  const auto start = std::chrono::steady_clock::now();
  Status status = node.op->Run(caller, node.name, inputs, outputs);
  node.is_slow.store(std::chrono::steady_clock::now() - start > kSlowNode,
                     std::memory_order_relaxed);
  return status;
}

// Where other threads leave what they have finished. They may outlive the run.
class Mailbox {
 public:
  struct Letter {
    Task task;
    StatusOr<Tensors> outputs;
  };

  void Post(Task task, StatusOr<Tensors> outputs) {
    const std::lock_guard lock(mutex_);
    letters_.push_back({task, std::move(outputs)});
    has_mail_ = true;
    posted_.notify_one();
  }

  bool has_mail() const { return has_mail_; }

  // Waits for at least one.
  StatusOr<std::vector<Letter>> Collect(const Cancellation& cancellation) {
    std::unique_lock lock(mutex_);
    EAGERD_RETURN_IF_ERROR(cancellation.Wait(posted_, lock, [this] { return has_mail(); }));
    has_mail_ = false;
    return std::exchange(letters_, {});
  }

 private:
  std::mutex mutex_;
  std::condition_variable posted_;
  std::vector<Letter> letters_;
  std::atomic<bool> has_mail_ = false;
};

class Execution {
 public:
  Execution(const Program& program, const Environment& environment, const CallContext& caller,
            absl::Span<Tensor> arguments)
      : program_(program),
        environment_(environment),
        caller_(caller),
        times_nodes_(program.runs.fetch_add(1, std::memory_order_relaxed) % kRunsPerTiming == 0),
        spare_cancellation_(&caller.cancellation),
        dataflow_(program, arguments) {}

  // After a failure, spare threads may still be using the program and the slots.
  ~Execution() {
    if (on_spare_threads_ == 0) return;
    spare_cancellation_.Cancel(Cancelled("another node of the function has failed"));
    for (auto& [task, pending] : receives_) pending = nullptr;
    const Cancellation never;
    while (on_spare_threads_ > 0) {
      const StatusOr<std::vector<Mailbox::Letter>> letters = mailbox_->Collect(never);
      for (const Mailbox::Letter& letter : *letters) {
        if (!receives_.contains({letter.task.node, letter.task.iteration})) --on_spare_threads_;
      }
    }
  }

  StatusOr<Tensors> Run() {
    EAGERD_RETURN_IF_ERROR(caller_.cancellation.Check());
    while (HasWork() || on_spare_threads_ > 0 || !receives_.empty()) {
      if (!HasWork() || (mailbox_ != nullptr && mailbox_->has_mail())) {
        EAGERD_RETURN_IF_ERROR(ReadMail());
        continue;
      }
      const Task task = NextTask();
      EAGERD_RETURN_IF_ERROR(Blame(task, Start(task)));
      EAGERD_RETURN_IF_ERROR(caller_.cancellation.Check());
    }
    if (const std::string* loop = dataflow_.UnfinishedLoop()) {
      return InvalidArgument("loop '", *loop, "' of function '", program_.name,
                             "' cannot end, since one of its Enter nodes never runs");
    }
    Tensors results = dataflow_.TakeResults();
    if (const auto* dead = std::ranges::find(results, false, &Tensor::valid);
        dead != results.end()) {
      return InvalidArgument("result ", dead - results.begin(), " of function '", program_.name,
                             "' has no value: it is on an untaken branch");
    }
    return results;
  }

 private:
  Status Blame(Task task, const Status& status) const {
    if (status.ok() || task.node->is_fused || status.message().size() > kLongestAnnotated) {
      return status;
    }
    return Annotate(status, Cat("function '", program_.name, "', node '", task.node->name, "'"));
  }

  bool HasWork() const { return dataflow_.has_ready() || waiting_.has_value(); }

  // A slow node goes to a spare thread only if this one has enough to do meanwhile. Until that is
  // clear, it waits, and quick nodes pass it.
  Task NextTask() {
    while (dataflow_.has_ready()) {
      if (waiting_ && (IsSlow(dataflow_.PeekReady()) || ++passed_ > kMostPassing)) {
        const Task slow = *std::exchange(waiting_, std::nullopt);
        if (!TryOnThread(*environment_.options().spare_threads, slow)) return slow;
      }
      const Task task = dataflow_.TakeReady();
      if (!IsSlow(task) || task.node->is_stateful || !HasSpareThreads()) return task;
      waiting_ = task;
      passed_ = 0;
    }
    return *std::exchange(waiting_, std::nullopt);
  }

  static bool IsSlow(Task task) {
    return task.node->is_slow.load(std::memory_order_relaxed) && !Dataflow::IsDead(task);
  }

  bool HasSpareThreads() const {
    const SpareThreads* const threads = environment_.options().spare_threads;
    return threads != nullptr && threads->limit() > 0 && DryRun::Current() == nullptr;
  }

  Status Start(Task task) {
    const Program::Node& node = *task.node;
    const absl::Span<Tensor> inputs = Dataflow::InputsOf(task);
    const bool is_dead = Dataflow::IsDead(task);
    if (dry_run_ != nullptr && (node.role == NodeRole::kSend || node.role == NodeRole::kReceive)) {
      return dry_run_->Refuse("a transfer between tasks");
    }
    // Transfers run even when dead, since the other end is waiting.
    if (node.role == NodeRole::kReceive) return StartReceive(task);
    if (node.may_wait_for_host && !is_dead && MustLeaveThreadFree()) return StartBeside(task);
    Tensors outputs(node.num_outputs);
    if (node.role == NodeRole::kSend) {
      EAGERD_RETURN_IF_ERROR(TransferOf(task).Send(caller_, Dataflow::PositionOf(task),
                                                   is_dead ? Tensor() : inputs[0]));
    } else if (!is_dead) {
      EAGERD_RETURN_IF_ERROR(Compute(task, inputs, absl::MakeSpan(outputs)));
    }
    dataflow_.Finish(task, absl::MakeSpan(outputs), is_dead);
    return OkStatus();
  }

  Status Compute(Task task, absl::Span<Tensor> inputs, absl::Span<Tensor> outputs) const {
    const Program::Node& node = *task.node;
    switch (node.role) {
      case NodeRole::kCompute:
        if (dry_run_ != nullptr) return dry_run_->RunNode(node, caller_, inputs, outputs);
        return times_nodes_ ? RunTimed(node, caller_, inputs, outputs)
                            : node.op->Run(caller_, node.name, inputs, outputs);
      case NodeRole::kSwitch:
        return Switch(inputs, outputs);
      case NodeRole::kMerge:
        return Merge(task, inputs, outputs);
      default:
        std::ranges::move(inputs, outputs.begin());
        return OkStatus();
    }
  }

  // A bool picks output 0 or 1. An index that is out of range picks the last.
  Status Switch(absl::Span<Tensor> inputs, absl::Span<Tensor> outputs) const {
    if (inputs[1].shape().rank() != 0) {
      return InvalidArgument("a switch needs a scalar to choose by, but has shape ",
                             inputs[1].shape().ToString());
    }
    Device& host = environment_.host();
    EAGERD_ASSIGN_OR_RETURN(const Tensor choice, MoveTo(host, inputs[1], host));
    outputs[std::min<uint64_t>(choice.IntAt(0), outputs.size() - 1)] = std::move(inputs[0]);
    return OkStatus();
  }

  static Status Merge(Task task, absl::Span<Tensor> inputs, absl::Span<Tensor> outputs) {
    const int chosen = Dataflow::ChosenInputOf(task);
    outputs[0] = std::move(inputs[chosen]);
    if (std::ranges::count(task.node->edges, 1, &Program::Edge::output) > 0) {
      EAGERD_ASSIGN_OR_RETURN(outputs[1], Tensor::FromInts(DType::kInt32, {}, {chosen}));
    }
    return OkStatus();
  }

  static TransferOp& TransferOf(Task task) { return static_cast<TransferOp&>(*task.node->op); }

  // Null for any other node.
  static HostTransferOp* HostTransferOf(Task task) {
    return dynamic_cast<HostTransferOp*>(task.node->op.get());
  }

  const std::shared_ptr<Mailbox>& mailbox() {
    if (mailbox_ == nullptr) mailbox_ = std::make_shared<Mailbox>();
    return mailbox_;
  }

  Status StartReceive(Task task) {
    receives_[{task.node, task.iteration}] = TransferOf(task).StartReceive(
        caller_, Dataflow::PositionOf(task), [task, mailbox = mailbox()](StatusOr<Tensor> value) {
          if (!value.ok()) return mailbox->Post(task, value.status());
          mailbox->Post(task, Tensors{*std::move(value)});
        });
    return OkStatus();
  }

  // What the host sends may depend on any other node. A dry run ends at a transfer, and with no
  // exchange the transfer fails.
  bool MustLeaveThreadFree() const {
    return (HasWork() || on_spare_threads_ > 0 || !receives_.empty()) && dry_run_ == nullptr &&
           environment_.host_exchange() != nullptr;
  }

  // For a node that may wait for the host. A transfer needs no thread. A call gets one, and its
  // runs take turns, so that a lowered loop's transfers stay in order.
  Status StartBeside(Task task) {
    if (HostTransferOp* const transfer = HostTransferOf(task)) {
      const auto done = [task, mailbox = mailbox()](StatusOr<Tensors> outputs) {
        mailbox->Post(task, std::move(outputs));
      };
      EAGERD_ASSIGN_OR_RETURN(std::unique_ptr<Pending> pending,
                              transfer->Start(task.node->name, Dataflow::InputsOf(task), done));
      receives_[{task.node, task.iteration}] = std::move(pending);
      return OkStatus();
    }
    std::vector<Task>& runs = host_calls_[task.node];
    runs.push_back(task);
    return runs.size() == 1 ? StartHostCall(task) : OkStatus();
  }

  Status StartHostCall(Task task) {
    SpareThreads& threads = environment_.host_exchange()->threads();
    if (TryOnThread(threads, task)) return OkStatus();
    return ResourceExhausted("a session may run at most ", threads.limit(),
                             " calls with host transfers beside other nodes");
  }

  Status FinishBeside(Task task, absl::Span<Tensor> outputs) {
    if (const HostTransferOp* const transfer = HostTransferOf(task))
      return transfer->Finish(outputs);
    std::vector<Task>& runs = host_calls_[task.node];
    runs.erase(runs.begin());
    return runs.empty() ? OkStatus() : StartHostCall(runs.front());
  }

  bool TryOnThread(SpareThreads& threads, Task task) {
    const CallContext context = {spare_cancellation_, caller_.depth, caller_.step, caller_.op_id};
    MemoryOwner& owner = environment_.memory_owner();
    const bool started = threads.TryRun([task, context, &owner, mailbox = mailbox()] {
      const ScopedMemoryOwner scope(owner);
      StatusOr<Tensors> result = CatchExceptions([&]() -> StatusOr<Tensors> {
        Tensors outputs(task.node->num_outputs);
        EAGERD_RETURN_IF_ERROR(
            RunTimed(*task.node, context, Dataflow::InputsOf(task), absl::MakeSpan(outputs)));
        return outputs;
      });
      return [task, mailbox, result = std::move(result)]() mutable {
        mailbox->Post(task, std::move(result));
      };
    });
    on_spare_threads_ += started ? 1 : 0;
    return started;
  }

  Status ReadMail() {
    EAGERD_ASSIGN_OR_RETURN(std::vector<Mailbox::Letter> letters,
                            mailbox_->Collect(caller_.cancellation));
    // All are struck off before any can fail, so that the destructor waits for none of them.
    for (const Mailbox::Letter& letter : letters) {
      if (receives_.erase({letter.task.node, letter.task.iteration}) == 0) --on_spare_threads_;
    }
    for (auto& [task, outputs] : letters) {
      EAGERD_RETURN_IF_ERROR(Blame(task, outputs.status()));
      if (task.node->role == NodeRole::kReceive) {
        StatusOr<Tensor> value = TransferOf(task).FinishReceive(outputs->front());
        EAGERD_RETURN_IF_ERROR(Blame(task, value.status()));
        outputs->front() = *std::move(value);
      } else if (task.node->may_wait_for_host) {
        EAGERD_RETURN_IF_ERROR(Blame(task, FinishBeside(task, absl::MakeSpan(*outputs))));
      }
      dataflow_.Finish(task, absl::MakeSpan(*outputs), Dataflow::IsDead(task));
    }
    return OkStatus();
  }

  const Program& program_;
  const Environment& environment_;
  const CallContext& caller_;
  DryRun* const dry_run_ = DryRun::IsIntercepting() ? DryRun::Current() : nullptr;
  const bool times_nodes_;
  Cancellation spare_cancellation_;
  Dataflow dataflow_;
  std::shared_ptr<Mailbox> mailbox_;
  std::optional<Task> waiting_;  // A slow node that is ready.
  int passed_ = 0;               // How many nodes have passed it.
  int on_spare_threads_ = 0;
  // The first of each is on a thread.
  absl::flat_hash_map<const Program::Node*, std::vector<Task>> host_calls_;
  // From other tasks, and from the host.
  absl::flat_hash_map<std::pair<const Program::Node*, Dataflow::Iteration*>,
                      std::unique_ptr<Pending>>
      receives_;
};

}  // namespace

StatusOr<Tensors> Execute(const Program& program, const Environment& environment,
                          const CallContext& caller, absl::Span<Tensor> arguments) {
  const ScopedMemoryOwner owner(environment.memory_owner());
  MemoryCharge charge(environment.host().allocator());
  EAGERD_RETURN_IF_ERROR(charge.SetRoughly(program.bytes_per_run, Program::kChargedAs));
  return Execution(program, environment, caller, arguments).Run();
}

}  // namespace eagerd
