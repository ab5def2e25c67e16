// A lookup table's entries as lines of text, such as a vocabulary.
#pragma once

#include "runtime/checkpoint/file.h"
#include "runtime/core/attr.h"

namespace eagerd {

struct TextTable {
  Tensor keys;  // Each once.
  Tensor values;
};

// `format` holds the attributes of an InitializeTableFromTextFileV2 that BoundOp has vetted. Errors
// name the file.
StatusOr<TextTable> ReadTextTable(const checkpoint::InputFile& file, const AttrMap& format,
                                  DType key_dtype, DType value_dtype,
                                  checkpoint::ReadBudget& budget);

}  // namespace eagerd
