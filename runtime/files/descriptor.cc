#include "runtime/files/descriptor.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>

namespace eagerd {
namespace {

constexpr size_t kChunkBytes = size_t{1} << 20;

}  // namespace

Status SystemError(std::string_view path) {
  const int number = errno;
  const Status status = absl::ErrnoToStatus(number, ToAbsl(path));
  if (number == EFBIG) return ResourceExhausted(status.message());
  // To a client, UNAVAILABLE would say that the worker is lost.
  return absl::IsUnavailable(status) ? FailedPrecondition(status.message()) : status;
}

Descriptor::~Descriptor() {
  if (valid()) close(number_);
}

Status RegularFile::Read(uint64_t offset, size_t count, char* bytes) const {
  for (size_t done = 0; done < count;) {
    const ssize_t size = pread(descriptor_.get(), bytes + done, count - done, offset + done);
    if (size == 0) return checkpoint::DataLoss("it was cut short while it was being read");
    if (size < 0 && errno != EINTR) return SystemError("it cannot be read");
    done += std::max<ssize_t>(size, 0);
  }
  return OkStatus();
}

Status RegularFile::Sync() const {
  return fsync(descriptor_.get()) == 0 ? OkStatus() : SystemError(name_);
}

Status NewFile::Append(std::string_view bytes) {
  if (pending_.size() + bytes.size() > kChunkBytes) {
    EAGERD_RETURN_IF_ERROR(Write(pending_));
    pending_.clear();
    if (bytes.size() > kChunkBytes) return Write(bytes);
  }
  pending_ += bytes;
  return OkStatus();
}

Status NewFile::AppendAllOf(const RegularFile& source) {
  std::string chunk;
  for (uint64_t done = 0; done < source.size(); done += chunk.size()) {
    chunk.resize(std::min<uint64_t>(source.size() - done, kChunkBytes));
    EAGERD_RETURN_IF_ERROR(Annotate(source.Read(done, chunk.size(), chunk.data()), source.name()));
    EAGERD_RETURN_IF_ERROR(Append(chunk));
  }
  return OkStatus();
}

Status NewFile::Finish() {
  EAGERD_RETURN_IF_ERROR(Write(std::exchange(pending_, {})));
  return fsync(descriptor_.get()) == 0 ? OkStatus() : SystemError(name_);
}

Status NewFile::Write(std::string_view bytes) {
  while (!bytes.empty()) {
    EAGERD_RETURN_IF_ERROR(cancellation_.Check());
    const ssize_t size =
        write(descriptor_.get(), bytes.data(), std::min(bytes.size(), kChunkBytes));
    if (size < 0 && errno != EINTR) return SystemError(name_);
    bytes.remove_prefix(std::max<ssize_t>(size, 0));
  }
  return OkStatus();
}

}  // namespace eagerd
