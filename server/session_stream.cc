#include "server/session_stream.h"

#include <google/protobuf/arena.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <map>

#include "runtime/exec/host_values.h"
#include "runtime/exec/op_sequence.h"
#include "server/pjrt/session.h"
#include "server/session_transfers.h"
#include "server/weight_cache.h"

namespace eagerd {
namespace {

// Holds a full batch, so that parsing one allocates nothing.
constexpr size_t kArenaBytes = size_t{128} << 10;

void DescribeTensor(const Tensor& tensor, const std::vector<Device*>& devices,
                    v1::TensorInfo& info) {
  info.mutable_shape()->Add(tensor.shape().dims().begin(), tensor.shape().dims().end());
  info.set_on_host(tensor.on_host());
  if (!tensor.on_host()) {
    info.set_device(std::ranges::find(devices, tensor.buffer()->device()) - devices.begin());
  }
  if (tensor.on_host() && kIndexTypes.contains(tensor.dtype()) &&
      tensor.num_elements() <= kMaxKnownElements) {
    PackTensor(tensor, HeapAllocator(), *info.mutable_value())
        .IgnoreError();  // Integers always pack.
  }
  if (Variable* variable = AsVariable(tensor)) {
    const std::lock_guard lock(variable->mutex);
    const VariableState state = StateOf(*variable);
    v1::TensorInfo::Variable& described = *info.mutable_variable();
    described.set_dtype(static_cast<tf::DataType>(state.dtype));
    described.set_has_value(state.shape.has_value());
    if (state.shape)
      described.mutable_shape()->Add(state.shape->dims().begin(), state.shape->dims().end());
  }
}

void TakeTrace(Environment& environment, tf::StepStats& trace) {
  std::map<const Device*, tf::DeviceStepStats*> by_device;
  for (const TraceEvent& event : environment.tracer().Take()) {
    tf::DeviceStepStats*& device = by_device[event.device];
    if (device == nullptr) {
      device = trace.add_dev_stats();
      device->set_device(environment.NameOf(*event.device).ToString());
    }
    const int64_t start = std::chrono::nanoseconds(event.start.time_since_epoch()).count();
    const int64_t duration = event.duration.count();
    tf::NodeExecStats& node = *device->add_node_stats();
    node.set_node_name(event.node);
    node.set_timeline_label(Cat(event.node, " = ", event.op, "()"));
    node.set_all_start_nanos(start);
    node.set_op_end_rel_nanos(duration);
    node.set_all_end_rel_nanos(duration);
    // Rounded up, since viewers drop an op that took no time.
    node.set_all_start_micros(start / 1000);
    node.set_op_end_rel_micros((duration + 999) / 1000);
    node.set_all_end_rel_micros(node.op_end_rel_micros());
  }
}

Status CheckOpen(const v1::Open& open) {
  if (open.protocol_version() == 0 || open.protocol_version() > kProtocolVersion) {
    return FailedPrecondition("the client speaks protocol version ", open.protocol_version(),
                              ", and this worker versions 1 to ", kProtocolVersion);
  }
  if (!IsValidJobName(open.task().job()) || open.task().index() < 0) {
    return InvalidArgument("the session needs a valid job name and task index");
  }
  return OkStatus();
}

// Whether the ops before a command may still be waiting to run when it is taken.
bool MayJoinWindow(const v1::Command& command) {
  if (command.has_upload()) {
    const v1::Upload& upload = command.upload();
    return upload.sha256().empty() &&
           upload.tensor().content().size() == upload.tensor().byte_size();
  }
  return command.has_execute() || command.has_release() || command.has_define_op();
}

// The methods return the stream's health. An op's own failure goes to its handles or its reply.
class SessionServer {
 public:
  SessionServer(Worker& worker, ContextTable& contexts, SegmentInbox& inbox, ServerCall& call,
                ResumeTable::Seat& seat)
      : worker_(worker), contexts_(contexts), inbox_(inbox), call_(call), seat_(seat) {}

  ~SessionServer() {
    if (context_ == nullptr) return;
    // Peers may still be running their parts of functions in it.
    session_->lifetime().Cancel(Aborted("the client's session has ended"));
    if (context_id_) contexts_.Leave(*context_id_, *context_);
    spdlog::info("session {} closed", context_->number());
  }

  Status Serve() {
    const Status ending = ServeCommands();
    return transfers_ ? transfers_->Finish(ending) : ending;
  }

