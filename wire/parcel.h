// A message of host transfers, with its tensors.
#pragma once

#include "eagerd/v1/host_transfer.pb.h"
#include "wire/message_stream.h"

namespace eagerd {

struct Parcel {
  v1::Transfer message;                       // Only its `kind` counts.
  StatusOr<Tensors> content{absl::in_place};  // In host memory.
};

// These two fail only if the stream does. If a tensor cannot be encoded, or there is no memory for
// it, the parcel arrives with that error for its content.
Status SendParcel(MessageStream& stream, Parcel parcel, Allocator& allocator);
StatusOr<Parcel> ReceiveParcel(MessageStream& stream, Allocator& allocator);

}  // namespace eagerd
