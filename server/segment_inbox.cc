#include "server/segment_inbox.h"

#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

namespace eagerd {
namespace {

// A client that leaves a segment and never opens its session must not make the worker grow.
constexpr size_t kMostUnclaimed = 32;
// Nor may one that keeps sending hold up another's session.
constexpr int kMostDatagramsPerClaim = 1024;

}  // namespace

SegmentInbox::~SegmentInbox() {
  if (socket_ >= 0) close(socket_);
  if (!path_.empty()) unlink(path_.c_str());
}

Status SegmentInbox::Open(const Address& address) {
  const std::string path = SharedSegment::InboxPath(address);
  std::optional<sockaddr_un> name = UnixSocketName(path);
  if (!name) return InvalidArgument(path, " is too long a path");
  // A worker that was killed leaves its socket behind.
  if (std::error_code ignored; std::filesystem::is_socket(path, ignored)) unlink(path.c_str());
  socket_ = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  if (socket_ < 0 || bind(socket_, reinterpret_cast<sockaddr*>(&*name), sizeof(*name)) != 0) {
    return Unavailable("cannot listen on ", path, ": ", std::strerror(errno));
  }
  path_ = path;
  return OkStatus();
}

std::unique_ptr<SharedSegment> SegmentInbox::Claim(const std::string& token) {
  if (path_.empty() || token.empty()) return nullptr;
  const std::lock_guard lock(mutex_);
  const auto found = std::ranges::find(unclaimed_, token, &SharedSegment::token);
  if (found != unclaimed_.end()) {
    std::unique_ptr<SharedSegment> segment = std::move(*found);
    unclaimed_.erase(found);
    return segment;
  }
  for (int i = 0; i < kMostDatagramsPerClaim; ++i) {
    std::optional<std::unique_ptr<SharedSegment>> next = SharedSegment::Receive(socket_);
    if (!next) break;
    if (*next == nullptr) continue;
    if ((*next)->token() == token) return *std::move(next);
    if (unclaimed_.size() == kMostUnclaimed) unclaimed_.pop_front();
    unclaimed_.push_back(*std::move(next));
  }
  return nullptr;
}

}  // namespace eagerd
