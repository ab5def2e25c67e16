#include "client/peer_commands.h"

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"

namespace eagerd {
namespace {

// Whether the address means another place on each machine. A machine's own name may resolve to
// loopback there, and be good elsewhere all the same, so nothing is looked up.
bool IsRelative(const Address& address) {
  return address.is_unix() || address.host == "localhost" || address.host == "::1" ||
         absl::StartsWith(address.host, "127.");
}

Status PassToken(RemoteWorker& first, const std::shared_ptr<RemoteWorker>& second) {
  EAGERD_ASSIGN_OR_RETURN(const Tensor nothing, Tensor::FromInts(DType::kInt32, {0}, {}));
  EAGERD_ASSIGN_OR_RETURN(const uint64_t token, first.Upload(nothing, 0));
  const StatusOr<uint64_t> copy = Transfer({first, 0, token, nothing.dtype()}, second, 0);
  first.Release(token);
  if (copy.ok()) second->Release(*copy);
  return copy.status();
}

}  // namespace

bool ArePeers(RemoteWorker& a, RemoteWorker& b) {
  const uint64_t context_id = a.peers().context_id;
  return context_id != 0 && context_id == b.peers().context_id;
}

bool CanFetch(RemoteWorker& source, RemoteWorker& target) {
  return ArePeers(source, target) &&
         (!IsRelative(source.address()) || IsRelative(target.address()));
}

StatusOr<uint64_t> Transfer(const HandleLocation& source,
                            const std::shared_ptr<RemoteWorker>& target, int device) {
  // An offer that nobody takes stays in memory.
  EAGERD_RETURN_IF_ERROR(target->health());
  EAGERD_RETURN_IF_ERROR(source.worker.health());
  const uint64_t id = target->NewIds();
  const std::string key = absl::StrFormat(
      "%s;%016x;%s;copy_%d;0:0", source.worker.DeviceNameAt(source.device),
      source.worker.info().devices(source.device).incarnation(), target->DeviceNameAt(device), id);
  v1::Command command;
  command.mutable_offer()->set_handle(source.id);
  command.mutable_offer()->set_key(key);
  EAGERD_RETURN_IF_ERROR(source.worker.Enqueue(command));
  // A fetch holds up all that follows it. It waits only for commands that have been sent before it,
  // so no two workers can wait for each other. A stock worker never gives up on a lost sender.
  const bool must_answer = target->is_stock() && !source.worker.is_stock();
  EAGERD_RETURN_IF_ERROR(must_answer ? source.worker.Drain() : source.worker.Flush());
  {
    const std::lock_guard lock(source.worker.peers().mutex);
    source.worker.peers().fetchers.insert(target);
  }
  v1::Fetch& fetch = *command.mutable_fetch();
  fetch.set_handle(id);
  fetch.set_key(key);
  fetch.set_device(device);
  fetch.set_dtype(static_cast<tf::DataType>(source.dtype));
  EAGERD_RETURN_IF_ERROR(target->Enqueue(command));
  return id;
}

StatusOr<uint64_t> Refer(const HandleLocation& source, RemoteWorker& target) {
  v1::Command command;
  v1::Refer& refer = *command.mutable_refer();
  refer.set_handle(target.NewIds());
  EAGERD_ASSIGN_OR_RETURN(
      *refer.mutable_remote(),
      source.worker.Locate(source.id, source.dtype, source.worker.DeviceNameAt(source.device)));
  EAGERD_RETURN_IF_ERROR(target.Enqueue(command));
  return refer.handle();
}

Status Order(RemoteWorker& first, const std::shared_ptr<RemoteWorker>& second) {
  // A stock worker that waits for a tensor holds up its other clients too.
  if (first.is_stock() || second->is_stock() || !CanFetch(first, *second)) return first.Drain();
  return PassToken(first, second);
}

}  // namespace eagerd