 private:
  Status ServeCommands() {
    const auto block = std::make_unique_for_overwrite<char[]>(kArenaBytes);
    google::protobuf::Arena arena(block.get(), kArenaBytes);
    while (true) {
      auto& request = *google::protobuf::Arena::CreateMessage<v1::Request>(&arena);
      EAGERD_RETURN_IF_ERROR(link_.ReceiveCommands(request));
      for (const v1::Command& command : request.commands())
        EAGERD_RETURN_IF_ERROR(Dispatch(command));
      if (ops_) ops_->Flush();
      if (request.is_last()) return OkStatus();
      if (is_for_pjrt_) {
        if (request.commands_size() > 1) return InvalidArgument("Open for PJRT must come alone");
        return pjrt::ServeSession(worker_.pjrt_config(), *context_, call_.account(), link_,
                                  *cancellation_);
      }
      arena.Reset();
    }
  }

  Status Dispatch(const v1::Command& command) {
    if (command.has_open() == (context_ != nullptr))
      return FailedPrecondition("Open must be the first command, and come once");
    if (ops_ && !MayJoinWindow(command)) ops_->Flush();
    switch (command.kind_case()) {
      case v1::Command::kOpen:
        return Open(command.open());
      case v1::Command::kDefineOp:
        DefineOp(command.define_op());
        return OkStatus();
      case v1::Command::kForgetOp:
        ops_->ForgetOp(command.forget_op());
        return OkStatus();
      case v1::Command::kExecute:
        return Execute(command.execute());
      case v1::Command::kUpload:
        return Upload(command.upload());
      case v1::Command::kCopy:
        ops_->Put(command.copy().handle(), session_->Get({command.copy().source()}),
                  command.copy().device());
        return OkStatus();
      case v1::Command::kRelease:
        ops_->Release(command.release());
        return OkStatus();
      case v1::Command::kInspect:
        return ReplyWithInfos(command.inspect(), 1);
      case v1::Command::kRead:
        return Read(command.read());
      case v1::Command::kSync:
        return Reply(ops_->Synchronize());
      case v1::Command::kAddFunction:
        ops_->Defer(session_->AddFunction(command.add_function()),
                    /*held_by_handle=*/false);
        return OkStatus();
      case v1::Command::kRemoveFunction:
        ops_->Defer(session_->RemoveFunction(command.remove_function()),
                    /*held_by_handle=*/false);
        return OkStatus();
      case v1::Command::kSetTracing:
        session_->environment().tracer().SetEnabled(command.set_tracing());
        return OkStatus();
      case v1::Command::kTakeTrace: {
        v1::Response response;
        TakeTrace(session_->environment(), *response.mutable_reply()->mutable_trace());
        return Send(response);
      }
      case v1::Command::kJoin:
        return Reply(Join(command.join()));
      case v1::Command::kOffer:
        ops_->Defer(
            session_->Offer(command.offer().key(), session_->Get({command.offer().handle()})),
            /*held_by_handle=*/false);
        return OkStatus();
      case v1::Command::kFetch:
        ops_->Put(command.fetch().handle(), session_->Fetch(command.fetch().key(), *cancellation_),
                  command.fetch().device());
        return OkStatus();
      case v1::Command::kRefer:
        ops_->Put(command.refer().handle(), StandInFor(command.refer().remote()), /*device=*/0);
        return OkStatus();
      case v1::Command::kRecall:
        return Recall(command.recall());
      case v1::Command::kStartTransfers:
        return StartTransfers(command.start_transfers());
      case v1::Command::kAddFunctions:
        return Reply(CatchExceptions([&] { return AddFunctions(command.add_functions()); }));
      case v1::Command::kPjrt:
        return FailedPrecondition("a PJRT command needs a session that was opened for PJRT");
      case v1::Command::KIND_NOT_SET:
        break;
    }
    return Unimplemented("a command is empty, or newer than protocol version ", kProtocolVersion);
  }

