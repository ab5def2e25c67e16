// A tensor's bytes in a data file. Numbers and bools lie as they do in memory.
//
//   Strings:   each length as a varint | checksum so far | each string
//   Variants:  for each: length as a varint | VariantTensorDataProto | checksum so far
//
// Checksums take a length as a fixed-size number, rather than as the file spells it.
#pragma once

#include "eagerd/tf/bundle.pb.h"
#include "runtime/checkpoint/file.h"
#include "runtime/core/tensor_encoding.h"

namespace eagerd::checkpoint {

inline constexpr DTypeSet kSavedTypes = kValueTypes | DTypeSet{DType::kVariant};

// Appends a host tensor, and sets the entry's size and checksum. `to_host` is given the tensors
// that variants hold, and their encoding is charged to `allocator`.
Status WriteContent(const Tensor& tensor, ToHost to_host, Allocator& allocator, OutputFile& file,
                    tf::BundleEntryProto& entry);

// Reads the bytes that the entry points at, and checks them against it.
StatusOr<Tensor> ReadContent(DType dtype, const Shape& shape, const tf::BundleEntryProto& entry,
                             const InputFile& file, ReadBudget& budget);

}  // namespace eagerd::checkpoint
