// Runs a program.
#pragma once

#include "runtime/exec/program.h"

namespace eagerd {

// The calling thread runs the nodes, in the graph's order where it has the choice. It never waits
// for a _Recv or the host while another node is ready, and hands slow stateless nodes to spare
// threads. Moves from the arguments, which have the graph's types.
StatusOr<Tensors> Execute(const Program& program, const Environment& environment,
                          const CallContext& caller, absl::Span<Tensor> arguments);

}  // namespace eagerd