  Status Open(const v1::Open& open) {
    EAGERD_RETURN_IF_ERROR(CheckOpen(open));
    if (const Status admits = worker_.sessions().CheckAdmits(); !admits.ok()) return Reply(admits);
    SessionOptions options = worker_.NewSessionOptions(call_.account());
    options.task = TaskId{open.task().job(), open.task().index()}.Name();
    options.allow_soft_placement = open.allow_soft_placement();
    options.client_task = TaskId{open.client_task().job(), open.client_task().index()}.Name();
    options.client_cpus = open.client_cpus();
    const auto opened = Context::Open(worker_, call_.account(), std::move(options));
    if (!opened.ok()) return Reply(opened.status());
    context_ = *opened;
    session_ = &context_->session();
    cancellation_.emplace(&session_->lifetime(), link_.CancellationProbe());
    ops_.emplace(*session_, context_->statistics(), *cancellation_,
                 [this](const Status& failure) { context_->NoteFailure(failure); });
    context_->LogOpening(call_.peer());
    is_for_pjrt_ = open.for_pjrt();
    using enum SessionRegistry::Protocol;
    worker_.sessions().Add(context_, {is_for_pjrt_ ? kPjrt : kEagerd, call_.peer()});
    std::unique_ptr<SharedSegment> segment = inbox_.Claim(open.segment_token());
    v1::Response response;
    response.mutable_reply()->set_shares_memory(segment != nullptr);
    link_.Share(std::move(segment));
    return seat_.Open(open, context_->number(), response);
  }

  Status Join(const v1::Membership& membership) {
    const uint64_t id = membership.context_id();
    EAGERD_RETURN_IF_ERROR(contexts_.Join(id, membership.view_id(), context_));
    if (context_id_ && *context_id_ != id) contexts_.Leave(*context_id_, *context_);
    context_id_ = id;
    return context_->Join(id, membership.cluster(), membership.devices());
  }

  Status StartTransfers(const std::string& segment_token) {
    if (transfers_) return FailedPrecondition("`start_transfers` must come once");
    std::unique_ptr<SharedSegment> segment = inbox_.Claim(segment_token);
    v1::Response response;
    response.mutable_reply()->set_shares_memory(segment != nullptr);
    EAGERD_RETURN_IF_ERROR(Send(response));
    EAGERD_ASSIGN_OR_RETURN(transfers_,
                            SessionTransfers::Start(link_, *session_, std::move(segment)));
    return OkStatus();
  }

  void DefineOp(const v1::DefineOp& op) {
    std::vector<DType> input_types;
    for (int type : op.input_types()) input_types.push_back(static_cast<DType>(type));
    ops_->DefineOp(op.id(),
                   {op.name(), op.attrs(), std::move(input_types), op.device(), op.device_name()},
                   op.ByteSizeLong());
  }

  Status Execute(const v1::Execute& execute) {
    const OpSequence::Call call = {execute.op(), execute.inputs(), execute.first_output(),
                                   execute.num_outputs()};
    const bool is_plain =
        !execute.reply() && execute.cancel_token() == 0 && !execute.has_transfers();
    if (is_plain && ops_->TryQueue(call)) return OkStatus();
    const auto probe = [this, token = execute.cancel_token()] {
      const bool is_cancelled = token != 0 && call_.account().cancelled_tokens().Contains(token);
      return is_cancelled ? Cancelled("the client cancelled the op") : OkStatus();
    };
    const Status status = ops_->Execute(call, Cancellation(&*cancellation_, probe));
    if (!status.ok() && execute.has_transfers() && transfers_) transfers_->ReportFailure(status);
    if (execute.reply()) {
      return status.ok() ? ReplyWithInfos(execute.first_output(), execute.num_outputs())
                         : Reply(status);
    }
    if (!status.ok()) ops_->Defer(status, /*held_by_handle=*/execute.num_outputs() > 0);
    return OkStatus();
  }

  Status Upload(const v1::Upload& upload) {
    if (!upload.sha256().empty()) return UploadToKeep(upload);
    StatusOr<Tensor> tensor;
    EAGERD_RETURN_IF_ERROR(link_.ReceiveTensor(upload.tensor(), host_allocator(), tensor));
    if (!tensor.ok() && ops_->Flush()) {  // The ops that were waiting may have freed memory.
      tensor = UnpackTensor(upload.tensor(), host_allocator());
    }
    const bool stays =
        tensor.ok() && StaysOnHost(*tensor) && session_->DeviceAt(upload.device()).ok();
    ops_->Put(upload.handle(), tensor, stays ? 0 : upload.device());
    return OkStatus();
  }

  Status UploadToKeep(const v1::Upload& upload) {
    v1::Tensor as_bytes = upload.tensor();
    as_bytes.set_dtype(tf::DT_UINT8);
    as_bytes.clear_shape();
    as_bytes.add_shape(static_cast<int64_t>(as_bytes.byte_size()));
    StatusOr<Tensor> bytes;
    EAGERD_RETURN_IF_ERROR(link_.ReceiveTensor(as_bytes, host_allocator(), bytes));
    if (bytes.ok()) bytes = worker_.weight_cache().Keep(call_.identity(), upload.sha256(), *bytes);
    if (bytes.ok()) bytes = DecodeKept(upload.tensor(), *bytes, host_allocator());
    ops_->Put(upload.handle(), bytes, upload.device());
    return OkStatus();
  }

