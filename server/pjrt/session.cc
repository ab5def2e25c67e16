#include "server/pjrt/session.h"

#include <spdlog/spdlog.h>

#include "server/pjrt/backend.h"

namespace eagerd::pjrt {
namespace {

Status NoPlugin() {
  return FailedPrecondition(
      "it hosts no PJRT plugin. Install XLA's on its machine: `pip install xla-cpu-pjrt` has "
      "xla_plugins/xla_cpu_pjrt/xla_cpu_pjrt.so for the CPU, and `pip install 'jax[cuda12]'` has "
      "jax_plugins/xla_cuda12/xla_cuda_plugin.so for GPUs. Then name that file with `eagerd serve "
      "--pjrt-plugin PATH`, or in EAGERD_PJRT_PLUGIN, which a private worker reads too");
}

// The methods return the stream's health.
class StreamServer {
 public:
  StreamServer(const HostConfig* config, Context& context, Account& account, SessionLink& link,
               const Cancellation& client_gone)
      : config_(config),
        context_(context),
        account_(account),
        link_(link),
        cancellation_(&client_gone, [this] {
          return cancel_token_ != 0 && account_.cancelled_tokens().Contains(cancel_token_)
                     ? Cancelled("the client has given up its work")
                     : OkStatus();
        }) {}

  Status Serve() {
    while (true) {
      v1::Request request;
      EAGERD_RETURN_IF_ERROR(link_.ReceiveCommands(request));
      for (const v1::Command& command : request.commands()) {
        EAGERD_RETURN_IF_ERROR(Dispatch(command));
        DropIfLost();
      }
      if (request.is_last()) return OkStatus();
      if (backend_ != nullptr) backend_->Flush();
      DropIfLost();
    }
  }

 private:
  Status Dispatch(const v1::Command& outer) {
    if (outer.has_inspect()) return Reply(NotFound("a PJRT session has no tensors"));
    if (outer.has_upload()) return Upload(outer.upload());
    if (outer.has_release()) {  // Of an upload whose sender has given it up.
      if (backend_ != nullptr) backend_->Unstage();
      return OkStatus();
    }
    pb::Command command;
    if (!outer.has_pjrt() || !command.ParseFromString(outer.pjrt()))
      return InvalidArgument("a PJRT session takes only the commands of pjrt.proto");
    if (command.has_start() == has_started_)
      return FailedPrecondition("Start must be the first PJRT command, and come once");
    if (command.has_start()) return Reply(Start(command.start()));
    if (backend_ == nullptr) return HasReply(command) ? Reply(loss_) : OkStatus();
    return HasReply(command) ? Reply(backend_->Ask(command)) : backend_->Run(command);
  }

  StatusOr<Backend::Answer> Start(const pb::Start& start) {
    has_started_ = true;
    cancel_token_ = start.cancel_token();
    if (config_ == nullptr) return loss_ = NoPlugin();
    auto started = Backend::Start(*config_, context_, account_, cancellation_);
    if (!started.ok()) {
      NoteLoss(Annotate(started.status(), "cannot start its PJRT plugin"));
      return loss_;
    }
    backend_ = *std::move(started);
    Backend::Answer answer;
    *answer.reply.mutable_platform() = backend_->platform();
    return answer;
  }

  Status Upload(const v1::Upload& upload) {
    if (upload.tensor().dtype() != tf::DT_UINT8)
      return InvalidArgument("a PJRT session takes only uploads of uint8");
    Allocator& allocator =
        backend_ != nullptr ? backend_->UploadAllocator() : account_.cpu().allocator();
    StatusOr<Tensor> bytes;
    EAGERD_RETURN_IF_ERROR(link_.ReceiveTensor(upload.tensor(), allocator, bytes));
    if (backend_ != nullptr) backend_->Stage(upload.handle(), std::move(bytes));
    return OkStatus();
  }

  Status Reply(const StatusOr<Backend::Answer>& answer) {
    v1::Response response;
    v1::Reply& reply = *response.mutable_reply();
    SetStatus(answer.status(), reply);
    Tensor remainder;
    if (answer.ok()) reply.set_pjrt(answer->reply.SerializeAsString());
    if (answer.ok() && answer->tensor.valid()) {
      EAGERD_ASSIGN_OR_RETURN(remainder,
                              PackTensor(answer->tensor, HeapAllocator(), *reply.mutable_tensor()));
    }
    return link_.SendReply(response, remainder);
  }

  // The session goes on, to tell the client why, but holds nothing.
  void DropIfLost() {
    if (backend_ == nullptr || backend_->loss().ok()) return;
    NoteLoss(backend_->loss());
    backend_.reset();
  }

  void NoteLoss(const Status& loss) {
    loss_ = loss;
    if (!cancellation_.Check().ok()) return;
    spdlog::warn("session {}: {}", context_.number(), ToStd(loss.message()));
    context_.statistics().CountFailure(loss);
  }

  const HostConfig* const config_;
  Context& context_;
  Account& account_;
  SessionLink& link_;
  bool has_started_ = false;
  uint64_t cancel_token_ = 0;
  const Cancellation cancellation_;
  std::unique_ptr<Backend> backend_;
  Status loss_;  // Why there is no backend, once it has started.
};

}  // namespace

Status ServeSession(const HostConfig* config, Context& context, Account& account, SessionLink& link,
                    const Cancellation& cancellation) {
  return CatchExceptions(
      [&] { return StreamServer(config, context, account, link, cancellation).Serve(); });
}

}  // namespace eagerd::pjrt
