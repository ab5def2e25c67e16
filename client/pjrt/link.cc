#include "client/pjrt/link.h"

#include <random>

#include "client/cluster.h"
#include "client/fork.h"

namespace eagerd::pjrt {
namespace {

constexpr size_t kMaxInlineBytes = size_t{32} << 10;
constexpr size_t kMaxCommandBytes = size_t{1} << 30;

class BorrowedBuffer final : public Buffer {
 public:
  explicit BorrowedBuffer(std::string_view bytes)
      : Buffer(const_cast<char*>(bytes.data()), bytes.size()) {}
};

uint64_t NewToken() {
  std::random_device source;
  return std::uniform_int_distribution<uint64_t>(1, UINT64_MAX)(source);
}

}  // namespace

StatusOr<std::shared_ptr<Link>> Link::Open() {
  EAGERD_RETURN_IF_ERROR(CheckNotForked());
  WatchForForks();
  const Cluster::Options usual;
  EAGERD_ASSIGN_OR_RETURN(const Roster roster,
                          Roster::Open({},
                                       {.client_task = {"localhost", 0},
                                        .keep_alive_secs = usual.keep_alive_secs,
                                        .credentials = usual.credentials,
                                        .for_pjrt = true},
                                       /*target=*/std::nullopt));
  return std::make_shared<Link>(roster.workers().front());
}

Link::Link(std::shared_ptr<RemoteWorker> worker)
    : worker_(std::move(worker)), cancel_token_(NewToken()) {}

StatusOr<pb::Platform> Link::Start() {
  pb::Command command;
  command.mutable_start()->set_cancel_token(cancel_token_);
  StatusOr<pb::Reply> reply = Call(command);
  if (!reply.ok()) return Annotate(reply.status(), Cat("the worker at ", address().ToString()));
  EAGERD_RETURN_IF_ERROR(CheckPlatform(reply->platform()));
  return std::move(*reply->mutable_platform());
}

StatusOr<v1::Command> Link::Wrap(pb::Command& command, std::string_view content,
                                 std::unique_lock<std::mutex>& uploading) {
  EAGERD_RETURN_IF_ERROR(CheckNotForked());
  if (!command.has_poll() && !command.has_release()) ++urgent_commands_;
  if (content.size() > kMaxInlineBytes) {
    EAGERD_ASSIGN_OR_RETURN(Shape shape, Shape::Create({static_cast<int64_t>(content.size())}));
    const Tensor bytes(DType::kUint8, std::move(shape), std::make_shared<BorrowedBuffer>(content));
    uploading = std::unique_lock(upload_mutex_);
    EAGERD_ASSIGN_OR_RETURN(const uint64_t handle, worker_->Upload(bytes, /*device=*/0));
    command.set_upload(handle);
  } else if (!content.empty()) {
    command.set_content(content.data(), content.size());
  }
  if (const size_t size = command.ByteSizeLong(); size > kMaxCommandBytes)
    return InvalidArgument("a command takes ", size, " bytes; the most is ", kMaxCommandBytes);
  v1::Command outer;
  command.SerializeToString(outer.mutable_pjrt());
  return outer;
}

Status Link::Send(pb::Command& command, std::string_view content) {
  std::unique_lock<std::mutex> uploading;
  EAGERD_ASSIGN_OR_RETURN(const v1::Command outer, Wrap(command, content, uploading));
  return worker_->Enqueue(outer);
}

StatusOr<pb::Reply> Link::Call(pb::Command& command, std::string_view content, Tensor* bytes) {
  std::unique_lock<std::mutex> uploading;
  EAGERD_ASSIGN_OR_RETURN(const v1::Command outer, Wrap(command, content, uploading));
  EAGERD_ASSIGN_OR_RETURN(const v1::Reply answer, worker_->Call(outer, bytes));
  pb::Reply reply;
  if (reply.ParseFromString(answer.pjrt())) return reply;
  return Internal("the worker at ", address().ToString(), " sent a malformed reply");
}

void Link::Release(uint64_t id) noexcept {
  // If this fails, the session's end frees it.
  CatchExceptions([&] {
    pb::Command command;
    command.set_release(id);
    return Send(command);
  }).IgnoreError();
}

void Link::Abandon() {
  // A session that is lost for good has nothing left to drop.
  if (!worker_->health().ok() && worker_->resumability().expired()) return;
  RemoteWorker::Cancel(address(), *worker_->credentials(), cancel_token_, worker_->resumability());
  Flush().IgnoreError();  // An idle worker looks at the token with the next request.
}

}  // namespace eagerd::pjrt
