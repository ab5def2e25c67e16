#include "client/native_connection.h"

#include <google/protobuf/io/coded_stream.h>

#include "absl/cleanup/cleanup.h"
#include "client/host/transfer_link.h"
#include "client/reach.h"

namespace eagerd {
namespace {

using ::google::protobuf::io::CodedOutputStream;
using Clock = std::chrono::steady_clock;

constexpr int kMaxBatchCommands = 512;
constexpr size_t kMaxBatchBytes = size_t{64} << 10;
// How long a command waits for its batch to fill.
constexpr std::chrono::milliseconds kTick(1);
// The timer keeps ticking this long after a command, so that a busy program never has to wake it.
constexpr int kTicksAwake = 20;
// Ticks grow while they find nothing to send, as they do for a program that reads each result. Many
// such programs would otherwise spend more time on ticks than on ops.
constexpr int kQuietTicksPerGrowth = 8;
constexpr int kMostQuietTicks = 15 * kQuietTicksPerGrowth;

// The answer to a ping must not lie unread for long: were the program paused meanwhile, gRPC would
// give the worker up when it resumed.
constexpr std::chrono::milliseconds kIdlePoll(100);

constexpr std::chrono::hours kLongestHeartbeat(24);

// What is kept for resending. Receipts are asked for well ahead, so the worker never runs dry.
constexpr size_t kMaxUnacknowledgedBytes = size_t{16} << 20;
constexpr size_t kBytesPerReceipt = size_t{4} << 20;
// A larger upload waits for its receipt instead. It would wait for the worker to read it anyway.
constexpr size_t kMaxCopiedUploadBytes = size_t{4} << 20;

constexpr uint8_t kCommandTag = LengthDelimitedTag(v1::Request::kCommandsFieldNumber);

// A Request is its commands one after another, so a batch can be serialised as it grows.
void AppendCommand(const v1::Command& command, size_t size, std::string& request) {
  const size_t start = request.size();
  request.resize(start + 1 + CodedOutputStream::VarintSize32(size) + size);
  auto* out = reinterpret_cast<uint8_t*>(request.data() + start);
  *out++ = kCommandTag;
  command.SerializeWithCachedSizesToArray(CodedOutputStream::WriteVarint32ToArray(size, out));
}

// No handle has id 0, but the answer comes after all that went before.
v1::Command Barrier() {
  v1::Command command;
  command.set_inspect(0);
  return command;
}

// While the worker is out of reach. The other commands keep the two ends alike, and their callers
// could not make up for one that is dropped. What a PJRT command does is not known here.
bool MayRefuse(const v1::Command& command, size_t unacknowledged_bytes) {
  return command.has_execute() || command.has_upload() ||
         (command.has_pjrt() && unacknowledged_bytes > kMaxUnacknowledgedBytes);
}

}  // namespace

NativeConnection::NativeConnection(const std::shared_ptr<grpc::Channel>& channel,
                                   ResumableStream::Dialler dial, Address address)
    : address_(std::move(address)), stream_(channel, std::move(dial)) {}

NativeConnection::~NativeConnection() {
  if (transfers_) transfers_->BeginClosing();  // Commands may be waiting behind a transfer.
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  timer_wake_.notify_one();
  if (timer_.joinable()) timer_.join();
  // Closing reads the stream, which no other thread may be doing.
  if ((replies_.has_turns_to_finish() ? Drain() : Flush()).ok())
    transfers_ ? transfers_->Close() : stream_.Close();
  Break(Unavailable("closed")).IgnoreError();
  replies_.Stop();  // Its thread may be reading from the lanes.
  transfers_ = nullptr;
}

Status NativeConnection::Open(v1::Open open, const ResumeTimeouts& timeouts) {
  const std::chrono::seconds keep_alive(open.keep_alive_secs());
  open.set_resume_timeout_ms(absl::ToInt64Milliseconds(timeouts.session));
  const std::chrono::milliseconds heartbeat = std::min<std::chrono::milliseconds>(
      std::chrono::milliseconds(keep_alive) / 4, kLongestHeartbeat);
  open.set_heartbeat_period_ms(heartbeat.count());
  if (open.resume_timeout_ms() > 0) *open.mutable_process() = LocalProcess::DescribeSelf();
  std::unique_ptr<SharedSegment> segment = SharedSegment::SendTo(address_);
  if (segment != nullptr) open.set_segment_token(segment->token());
  v1::Command command;
  *command.mutable_open() = open;
  EAGERD_ASSIGN_OR_RETURN(const v1::Reply reply, Call(command, nullptr));
  if (reply.shares_memory()) stream_.Share(std::move(segment));
  if (!reply.resume_secret().empty()) {
    if (open.resume_timeout_ms() > 0) stream_.AllowResuming(reply, timeouts);
    presence_.emplace(stream_, open, reply);
  }
  timer_ = std::thread([this, keep_alive] { RunTimer(keep_alive); });
  return OkStatus();
}

StatusOr<tf::RemoteTensorHandle> NativeConnection::Locate(uint64_t handle) {
  tf::RemoteTensorHandle remote;
  remote.set_op_id(static_cast<int64_t>(handle));
  return remote;
}

Status NativeConnection::Enqueue(const v1::Command& command) {
  if (stream_.is_overdue() && MayRefuse(command, stream_.unacknowledged_bytes()))
    EAGERD_RETURN_IF_ERROR(CheckInReach());
  const size_t size = command.ByteSizeLong();
  {
    const std::lock_guard lock(mutex_);
    EAGERD_RETURN_IF_ERROR(broken_);
    AppendCommand(command, size, batch_);
    if (std::exchange(ticks_to_stay_awake_, kTicksAwake) == 0) timer_wake_.notify_one();
    if (++batch_commands_ < kMaxBatchCommands && batch_.size() < kMaxBatchBytes) return OkStatus();
  }
  // A callback may release handles, but must leave the waiting to the timer.
  return IsCallbackThread() ? OkStatus() : SendBatch();
}

Status NativeConnection::StartTransfers(const std::shared_ptr<Host>& host) {
  const auto check_host = [&] {
    if (transfers_->host() == host) return OkStatus();
    return FailedPrecondition("the op would run in another context's session at ",
                              address_.ToString(), ", whose host transfers are that context's");
  };
  if (const std::lock_guard lock(mutex_); transfers_) return check_host();
  EAGERD_RETURN_IF_ERROR(CheckInReach());
  const std::lock_guard writing(write_mutex_);
  if (transfers_) return check_host();
  auto transfers = std::make_unique<TransferLink>(
      TransferLink::Owner{stream_, replies_, [this](const Status& cause) { return Break(cause); },
                          [this] { return OutOfReach(); }},
      host, address_);
  const v1::Command start = transfers->StartCommand();
  EAGERD_ASSIGN_OR_RETURN(const Turn turn, AskLocked({&start, 1}));
  {
    const std::lock_guard lock(mutex_);
    transfers_ = std::move(transfers);
  }
  const Status started = transfers_->Start(turn);
  return started.ok() ? started : Break(started);
}

Status NativeConnection::Flush() {
  EAGERD_RETURN_IF_ERROR(CheckInReach());
  EAGERD_RETURN_IF_ERROR(SendBatch());
  return stream_.is_overdue() ? OutOfReach() : OkStatus();
}

Status NativeConnection::SendBatch() {
  const std::lock_guard writing(write_mutex_);
  EAGERD_RETURN_IF_ERROR(WriteBatch({}));
  return LimitUnacknowledged().ok() ? OkStatus() : loss();
}

Status NativeConnection::Drain() {
  const Status answer = Call(Barrier(), nullptr).status();
  return absl::IsUnavailable(answer) ? answer : loss();
}

Status NativeConnection::health() {
  EAGERD_RETURN_IF_ERROR(CheckInReach());
  return loss();
}

Status NativeConnection::loss() {
  const std::lock_guard lock(mutex_);
  return broken_;
}

Status NativeConnection::OutOfReach() {
  return Annotate(stream_.delay(), Cat("cannot reach the worker at ", address_.ToString()));
}

Status NativeConnection::WriteBatch(absl::Span<const v1::Command> last) {
  batch_being_written_.clear();
  {
    const std::lock_guard lock(mutex_);
    EAGERD_RETURN_IF_ERROR(broken_);
    for (const v1::Command& command : last) AppendCommand(command, command.ByteSizeLong(), batch_);
    batch_being_written_.swap(batch_);
    batch_commands_ = 0;
  }
  if (transfers_ && batch_being_written_.empty()) return OkStatus();  // It would only take room.
  const Status sent = transfers_ ? stream_.SendSerialized(batch_being_written_)
                                 : stream_.SendRequest(batch_being_written_);
  if (!sent.ok()) return Break(sent);
  if (batch_being_written_.capacity() > 4 * kMaxBatchBytes)
    std::string().swap(batch_being_written_);
  return OkStatus();
}

Status NativeConnection::WriteChunks(const Tensor& remainder) {
  if (transfers_) {
    const Status sent = stream_.SendChunks(remainder);
    return sent.ok() ? sent : Break(sent);
  }
  const bool is_copied = stream_.is_resumable() && remainder.byte_size() <= kMaxCopiedUploadBytes;
  const uint64_t first_chunk = stream_.messages_sent();
  const Status sent =
      is_copied ? stream_.SendCopiedChunks(remainder) : stream_.SendChunks(remainder);
  if (!sent.ok()) return Break(sent);
  if (is_copied || !stream_.is_resumable()) return LimitUnacknowledged();
  Status received = AskForReceipt();
  while (received.ok() && !receipts_.empty()) received = TakeOldestReceipt();
  if (!received.ok()) stream_.CopyMessagesFrom(first_chunk);
  return received;
}

Status NativeConnection::LimitUnacknowledged() {
  if (transfers_) return OkStatus();
  if (stream_.is_overdue()) return OkStatus();  // Only what cannot be refused comes meanwhile.
  if (stream_.unacknowledged_bytes() >= (receipts_.size() + 1) * kBytesPerReceipt)
    EAGERD_RETURN_IF_ERROR(AskForReceipt());
  while (stream_.unacknowledged_bytes() > kMaxUnacknowledgedBytes) {
    if (receipts_.empty()) EAGERD_RETURN_IF_ERROR(AskForReceipt());
    EAGERD_RETURN_IF_ERROR(TakeOldestReceipt());
  }
  return OkStatus();
}

Status NativeConnection::AskForReceipt() {
  const v1::Command barrier = Barrier();
  EAGERD_RETURN_IF_ERROR(WriteBatch({&barrier, 1}));
  receipts_.push_back(stream_.messages_sent());
  return OkStatus();
}

Status NativeConnection::TakeOldestReceipt() {
  Turn turn = {.number = replies_.NextNumber(), .acknowledged = receipts_.front(), .receipts = 1};
  receipts_.pop_front();
  const absl::Cleanup end_turn = [&] { replies_.End(turn); };
  const Status answer = TakeReply(turn, nullptr, /*tells_missed=*/false).status();
  return turn.is_given_up ? answer : loss();
}

Status NativeConnection::Upload(uint64_t handle, const Tensor& tensor, int device) {
  return UploadToKeep(handle, tensor, device, /*sha256=*/"");
}

Status NativeConnection::UploadToKeep(uint64_t handle, const Tensor& tensor, int device,
                                      std::string_view sha256) {
  v1::Command command;
  v1::Upload& upload = *command.mutable_upload();
  if (!sha256.empty()) upload.set_sha256(std::string(sha256));
  upload.set_handle(handle);
  upload.set_device(device);
  EAGERD_ASSIGN_OR_RETURN(const Tensor remainder,
                          PackTensor(tensor, HeapAllocator(), *upload.mutable_tensor()));
  if (!remainder.valid()) return Enqueue(command);
  EAGERD_RETURN_IF_ERROR(CheckInReach());
  const std::lock_guard writing(write_mutex_);
  EAGERD_RETURN_IF_ERROR(WriteBatch({&command, 1}));
  Status sent = WriteChunks(remainder);
  if (sent.ok()) return sent;
  command.set_release(handle);  // The upload arrives if the session is resumed.
  WriteBatch({&command, 1}).IgnoreError();
  return sent;
}

StatusOr<v1::Reply> NativeConnection::Call(const v1::Command& command, Tensor* tensor) {
  EAGERD_ASSIGN_OR_RETURN(Turn turn, Ask({&command, 1}));
  const absl::Cleanup end_turn = [&] { replies_.End(turn); };
  const bool is_wait = command.has_read() || command.has_sync();
  turn.carries_failures = is_wait || command.has_execute();
  return TakeReply(turn, tensor, /*tells_missed=*/is_wait);
}

StatusOr<Tensors> NativeConnection::ReadAll(absl::Span<const uint64_t> handles) {
  std::vector<v1::Command> reads(handles.size());
  for (size_t i = 0; i < handles.size(); ++i) reads[i].set_read(handles[i]);
  Tensors values;
  values.reserve(handles.size());
  if (handles.empty()) {  // With no reply, nothing would be acknowledged.
    EAGERD_RETURN_IF_ERROR(Flush());
    return values;
  }
  EAGERD_ASSIGN_OR_RETURN(Turn turn, Ask(reads));
  const absl::Cleanup end_turn = [&] { replies_.End(turn); };
  turn.carries_failures = true;
  Status status;
  // Every reply is taken, whatever happens, or the next caller would get it.
  while (values.size() < handles.size() && !turn.is_given_up) {
    Tensor& value = values.emplace_back();
    status.Update(
        CatchExceptions([&] { return TakeReply(turn, &value, /*tells_missed=*/true).status(); }));
  }
  EAGERD_RETURN_IF_ERROR(status);
  return values;
}

StatusOr<ReplyReader::Turn> NativeConnection::Ask(absl::Span<const v1::Command> commands) {
  EAGERD_RETURN_IF_ERROR(CheckInReach());
  const std::lock_guard writing(write_mutex_);
  return AskLocked(commands);
}

StatusOr<ReplyReader::Turn> NativeConnection::AskLocked(absl::Span<const v1::Command> commands) {
  EAGERD_RETURN_IF_ERROR(WriteBatch(commands));
  const Turn turn = {.number = replies_.NextNumber(),
                     .acknowledged = transfers_ ? 0 : stream_.messages_sent(),
                     .receipts = receipts_.size(),
                     .replies = commands.size()};
  receipts_.clear();
  return turn;
}

StatusOr<v1::Reply> NativeConnection::TakeReply(Turn& turn, Tensor* tensor, bool tells_missed) {
  v1::Reply reply;
  StatusOr<Tensor> received(absl::in_place);
  if (const Status health = replies_.Take(turn, reply, received); !health.ok())
    return turn.is_given_up ? OutOfReach() : Break(health);

  Status& missed = replies_.missed_failure();
  if (reply.code() != 0) {
    Status failure(static_cast<absl::StatusCode>(reply.code()), reply.message());
    if (tells_missed && failure == missed) missed = OkStatus();
    return failure;
  }
  if (tells_missed && !missed.ok()) return std::exchange(missed, OkStatus());
  if (tensor != nullptr) {
    EAGERD_ASSIGN_OR_RETURN(*tensor, std::move(received));
    if (!tensor->valid()) return Internal("the worker at ", address_.ToString(), " sent no tensor");
  }
  return reply;
}

Status NativeConnection::Break(const Status& cause) {
  std::call_once(finish_once_, [&] {
    // UNAVAILABLE means that the stream has ended, and gRPC knows why. Otherwise we end it.
    const bool ended = absl::IsUnavailable(cause);
    if (!ended) stream_.Cancel();
    const Status ending = stream_.Finish();
    Status error = cause;
    if (ended && absl::IsCancelled(ending)) {
      error = Aborted("it ended the session, as it does when the keep-alive time runs out");
    } else if (ended && !ending.ok()) {
      error = ending;
    }
    const std::lock_guard lock(mutex_);
    broken_ = Annotate(error, Cat("lost the worker at ", address_.ToString()));
  });
  const std::lock_guard lock(mutex_);
  return broken_;
}

void NativeConnection::RunTimer(std::chrono::seconds keep_alive) {
  const Clock::duration heartbeat =
      keep_alive.count() > 0 ? Clock::duration(keep_alive) / 4 : kLongestHeartbeat;
  Clock::time_point next_heartbeat = Clock::now() + heartbeat;
  int quiet_ticks = 0;
  std::unique_lock lock(mutex_);
  while (!closing_ && broken_.ok()) {
    const bool busy = timer_wake_.wait_for(lock, kIdlePoll,
                                           [this] { return closing_ || ticks_to_stay_awake_ > 0; });
    timer_wake_.wait_for(lock, kTick * (1 + quiet_ticks / kQuietTicksPerGrowth),
                         [this] { return closing_; });
    if (ticks_to_stay_awake_ > 0) --ticks_to_stay_awake_;
    const bool must_send =
        (!batch_.empty() || Clock::now() >= next_heartbeat) && !stream_.is_overdue();
    const bool is_quiet = batch_.empty() && ticks_to_stay_awake_ > 0;
    quiet_ticks = is_quiet ? std::min(quiet_ticks + 1, kMostQuietTicks) : 0;
    lock.unlock();
    if (must_send) {
      SendBatch().IgnoreError();  // The next caller gets it.
      next_heartbeat = Clock::now() + heartbeat;
    } else if (!busy) {
      stream_.Poll();
    }
    lock.lock();
  }
}

}  // namespace eagerd
