#include "wire/lanes.h"

#include <google/protobuf/io/coded_stream.h>
#include <grpcpp/support/proto_buffer_reader.h>
#include <pthread.h>

#include <array>

#include "wire/resend_log.h"

namespace eagerd {
namespace {

using ::google::protobuf::io::CodedInputStream;
using ::google::protobuf::io::CodedOutputStream;

// These two are part of the protocol.
constexpr uint64_t kWindow = uint64_t{16} << 20;
constexpr uint64_t kCostOfMessage = 512;

// A receipt is due at once after either of these, so that a busy sender never runs dry.
constexpr uint64_t kCostPerReceipt = uint64_t{2} << 20;
constexpr uint64_t kMessagesPerReceipt = 1024;
// And soon after anything but a receipt, since the sender may keep a whole tensor for resending.
constexpr std::chrono::milliseconds kReceiptDelay(20);

// More than full queues under every key make. It bounds what an end that never reads can cost.
constexpr size_t kMaxUnsentParcels = size_t{1} << 19;

constexpr uint32_t TagOf(int field_number) { return field_number << 3 | LengthDelimitedTag(0); }
static_assert(int{v1::Request::kTransferFieldNumber} == int{v1::Response::kTransferFieldNumber});
constexpr uint32_t kTransferTag = TagOf(v1::Request::kTransferFieldNumber);
static_assert(int{v1::Request::kLaneReceiptFieldNumber} ==
              int{v1::Response::kLaneReceiptFieldNumber});
constexpr uint32_t kReceiptTag = TagOf(v1::Request::kLaneReceiptFieldNumber);

uint64_t CostOf(const grpc::ByteBuffer& bytes) { return bytes.Length() + kCostOfMessage; }

// A message whose only field holds `bytes`, which are not copied.
grpc::ByteBuffer Wrap(uint32_t tag, const grpc::ByteBuffer& bytes) {
  std::array<uint8_t, 16> prefix = {};
  const uint8_t* const end = CodedOutputStream::WriteVarint64ToArray(
      bytes.Length(), CodedOutputStream::WriteTagToArray(tag, prefix.data()));
  std::vector<grpc::Slice> slices;
  bytes.Dump(&slices).IgnoreError();
  slices.emplace(slices.begin(), prefix.data(), end - prefix.data());
  return {slices.data(), slices.size()};
}

grpc::ByteBuffer WithoutPrefix(const grpc::ByteBuffer& bytes, size_t prefix) {
  std::vector<grpc::Slice> slices;
  bytes.Dump(&slices).IgnoreError();
  size_t first = 0;
  for (; first < slices.size() && slices[first].size() <= prefix; ++first)
    prefix -= slices[first].size();
  if (first < slices.size()) slices[first] = slices[first].sub(prefix, slices[first].size());
  return {slices.data() + first, slices.size() - first};
}

// Undoes Wrap, and returns the tag. Returns 0 for a message of the command lane.
StatusOr<uint32_t> Unwrap(grpc::ByteBuffer& bytes) {
  if (bytes.Length() == 0) return 0;
  uint32_t tag = 0;
  size_t prefix = 0;
  {
    grpc::ProtoBufferReader reader(&bytes);
    CodedInputStream input(&reader);
    tag = input.ReadTag();
    if (tag != kTransferTag && tag != kReceiptTag) return 0;
    uint64_t size = 0;
    const bool has_size = input.ReadVarint64(&size);
    prefix = input.CurrentPosition();
    if (!has_size || size != bytes.Length() - prefix)
      return absl::DataLossError("a message holds more or less than its transfer or receipt");
  }
  grpc::ByteBuffer inner = WithoutPrefix(bytes, prefix);
  bytes.Swap(&inner);
  return tag;
}

Status StreamEnded() { return Unavailable("the stream has ended"); }

}  // namespace

bool Lanes::Flow::has_room() const { return sent - freed_there < kWindow; }

template <typename Predicate>
bool Lanes::WriterAwaits(std::unique_lock<std::mutex>& lock, Predicate is_ready) {
  while (true) {
    if (Clock::now() >= receipt_due_ && !SendReceipt(lock, /*is_last=*/false)) return false;
    if (!late_commands_.empty() && command_flow_.has_room()) {
      if (!SendLateCommand(lock)) return false;
      continue;
    }
    if (is_ready()) return true;
    if (receipt_due_ == Clock::time_point::max()) {
      writer_wake_.wait(lock);
    } else {
      writer_wake_.wait_until(lock, Clock::time_point(receipt_due_));
    }
  }
}

bool Lanes::SendReceipt(std::unique_lock<std::mutex>& lock, bool is_last) {
  v1::LaneReceipt receipt;
  receipt.set_commands_freed(command_flow_.freed_here);
  receipt.set_transfers_freed(transfer_flow_.freed_here);
  receipt.set_received(carrier_.messages_received());
  receipt.set_is_last(is_last);
  unreported_cost_ = unreported_messages_ = 0;
  receipt_due_ = Clock::time_point::max();
  lock.unlock();
  const bool is_sent =
      WriteToCarrier(Wrap(kReceiptTag, ToByteBuffer(receipt)), /*write_through=*/false);
  lock.lock();
  return is_sent;
}

// It stays in the queue until it has gone, so that no newer one passes it.
bool Lanes::SendLateCommand(std::unique_lock<std::mutex>& lock) {
  const grpc::ByteBuffer& command = late_commands_.front();
  command_flow_.sent += CostOf(command);
  lock.unlock();
  const bool is_sent = WriteToCarrier(command, /*write_through=*/false);
  lock.lock();
  late_commands_.pop_front();
  room_for_commands_.notify_all();
  return is_sent;
}

void Lanes::BeginReading() { pthread_setname_np(pthread_self(), "lane-reader"); }

Status Lanes::RunWriter() {
  pthread_setname_np(pthread_self(), "lane-writer");
  std::unique_lock lock(mutex_);
  const auto has_work = [this] {
    return !outbox_.empty() || (is_stopping_ && (late_commands_.empty() || has_ended_));
  };
  while (WriterAwaits(lock, has_work)) {
    if (outbox_.empty())
      return !sends_last_ || SendReceipt(lock, /*is_last=*/true) ? OkStatus() : StreamEnded();
    Parcel parcel = std::move(outbox_.front());
    outbox_.pop_front();
    lock.unlock();
    EAGERD_RETURN_IF_ERROR(SendParcel(transfers_, std::move(parcel), allocator_));
    lock.lock();
  }
  return StreamEnded();
}

void Lanes::Post(Parcel parcel) {
  {
    const std::lock_guard lock(mutex_);
    if (is_stopping_) return;
    outbox_.push_back(std::move(parcel));
  }
  writer_wake_.notify_one();
}

void Lanes::PostInstead(Parcel parcel) {
  const std::lock_guard lock(mutex_);
  if (is_stopping_) return;
  outbox_.clear();
  outbox_.push_back(std::move(parcel));
  writer_wake_.notify_one();
}

void Lanes::NoteOverdue() {
  const std::lock_guard lock(mutex_);
  command_came_.notify_all();
  room_for_commands_.notify_all();
}

void Lanes::StopWriter(bool sends_last) {
  const std::lock_guard lock(mutex_);
  is_stopping_ = true;
  sends_last_ = sends_last;
  writer_wake_.notify_one();
}

void Lanes::End(bool keeps_commands) {
  const std::lock_guard lock(mutex_);
  has_ended_ = true;
  if (!keeps_commands) backlog_.clear();
  command_came_.notify_all();
  room_for_commands_.notify_all();
  writer_wake_.notify_one();
}

StatusOr<Parcel> Lanes::Receive() {
  StatusOr<Parcel> parcel = ReceiveParcel(transfers_, allocator_);
  EAGERD_RETURN_IF_ERROR(breach_);
  return parcel;
}

StatusOr<bool> Lanes::Sort(grpc::ByteBuffer& bytes) {
  EAGERD_ASSIGN_OR_RETURN(const uint32_t tag, Unwrap(bytes));
  if (tag == kReceiptTag) EAGERD_RETURN_IF_ERROR(TakeReceipt(bytes));
  const std::lock_guard lock(mutex_);
  if (outbox_.size() > kMaxUnsentParcels)
    return ResourceExhausted("over ", kMaxUnsentParcels, " transfers are waiting to be read");
  CountArrival();
  if (tag == kReceiptTag) return false;
  if (tag == kTransferTag) {
    Free(transfer_flow_, bytes);
    return true;
  }
  if (command_flow_.received - command_flow_.freed_here >= kWindow)
    return InvalidArgument("commands have overrun their window of ", kWindow, " bytes");
  command_flow_.received += CostOf(bytes);
  backlog_.emplace_back().Swap(&bytes);
  command_came_.notify_one();
  return false;
}

Status Lanes::TakeReceipt(const grpc::ByteBuffer& bytes) {
  v1::LaneReceipt receipt;
  if (bytes.Length() > 0 && !ParseByteBuffer(bytes, receipt))
    return absl::DataLossError("a message is no valid LaneReceipt");
  carrier_.acknowledge(receipt.received());
  has_received_last_ = receipt.is_last();
  const std::lock_guard lock(mutex_);
  if (receipt.commands_freed() > command_flow_.sent ||
      receipt.transfers_freed() > transfer_flow_.sent) {
    return InvalidArgument("a receipt frees more than was sent");
  }
  command_flow_.freed_there = std::max(command_flow_.freed_there, receipt.commands_freed());
  transfer_flow_.freed_there = std::max(transfer_flow_.freed_there, receipt.transfers_freed());
  room_for_commands_.notify_all();
  writer_wake_.notify_one();
  return OkStatus();
}

void Lanes::CountArrival() {
  if (++unreported_messages_ != kMessagesPerReceipt) return;
  receipt_due_ = {};
  writer_wake_.notify_one();
}

void Lanes::Free(Flow& flow, const grpc::ByteBuffer& bytes) {
  flow.freed_here += CostOf(bytes);
  unreported_cost_ += CostOf(bytes);
  const Clock::time_point due =
      unreported_cost_ >= kCostPerReceipt ? Clock::time_point() : Clock::now() + kReceiptDelay;
  if (due >= receipt_due_) return;
  receipt_due_ = due;
  writer_wake_.notify_one();
}

bool Lanes::WriteToCarrier(const grpc::ByteBuffer& bytes, bool write_through) {
  const std::lock_guard writing(write_mutex_);
  return carrier_.stream.Write(bytes, write_through);
}

bool Lanes::CommandLane::Write(const grpc::ByteBuffer& bytes, bool write_through) {
  const Carrier& carrier = lanes_.carrier_;
  const grpc::ByteBuffer message = carrier.copies_commands ? ResendLog::CopyOf(bytes) : bytes;
  std::unique_lock lock(lanes_.mutex_);
  while (!lanes_.late_commands_.empty() || !lanes_.command_flow_.has_room()) {
    if (lanes_.has_ended_) return false;
    if (carrier.is_overdue()) {
      lanes_.late_commands_.push_back(message);
      return true;
    }
    lanes_.room_for_commands_.wait(lock);
  }
  lanes_.command_flow_.sent += CostOf(message);
  lock.unlock();
  return lanes_.WriteToCarrier(message, write_through);
}

bool Lanes::CommandLane::Read(grpc::ByteBuffer& bytes) {
  std::deque<grpc::ByteBuffer>& backlog = lanes_.backlog_;
  std::unique_lock lock(lanes_.mutex_);
  lanes_.command_came_.wait(
      lock, [&] { return !backlog.empty() || lanes_.has_ended_ || lanes_.carrier_.is_overdue(); });
  if (backlog.empty()) return false;
  bytes.Swap(&backlog.front());
  backlog.pop_front();
  lanes_.Free(lanes_.command_flow_, bytes);
  return true;
}

// A parcel's tensors are never written to, so there is no need to write through.
bool Lanes::TransferLane::Write(const grpc::ByteBuffer& bytes, bool /*write_through*/) {
  {
    Flow& flow = lanes_.transfer_flow_;
    std::unique_lock lock(lanes_.mutex_);
    // An end that has sent its last gives no more receipts, but still reads.
    if (!lanes_.WriterAwaits(lock, [&] { return flow.has_room() || lanes_.has_ended_; }))
      return false;
    flow.sent += CostOf(bytes);
  }
  return lanes_.WriteToCarrier(Wrap(kTransferTag, bytes), /*write_through=*/false);
}

bool Lanes::TransferLane::Read(grpc::ByteBuffer& bytes) {
  while (!lanes_.has_received_last_) {
    if (!lanes_.carrier_.stream.Read(bytes)) {
      if (lanes_.carrier_.await_return()) continue;
      return false;
    }
    const StatusOr<bool> is_transfer = lanes_.Sort(bytes);
    if (!is_transfer.ok()) {
      lanes_.breach_ = is_transfer.status();
      return false;
    }
    if (*is_transfer) return true;
  }
  return false;
}

}  // namespace eagerd
