// Reads the tensors of a checkpoint.
#pragma once

#include <vector>

#include "runtime/checkpoint/index.h"
#include "runtime/core/tensor.h"

namespace eagerd::checkpoint {

// Nothing in the files is trusted: damage gives DATA_LOSS, and errors name the file. The source
// and the budget must outlive it.
class Reader {
 public:
  static StatusOr<Reader> Open(FileSource& files, ReadBudget& budget);

  const Index& index() const { return index_; }

  // A host tensor: all of `name`, or a slice, however it was divided when it was saved.
  StatusOr<Tensor> Read(std::string_view name, DType dtype,
                        const std::optional<TensorSlice>& slice = std::nullopt);

 private:
  Reader(FileSource& files, ReadBudget& budget) : files_(files), budget_(budget) {}

  StatusOr<Tensor> ReadSlice(std::string_view name, const tf::BundleEntryProto& entry,
                             const TensorSlice& slice);
  Status InIndex(const Status& status, std::string_view name) const;

  FileSource& files_;
  ReadBudget& budget_;
  std::string index_name_;
  Index index_;
  // The first few, opened at once so that they stay readable if the checkpoint is replaced.
  std::vector<StatusOr<std::shared_ptr<InputFile>>> data_files_;
};

}  // namespace eagerd::checkpoint
