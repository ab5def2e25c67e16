// Runs the reference variables of TensorFlow 1 as resource variables.
#pragma once

#include "runtime/exec/graph.h"

namespace eagerd {

// Makes each reference a handle. A node that wants its value reads it once all that node's other
// inputs and control inputs are ready. Call it before AssignFrames.
Status ReplaceReferences(Graph& graph);

}  // namespace eagerd
