// How nodes of several functions stand for one node of a graph.
#pragma once

namespace eagerd {

// On a stateful random op. Those with the same name and device draw from one sequence, which lasts
// as long as the session. It is in no schema.
inline constexpr char kStateNameAttr[] = "_state_name";

}  // namespace eagerd
