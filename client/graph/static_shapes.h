// What is known of each output of a graph, worked out when it is first asked for.
#pragma once

#include "absl/container/flat_hash_map.h"
#include "absl/container/node_hash_map.h"
#include "client/graph/node.h"
#include "client/graph/static_value.h"

namespace eagerd {

class StaticShapes {
 public:
  // Valid until the graph or these shapes next change. Nothing is known after a node at fault.
  const StaticValue& Of(Output output);
  // Whether the node's attributes are allowed and its inputs' shapes can fit.
  Status Check(const Node& node);

  // What the program says of an output. It lasts through changes to the graph, but outputs that
  // have already been worked out from this one do not learn of it.
  Status Declare(Output output, const PartialShape& shape);
  void DeclareHeld(Output output, std::vector<HeldTensor> held);

  // For a node that has changed: drops what is known of it and of all that follows from it.
  void Forget(const Node& node);
  // For a node that is about to be deleted.
  void Remove(const Node& node);

 private:
  struct Entry {
    StaticValues outputs;  // Empty while its inputs are being worked out.
    Status verdict;
  };

  Entry& EntryOf(const Node& node);
  void Infer(const Node& node);

  absl::node_hash_map<const Node*, Entry> entries_;
  absl::flat_hash_map<const Node*, StaticValues> declared_;
};

}  // namespace eagerd
