// Learns an elementwise op's formula from its lowering, so that no op is defined twice.
#pragma once

#include "runtime/exec/module.h"

namespace eagerd {

// The one Map that an op comes to.
struct RecordedMap {
  // One of the op's inputs, seen as a dense array of `dims`.
  struct Input {
    int index;
    Dims dims;
  };

  Expression expression;
  std::vector<Input> inputs;
  Shape shape;  // Of the op's only output, which the Map writes whole.
};

// Runs a node's op on a device that has no memory, and only takes notes. Fails if the op rejects
// these shapes, looks at a value, or does anything but one Map or pass its input on.
StatusOr<RecordedMap> RecordMap(Module& module, const Graph::Node& node,
                                absl::Span<const Shape> input_shapes, const CallContext& caller);

}  // namespace eagerd