  Status Recall(const v1::Recall& recall) {
    v1::Response response;
    v1::Reply& reply = *response.mutable_reply();
    for (const v1::Recall::Wanted& wanted : recall.wanted()) {
      const Tensor bytes = worker_.weight_cache().Find(call_.identity(), wanted.sha256());
      reply.add_found(bytes.valid());
      if (!bytes.valid()) continue;
      ops_->Put(wanted.handle(), DecodeKept(wanted.tensor(), bytes, host_allocator()),
                wanted.device());
    }
    return Send(response);
  }

  StatusOr<std::string> AddFunctionFrom(uint64_t handle) {
    EAGERD_ASSIGN_OR_RETURN(const Tensor bytes, session_->Get({handle}));
    tf::FunctionDef def;
    if (bytes.dtype() != DType::kUint8 || !bytes.on_host() || bytes.byte_size() > INT32_MAX ||
        !def.ParseFromArray(bytes.data(), static_cast<int>(bytes.byte_size()))) {
      return InvalidArgument("handle ", handle, " holds no FunctionDef");
    }
    EAGERD_RETURN_IF_ERROR(session_->AddFunction(def));
    return def.signature().name();
  }

  Status AddFunctions(const v1::AddFunctions& functions) {
    std::vector<std::string> added;
    for (const uint64_t handle : functions.handles()) {
      StatusOr<std::string> name = AddFunctionFrom(handle);
      if (!name.ok()) {
        for (const std::string& earlier : added) session_->RemoveFunction(earlier).IgnoreError();
        return name.status();
      }
      added.push_back(*std::move(name));
    }
    return OkStatus();
  }

  Status Read(uint64_t handle) {
    const StatusOr<Tensor> tensor = ops_->Read(handle);
    if (!tensor.ok()) return Reply(tensor.status());
    v1::Response response;
    const StatusOr<Tensor> remainder =
        PackTensor(*tensor, host_allocator(), *response.mutable_reply()->mutable_tensor());
    if (!remainder.ok()) return Reply(remainder.status());
    return Send(response, *remainder);
  }

  Status ReplyWithInfos(uint64_t first, uint32_t count) {
    v1::Response response;
    v1::Reply& reply = *response.mutable_reply();
    for (uint32_t i = 0; i < count; ++i) {
      const StatusOr<Tensor> tensor = session_->Get({first + i});
      if (!tensor.ok()) return Reply(tensor.status());
      DescribeTensor(*tensor, session_->environment().options().devices, *reply.add_infos());
    }
    return Send(response);
  }

  Status Reply(const Status& status) {
    v1::Response response;
    response.mutable_reply()->set_code(status.raw_code());
    response.mutable_reply()->set_message(std::string(status.message()));
    return Send(response);
  }

  Status Send(const v1::Response& response, const Tensor& remainder = {}) {
    return link_.SendReply(response, remainder);
  }

  Allocator& host_allocator() { return session_->environment().host().allocator(); }

  Worker& worker_;
  ContextTable& contexts_;
  SegmentInbox& inbox_;
  const ServerCall& call_;  // The first. Messages go through link_.
  ResumeTable::Seat& seat_;
  SessionLink& link_ = seat_.link();
  std::shared_ptr<Context> context_;
  Session* session_ = nullptr;          // The context's.
  std::optional<uint64_t> context_id_;  // Set once it has joined a cluster.
  std::optional<Cancellation> cancellation_;
  std::optional<OpSequence> ops_;
  std::unique_ptr<SessionTransfers> transfers_;  // Null until the client starts them.
  bool is_for_pjrt_ = false;
};

}  // namespace

Status ServeSession(Worker& worker, ContextTable& contexts, SegmentInbox& inbox,
                    ResumeTable& resumable, ServerCall& call, SessionMonitor::Lease& lease) {
  ResumeTable::Seat seat(resumable, call, lease);
  Status ending = SessionServer(worker, contexts, inbox, call, seat).Serve();
  seat.set_ending(ending);
  if (ending.ok() || absl::IsUnavailable(ending)) return OkStatus();
  spdlog::warn("the session of {} broke the protocol: {}", call.peer(), ToStd(ending.message()));
  return ending;
}

}  // namespace eagerd
