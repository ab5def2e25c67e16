#include "server/pjrt/host_socket.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstring>

namespace eagerd::pjrt {
namespace {

using Size = uint32_t;

constexpr int kCheckPeriodMs = 20;
constexpr size_t kReadBytes = size_t{64} << 10;
// A buffer that a large program has made grow beyond this is given back.
constexpr size_t kMaxKeptBytes = size_t{4} << 20;

struct alignas(cmsghdr) FileSlot {
  std::array<char, CMSG_SPACE(sizeof(int))> bytes = {};
};

bool MustRetry() { return errno == EAGAIN || errno == EINTR; }

Status Broken() { return Unavailable(std::strerror(errno)); }

}  // namespace

HostSocket::HostSocket(int socket, std::function<Status()> check)
    : socket_(socket), check_(std::move(check)) {}

HostSocket::~HostSocket() {
  close(socket_);
  for (const int file : files_) close(file);
}

Status HostSocket::Queue(const google::protobuf::MessageLite& message) {
  const size_t bytes = message.ByteSizeLong();
  if (bytes > INT32_MAX) return ResourceExhausted("a message of ", bytes, " bytes is too large");
  const auto size = static_cast<Size>(bytes);
  const size_t start = outgoing_.size();
  outgoing_.resize(start + sizeof(size) + size);
  std::memcpy(&outgoing_[start], &size, sizeof(size));
  message.SerializeWithCachedSizesToArray(
      reinterpret_cast<uint8_t*>(outgoing_.data() + start + sizeof(size)));
  return OkStatus();
}

Status HostSocket::Flush(int file) {
  for (size_t done = 0; done < outgoing_.size();) {
    iovec bytes = {&outgoing_[done], outgoing_.size() - done};
    msghdr message = {.msg_iov = &bytes, .msg_iovlen = 1};
    FileSlot slot;
    if (file >= 0 && done == 0) {
      message.msg_control = &slot;
      message.msg_controllen = sizeof(slot);
      cmsghdr* header = CMSG_FIRSTHDR(&message);
      header->cmsg_len = CMSG_LEN(sizeof(file));
      header->cmsg_level = SOL_SOCKET;
      header->cmsg_type = SCM_RIGHTS;
      std::memcpy(CMSG_DATA(header), &file, sizeof(file));
    }
    const ssize_t sent = sendmsg(socket_, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent >= 0) {
      done += sent;
    } else {
      EAGERD_RETURN_IF_ERROR(MustRetry() ? Await(POLLOUT) : Broken());
    }
  }
  outgoing_.clear();
  if (outgoing_.capacity() > kMaxKeptBytes) outgoing_.shrink_to_fit();
  return OkStatus();
}

Status HostSocket::Receive(google::protobuf::MessageLite& message) {
  Size size = 0;
  EAGERD_RETURN_IF_ERROR(Fill(sizeof(size)));
  std::memcpy(&size, &incoming_[begin_], sizeof(size));
  begin_ += sizeof(size);
  if (size > INT32_MAX) return absl::DataLossError("a message is too large");
  EAGERD_RETURN_IF_ERROR(Fill(size));
  if (!message.ParseFromArray(incoming_.data() + begin_, static_cast<int>(size)))
    return absl::DataLossError("a message is malformed");
  begin_ += size;
  if (incoming_.size() > kMaxKeptBytes) {
    incoming_ = incoming_.substr(begin_, end_ - begin_);
    incoming_.shrink_to_fit();
    end_ -= std::exchange(begin_, 0);
  }
  return OkStatus();
}

int HostSocket::TakeFile() {
  if (files_.empty()) return -1;
  const int file = files_.front();
  files_.pop_front();
  return file;
}

Status HostSocket::Await(short events) {
  pollfd wanted = {socket_, events};
  while (poll(&wanted, 1, check_ ? kCheckPeriodMs : -1) <= 0) {
    if (check_) EAGERD_RETURN_IF_ERROR(check_());
  }
  return OkStatus();
}

Status HostSocket::Fill(size_t size) {
  if (end_ - begin_ >= size) return OkStatus();
  std::memmove(incoming_.data(), incoming_.data() + begin_, end_ - begin_);
  end_ -= std::exchange(begin_, 0);
  incoming_.resize(std::max({incoming_.size(), size, kReadBytes}));
  while (end_ < size) {
    EAGERD_RETURN_IF_ERROR(Await(POLLIN));
    iovec room = {&incoming_[end_], incoming_.size() - end_};
    FileSlot slot;
    msghdr message = {
        .msg_iov = &room, .msg_iovlen = 1, .msg_control = &slot, .msg_controllen = sizeof(slot)};
    const ssize_t received = recvmsg(socket_, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (received == 0) return Unavailable("the stream has ended");
    if (received < 0 && MustRetry()) continue;
    if (received < 0) return Broken();
    end_ += received;
    const cmsghdr* header = CMSG_FIRSTHDR(&message);
    if (header != nullptr && header->cmsg_type == SCM_RIGHTS)
      std::memcpy(&files_.emplace_back(), CMSG_DATA(header), sizeof(int));
  }
  return OkStatus();
}

}  // namespace eagerd::pjrt
