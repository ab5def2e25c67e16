// Tensors in both protocols' encodings, and attributes. Encoding what was decoded is stable.
#include "inputs.pb.h"
#include "runtime/core/attr_encoding.h"
#include "runtime/core/canonical_bytes.h"
#include "runtime/core/tensor_encoding.h"
#include "tests/parsers/bounded_memory.h"
#include "tests/parsers/sample_tensors.h"
#include "wire/message_stream.h"

namespace eagerd::parsers {
namespace {

StatusOr<EncodedTensor> Recode(const EncodedTensor& input, Allocator& allocator) {
  EncodedTensor output;
  if (input.has_attr()) {
    EAGERD_ASSIGN_OR_RETURN(const AttrValue value, AttrDecoder{allocator}.Decode(input.attr()));
    // Its strings may share their bytes, and so take any room as a message.
    if (allocator.Allocate(kMemoryLimit - (64 << 10)).ok())
      EncodeAttr(value, *output.mutable_attr());
  } else if (input.has_packed()) {
    EAGERD_ASSIGN_OR_RETURN(const Tensor tensor, UnpackTensor(input.packed(), allocator));
    EAGERD_RETURN_IF_ERROR(PackTensor(tensor, allocator, *output.mutable_packed()).status());
  } else if (input.has_proto()) {
    EAGERD_ASSIGN_OR_RETURN(const Tensor tensor, TensorFromProto(input.proto(), allocator));
    MemoryCharge charge(allocator);
    EAGERD_RETURN_IF_ERROR(EncodeTensor(tensor, AlreadyOnHost, charge, *output.mutable_proto()));
  }
  return output;
}

Status RunTensor(const EncodedTensor& input) {
  return WithBoundedMemory([&](Allocator& allocator) -> Status {
    EAGERD_ASSIGN_OR_RETURN(const EncodedTensor first, Recode(input, allocator));
    const StatusOr<EncodedTensor> second = Recode(first, allocator);
    if (absl::IsResourceExhausted(second.status())) return second.status();
    Require(second.ok() && CanonicalBytes(*second) == CanonicalBytes(first),
            "an encoded tensor reads back");
    return OkStatus();
  });
}

Inputs TensorSeeds() {
  Inputs seeds;
  for (const Tensor& tensor : SampleTensors()) {
    EncodedTensor seed;
    TensorToProto(tensor, *seed.mutable_proto());
    seeds.push_back(seed.SerializeAsString());
    if (PackTensor(tensor, HeapAllocator(), *seed.mutable_packed()).ok())
      seeds.push_back(seed.SerializeAsString());
  }
  return seeds;
}

const Registration kTensor("tensor",
                           {Parsed<EncodedTensor, RunTensor>, "EncodedTensor", TensorSeeds});

}  // namespace
}  // namespace eagerd::parsers
