#include "wire/parcel.h"

namespace eagerd {
namespace {

static_assert(int{v1::Transfer::kChunkFieldNumber} == int{v1::Request::kChunkFieldNumber});
static_assert(int{v1::Transfer::kSharedChunkFieldNumber} ==
              int{v1::Request::kSharedChunkFieldNumber});

// No op has more inputs or outputs.
constexpr size_t kMaxTensors = size_t{1} << 17;

}  // namespace

Status SendParcel(MessageStream& stream, Parcel parcel, Allocator& allocator) {
  Status error = parcel.content.status();
  for (size_t i = 0; error.ok() && i < parcel.content->size(); ++i) {
    v1::Tensor header;
    const StatusOr<Tensor> remainder =
        CatchExceptions([&] { return PackTensor((*parcel.content)[i], allocator, header); });
    error = remainder.status();
    if (!error.ok()) break;
    const bool is_last = i + 1 == parcel.content->size();
    v1::Transfer leading;
    v1::Transfer& message = is_last ? parcel.message : leading;
    *message.mutable_tensor() = std::move(header);
    EAGERD_RETURN_IF_ERROR(stream.Send(message));
    EAGERD_RETURN_IF_ERROR(stream.SendChunks(*remainder));
    if (is_last) return OkStatus();
  }
  parcel.message.set_code(error.raw_code());
  parcel.message.set_message(std::string(error.message()));
  return stream.Send(parcel.message);
}

StatusOr<Parcel> ReceiveParcel(MessageStream& stream, Allocator& allocator) {
  Parcel parcel;
  v1::Transfer& message = parcel.message;
  for (size_t count = 0; message.kind_case() == v1::Transfer::KIND_NOT_SET; ++count) {
    EAGERD_RETURN_IF_ERROR(stream.Receive(message));
    if (!message.has_tensor()) {
      if (message.kind_case() != v1::Transfer::KIND_NOT_SET) break;
      return InvalidArgument("a transfer is empty, or newer than protocol version ",
                             kProtocolVersion);
    }
    if (count == kMaxTensors) return InvalidArgument("a transfer has over ", count, " tensors");
    StatusOr<Tensor> tensor;
    EAGERD_RETURN_IF_ERROR(stream.ReceiveTensor(message.tensor(), allocator, tensor));
    if (!parcel.content.ok()) continue;
    if (tensor.ok()) {
      parcel.content->push_back(*std::move(tensor));
    } else {
      parcel.content = tensor.status();
    }
  }
  message.clear_tensor();
  if (message.code() != 0)
    parcel.content = Status(static_cast<absl::StatusCode>(message.code()), message.message());
  return parcel;
}

}  // namespace eagerd
