#include "client/remote_worker.h"

#include <google/protobuf/stubs/logging.h>

#include <algorithm>

#include "absl/time/clock.h"
#include "client/fork.h"
#include "client/native_connection.h"
#include "client/reach.h"
#include "client/stock/stock_connection.h"
#include "runtime/core/attr_encoding.h"
#include "runtime/core/version.h"
#include "wire/channel.h"

namespace eagerd {
namespace {

constexpr uint32_t kFirstPjrtVersion = 4;

void SetTask(const TaskId& id, v1::Task& task) {
  task.set_job(id.job);
  task.set_index(id.index);
}

// A stock worker has one context for each id, so a second session would take the first one's place.
Status CheckNoSessionOn(uint64_t incarnation, const Workers& siblings) {
  for (const std::shared_ptr<RemoteWorker>& sibling : siblings) {
    if (sibling->info().devices(0).incarnation() != incarnation || !sibling->Drain().ok()) continue;
    return InvalidArgument("it already serves this context as ", sibling->task().Name().ToString(),
                           " at ", sibling->address().ToString(),
                           ", and a stock worker cannot have a second name or address");
  }
  return OkStatus();
}

StatusOr<std::shared_ptr<RemoteWorker>> ConnectToStock(const Address& address,
                                                       const RemoteWorker::Options& options,
                                                       const Workers& siblings,
                                                       absl::Duration patience) {
  const auto admit = [&](uint64_t incarnation) { return CheckNoSessionOn(incarnation, siblings); };
  v1::WorkerInfo info;
  EAGERD_ASSIGN_OR_RETURN(std::unique_ptr<Connection> connection,
                          stock::Connect(address, options, patience, admit, info));
  return std::make_shared<RemoteWorker>(std::move(connection), std::move(info), address, options);
}

}  // namespace

Status CheckDeliverable(const v1::Command& command) {
  constexpr size_t kMaxBytes = size_t{1} << 30;
  if (const size_t size = command.ByteSizeLong(); size > kMaxBytes) {
    return InvalidArgument("its definition takes ", size, " bytes; the most is ", kMaxBytes);
  }
  const google::protobuf::LogSilencer quiet;
  v1::Request request;
  *request.add_commands() = command;
  if (request.ParseFromString(request.SerializeAsString())) return OkStatus();
  return InvalidArgument("a name in it is not UTF-8, or its attributes are nested too deeply");
}

StatusOr<std::shared_ptr<RemoteWorker>> RemoteWorker::Connect(const Address& address,
                                                              const Options& options,
                                                              const Workers& siblings) {
  EAGERD_ASSIGN_OR_RETURN(const absl::Duration patience,
                          options.patience ? *options.patience : ConnectTimeout());
  const auto dial = [address, options] {
    return OpenChannel(address, /*pings=*/!options.is_private, options.credentials);
  };
  const std::shared_ptr<grpc::Channel> channel = dial();
  StatusOr<v1::WorkerInfo> described = DescribeWorker(*channel, address, patience);
  if (absl::IsUnimplemented(described.status()) && options.for_pjrt)
    return Unimplemented("PJRT needs eagerd, but ", address.ToString(), " is another server");
  if (absl::IsUnimplemented(described.status()))
    return ConnectToStock(address, options, siblings, patience);
  EAGERD_ASSIGN_OR_RETURN(v1::WorkerInfo info, std::move(described));
  EAGERD_ASSIGN_OR_RETURN(const ResumeTimeouts timeouts,
                          ResumeTimeouts::FromEnvironment(absl::Seconds(options.keep_alive_secs)));
  auto connection = std::make_unique<NativeConnection>(channel, dial, address);
  v1::Open open;
  open.set_protocol_version(options.protocol_version);
  SetTask(options.task, *open.mutable_task());
  SetTask(options.client_task, *open.mutable_client_task());
  open.set_keep_alive_secs(options.keep_alive_secs);
  open.set_for_pjrt(options.for_pjrt);
  open.set_client_cpus(options.client_cpus);
  open.set_allow_soft_placement(options.allow_soft_placement);
  // Nothing stands between a program and its private worker that could cut them off.
  const Status opened =
      connection->Open(std::move(open), options.is_private ? ResumeTimeouts() : timeouts);
  if (absl::IsFailedPrecondition(opened) && options.for_pjrt &&
      options.protocol_version <= kFirstPjrtVersion) {
    return Annotate(
        opened, Cat("eagerd ", info.version(), " at ", address.ToString(), " is too old for PJRT"));
  }
  if (absl::IsFailedPrecondition(opened) && options.protocol_version > 1) {
    Options older = options;
    --older.protocol_version;
    return Connect(address, older, siblings);
  }
  if (absl::IsFailedPrecondition(opened)) {
    return Annotate(
        opened, Cat("libeagerd " EAGERD_VERSION " speaks protocol versions 1 to ", kProtocolVersion,
                    ", and eagerd ", info.version(), " has refused them all"));
  }
  // A refusal does not say whose it is, as a lost connection does.
  if (!opened.ok() && connection->health().ok())
    return Annotate(opened, Cat("cannot open a session at ", address.ToString()));
  EAGERD_RETURN_IF_ERROR(opened);
  return std::make_shared<RemoteWorker>(std::move(connection), std::move(info), address, options);
}

RemoteWorker::RemoteWorker(std::unique_ptr<Connection> connection, v1::WorkerInfo info,
                           Address address, const Options& options)
    : credentials_(std::make_shared<Credentials>(options.credentials)),
      connection_(std::move(connection)),
      info_(std::move(info)),
      address_(std::move(address)),
      task_(options.task),
      can_join_(options.protocol_version >= 2),
      has_host_transfers_(options.protocol_version >= 4),
      keeps_uploads_(options.protocol_version >= 3 && !is_stock() && !options.is_private),
      next_id_(options.next_id) {
  for (int device = 0; device < info_.devices_size(); ++device) {
    for (const tf::KernelDef& kernel : info_.devices(device).kernels().kernel()) {
      kernels_[{device, kernel.op()}] = &kernel;
    }
  }
}

RemoteWorker::~RemoteWorker() {
  if (IsForkedChild()) {
    std::ignore = connection_.release();  // Closing it would end the parent's session.
    return;
  }
  for (const std::weak_ptr<RemoteWorker>& known : peers_.fetchers) {
    if (const std::shared_ptr<RemoteWorker> fetcher = known.lock())
      CatchExceptions([&] { return fetcher->Drain(); }).IgnoreError();
  }
}

Connection& RemoteWorker::connection() const {
  return IsCutOff() ? SeveredConnection() : *connection_;
}

std::string RemoteWorker::DeviceNameAt(int index) const {
  DeviceName name = task_.Name();
  name.type = info_.devices(index).type();
  name.index = info_.devices(index).index();
  return name.ToString();
}

bool RemoteWorker::is_stock() const { return connection().is_stock(); }

bool RemoteWorker::CheckAlive() const {
  // The session's own channel may be waiting to dial again.
  return Answers(*OpenChannel(address_, /*pings=*/true, *credentials_),
                 ConnectTimeout().value_or(kDefaultConnectTimeout));
}

std::weak_ptr<Resumability> RemoteWorker::resumability() const {
  return connection().resumability();
}

void RemoteWorker::Cancel(const Address& address, const Credentials& credentials, uint64_t token,
                          const std::weak_ptr<Resumability>& resumability) {
  v1::CancelRequest request;
  request.set_token(token);
  tf::Empty response;
  if (const std::shared_ptr<Resumability> session = resumability.lock())
    session->RememberCancelled(token);
  const absl::Time deadline =
      absl::Now() + ResumeTimeouts::FromEnvironment({}).value_or(ResumeTimeouts()).call;
  while (true) {
    const Status status =
        CallUnary(*OpenChannel(address, /*pings=*/true, credentials), kCancelMethod, request,
                  response, ConnectTimeout().value_or(kDefaultConnectTimeout));
    const bool is_out_of_reach = absl::IsUnavailable(status) || absl::IsDeadlineExceeded(status);
    // If the worker is lost, its ops fail with that.
    if (!is_out_of_reach || absl::Now() >= deadline) return;
    if (const auto session = resumability.lock(); !session || session->is_overdue()) return;
    absl::SleepFor(absl::Milliseconds(100));
  }
}

StatusOr<tf::RemoteTensorHandle> RemoteWorker::Locate(uint64_t handle, DType dtype,
                                                      const std::string& device) {
  EAGERD_ASSIGN_OR_RETURN(tf::RemoteTensorHandle remote, connection().Locate(handle));
  remote.set_device(device);
  remote.set_op_device(device);
  remote.set_dtype(static_cast<tf::DataType>(dtype));
  return remote;
}

bool RemoteWorker::HasKernel(int device, const BoundOp& op) const {
  if (op.is_call()) return true;
  const auto found = kernels_.find(std::pair(device, op.name()));
  if (found == kernels_.end()) return false;
  const auto& constraints = found->second->constraint();
  return std::all_of(constraints.begin(), constraints.end(), [&](const auto& constraint) {
    const auto* dtype = std::get_if<DType>(op.attrs().Find(constraint.name()));
    const auto& allowed = constraint.allowed_values().list().type();
    return dtype == nullptr ||
           std::count(allowed.begin(), allowed.end(), static_cast<int>(*dtype)) > 0;
  });
}

Status RemoteWorker::Enqueue(const v1::Command& command) { return connection().Enqueue(command); }

Status RemoteWorker::EnqueueFaulty(const v1::Command& command, const Status& fault) {
  return connection().EnqueueFaulty(command, fault);
}

StatusOr<v1::Reply> RemoteWorker::Call(const v1::Command& command, Tensor* tensor) {
  StatusOr<v1::Reply> reply = connection().Call(command, tensor);
  NoteOutcome(reply.status());
  return reply;
}

void RemoteWorker::NoteOutcome(const Status& status) {
  if (absl::IsResourceExhausted(status) || absl::IsUnavailable(status)) ++upload_epoch_;
}

Status RemoteWorker::Flush() { return connection().Flush(); }

Status RemoteWorker::StartTransfers(const std::shared_ptr<Host>& host) {
  if (has_host_transfers_ && !is_stock()) return connection().StartTransfers(host);
  return Unimplemented("host transfers need eagerd with protocol version 4, but the worker at ",
                       address_.ToString(), " is ",
                       is_stock() ? "a stock TensorFlow server"
                                  : Cat("eagerd ", info_.version(), ", which is older"));
}

Status RemoteWorker::health() const { return connection().health(); }

StatusOr<uint64_t> RemoteWorker::DefineOp(const BoundOp& op, int device,
                                          const std::string& device_name) {
  v1::Command command;
  v1::DefineOp& define = *command.mutable_define_op();
  define.set_id(NewIds());
  define.set_name(op.name());
  EncodeAttrs(op.attrs(), *define.mutable_attrs());
  for (const Operand& input : op.inputs())
    define.add_input_types(static_cast<tf::DataType>(input.dtype));
  define.set_device(device);
  define.set_device_name(device_name);
  EAGERD_RETURN_IF_ERROR(Annotate(CheckDeliverable(command), op.name()));
  EAGERD_RETURN_IF_ERROR(Enqueue(command));
  return define.id();
}

StatusOr<uint64_t> RemoteWorker::Upload(const Tensor& tensor, int device) {
  const uint64_t handle = NewIds();
  EAGERD_RETURN_IF_ERROR(connection().Upload(handle, tensor, device));
  return handle;
}

StatusOr<uint64_t> RemoteWorker::UploadToKeep(const Tensor& tensor, int device,
                                              std::string_view sha256) {
  const uint64_t handle = NewIds();
  EAGERD_RETURN_IF_ERROR(connection().UploadToKeep(handle, tensor, device, sha256));
  return handle;
}

StatusOr<uint64_t> RemoteWorker::Copy(uint64_t handle, int device) {
  v1::Command command;
  v1::Copy& copy = *command.mutable_copy();
  copy.set_source(handle);
  copy.set_handle(NewIds());
  copy.set_device(device);
  EAGERD_RETURN_IF_ERROR(Enqueue(command));
  return copy.handle();
}

void RemoteWorker::EnqueueIfPossible(const v1::Command& command) noexcept {
  try {
    if (!IsForkedChild()) connection_->Enqueue(command).IgnoreError();
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the session's end frees it.
  }
}

void RemoteWorker::ForgetOp(uint64_t op) noexcept {
  v1::Command command;
  command.set_forget_op(op);
  EnqueueIfPossible(command);
}

void RemoteWorker::Release(uint64_t handle) noexcept {
  v1::Command command;
  command.set_release(handle);
  EnqueueIfPossible(command);
}

StatusOr<v1::TensorInfo> RemoteWorker::Inspect(uint64_t handle) {
  v1::Command command;
  command.set_inspect(handle);
  EAGERD_ASSIGN_OR_RETURN(const v1::Reply reply, Call(command));
  if (reply.infos_size() != 1) return Internal("the worker did not describe a handle");
  return reply.infos(0);
}

StatusOr<Tensor> RemoteWorker::Read(uint64_t handle) {
  v1::Command command;
  command.set_read(handle);
  Tensor tensor;
  EAGERD_RETURN_IF_ERROR(Call(command, &tensor).status());
  return tensor;
}

StatusOr<Tensors> RemoteWorker::ReadAll(absl::Span<const uint64_t> handles) {
  StatusOr<Tensors> values = connection().ReadAll(handles);
  NoteOutcome(values.status());
  return values;
}

Status RemoteWorker::Synchronize() {
  v1::Command command;
  command.mutable_sync();
  return Call(command).status();
}

Status RemoteWorker::Drain() { return connection().Drain(); }

}  // namespace eagerd
