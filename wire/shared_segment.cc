#include "wire/shared_segment.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <chrono>
#include <cstring>
#include <thread>

#include "absl/cleanup/cleanup.h"
#include "wire/traffic.h"

namespace eagerd {
namespace {

// Long enough for a sleeping receiver to wake and empty a slot.
constexpr std::chrono::milliseconds kLongestWait(2);

// The ring to the worker, then the ring to the client. Each is a page for its counter, then slots.
constexpr size_t kCounterBytes = 4096;
constexpr size_t kRingBytes = kCounterBytes + SharedRing::kSlots * SharedRing::kSlotBytes;
constexpr size_t kSegmentBytes = 2 * kRingBytes;

SharedRing RingIn(std::byte* segment, bool is_to_worker) {
  std::byte* const start = segment + (is_to_worker ? 0 : kRingBytes);
  return {start + kCounterBytes, *reinterpret_cast<std::atomic<uint32_t>*>(start)};
}

// A token, with room for one file descriptor.
struct Datagram {
  explicit Datagram(std::string& token) : content{token.data(), token.size()} {}

  iovec content;
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {};
  msghdr header = {.msg_iov = &content,
                   .msg_iovlen = 1,
                   .msg_control = control,
                   .msg_controllen = CMSG_LEN(sizeof(int))};
};

bool SendFile(int file, std::string token, const std::string& path) {
  std::optional<sockaddr_un> name = UnixSocketName(path);
  if (!name) return false;
  Datagram datagram(token);
  datagram.header.msg_name = &*name;
  datagram.header.msg_namelen = sizeof(*name);
  cmsghdr* const rights = CMSG_FIRSTHDR(&datagram.header);
  *rights = {.cmsg_len = CMSG_LEN(sizeof(file)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
  std::memcpy(CMSG_DATA(rights), &file, sizeof(file));

  const int sender = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  if (sender < 0) return false;
  const bool is_sent = sendmsg(sender, &datagram.header, MSG_DONTWAIT | MSG_NOSIGNAL) > 0;
  close(sender);
  return is_sent;
}

// Touching a page raises SIGBUS if it is past the end of its file, or is a huge page that the
// system lacks.
bool IsSafeToMap(int file) {
  const int seals = fcntl(file, F_GET_SEALS);
  struct stat facts = {};
  struct statfs system = {};
  return seals >= 0 && (seals & F_SEAL_SHRINK) != 0 && fstat(file, &facts) == 0 &&
         facts.st_size == kSegmentBytes && fstatfs(file, &system) == 0 &&
         system.f_type == TMPFS_MAGIC;
}

}  // namespace

bool SharedRing::TryPut(const void* from, size_t size) {
  const auto is_full = [&] { return used_ - emptied_.load(std::memory_order_acquire) >= kSlots; };
  if (!is_stalled_ && is_full()) {
    const auto deadline = std::chrono::steady_clock::now() + kLongestWait;
    while (is_full() && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
  }
  is_stalled_ = is_full();
  if (is_stalled_) return false;
  std::memcpy(NextSlot(), from, size);
  shared_memory_traffic.sent += size;
  return true;
}

void SharedRing::Take(void* to, size_t size) {
  const std::byte* const slot = NextSlot();
  if (to != nullptr) std::memcpy(to, slot, size);
  shared_memory_traffic.received += size;
  emptied_.store(used_, std::memory_order_release);
}

std::unique_ptr<SharedSegment> SharedSegment::SendTo(const Address& worker) {
  std::string token(kTokenBytes, '\0');
  if (!worker.is_unix() || getrandom(token.data(), kTokenBytes, 0) != kTokenBytes) return nullptr;
  const int file = memfd_create("eagerd", MFD_CLOEXEC | MFD_ALLOW_SEALING);
  if (file < 0) return nullptr;
  const absl::Cleanup close_file = [file] { close(file); };
  // Past the limit on file sizes, ftruncate would end the program with SIGXFSZ.
  rlimit limit = {};
  if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < kSegmentBytes ||
      ftruncate(file, kSegmentBytes) != 0 ||
      fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) != 0) {
    return nullptr;
  }
  std::unique_ptr<SharedSegment> segment = Map(file, token, /*is_client=*/true);
  if (segment == nullptr || !SendFile(file, token, InboxPath(worker))) return nullptr;
  return segment;
}

std::optional<std::unique_ptr<SharedSegment>> SharedSegment::Receive(int inbox) {
  std::string token(kTokenBytes, '\0');
  Datagram datagram(token);
  const ssize_t size = recvmsg(inbox, &datagram.header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  if (size < 0) return std::nullopt;
  const cmsghdr* const rights = CMSG_FIRSTHDR(&datagram.header);
  int file = -1;
  if (rights == nullptr || rights->cmsg_type != SCM_RIGHTS ||
      rights->cmsg_len != CMSG_LEN(sizeof(file))) {
    return nullptr;
  }
  std::memcpy(&file, CMSG_DATA(rights), sizeof(file));
  const absl::Cleanup close_file = [file] { close(file); };
  if (size != kTokenBytes || !IsSafeToMap(file)) return nullptr;
  return Map(file, std::move(token), /*is_client=*/false);
}

std::unique_ptr<SharedSegment> SharedSegment::Map(int file, std::string token, bool is_client) {
  void* const memory = mmap(nullptr, kSegmentBytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (memory == MAP_FAILED) return nullptr;
  return std::unique_ptr<SharedSegment>(
      new SharedSegment(static_cast<std::byte*>(memory), std::move(token), is_client));
}

SharedSegment::SharedSegment(std::byte* memory, std::string token, bool is_client)
    : memory_(memory),
      token_(std::move(token)),
      outgoing_(RingIn(memory, /*is_to_worker=*/is_client)),
      incoming_(RingIn(memory, /*is_to_worker=*/!is_client)) {}

SharedSegment::~SharedSegment() { munmap(memory_, kSegmentBytes); }

}  // namespace eagerd
