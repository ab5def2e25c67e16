// Memory through which large arrays pass between the daemon and the plugin's host.
#pragma once

#include <vector>

#include "runtime/core/buffer.h"

namespace eagerd::pjrt {

// A large buffer is a file in memory, which the host maps for one command. A few are kept for
// reuse, since fresh pages cost more than the copy. Unlike other allocators, it is for one thread;
// its buffers may outlive it, and end on any.
class SharedBlocks final : public Allocator {
 public:
  // Up to this, bytes go faster through the socket.
  static constexpr size_t kMaxUnsharedBytes = size_t{256} << 10;

  // `host` gives the small buffers, and counts the large ones while they are in use.
  explicit SharedBlocks(Allocator& host) : host_(host) {}

  StatusOr<std::shared_ptr<Buffer>> Allocate(size_t bytes) override;

  // -1 for a small buffer.
  static int FileOf(const Buffer& buffer);
  // The host has the file. It is closed unless it may be reused, so that a session holds few.
  static void NoteSent(const Buffer& buffer);

 private:
  struct Block;
  class Lease;

  StatusOr<std::shared_ptr<Block>> Obtain(size_t bytes);

  Allocator& host_;
  std::vector<std::shared_ptr<Block>> kept_;
};

}  // namespace eagerd::pjrt
