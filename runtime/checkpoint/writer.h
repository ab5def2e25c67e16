// Writes one data file of a checkpoint, and builds its index.
#pragma once

#include "runtime/checkpoint/index.h"
#include "runtime/core/tensor_encoding.h"

namespace eagerd::checkpoint {

// After an error, both the file and the index are of no use.
class Writer {
 public:
  explicit Writer(OutputFile& data, Allocator& allocator = HeapAllocator())
      : data_(data), allocator_(allocator) {}

  // `tensor` is in host memory, and has the shape of `slice`, if that is given. `to_host` is given
  // the tensors that variants hold.
  Status Add(const std::string& name, const std::optional<TensorSlice>& slice, const Tensor& tensor,
             ToHost to_host);

  Index Finish() && { return std::move(index_); }

 private:
  OutputFile& data_;
  Allocator& allocator_;
  int64_t size_ = 0;
  Index index_;
};

}  // namespace eagerd::checkpoint
