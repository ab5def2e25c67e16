// Adds nodes whose types and list lengths follow from their inputs.
#pragma once

#include <string>
#include <vector>

#include "client/graph/graph.h"

namespace eagerd {

// What a TF_OperationDescription is. Only Finish needs the graph's lock.
class NodeBuilder {
 public:
  NodeBuilder(Graph& graph, std::string op, std::string name);

  Graph& graph() const { return graph_; }

  // One call of either for each argument of the op, in order.
  void AddInput(Output input);
  void AddInputList(absl::Span<const Output> inputs);
  void AddControlInput(Node* node) { control_inputs_.push_back(node); }
  void SetDevice(std::string device) { def_.set_device(std::move(device)); }
  void ColocateWith(Node* node) { colocated_.push_back(node); }
  void SetAttr(const std::string& name, tf::AttrValue value);
  // Makes Finish fail with the first error that it is given.
  void Spoil(const Status& status) { status_.Update(status); }

  // Refuses an op that cannot run, and inputs whose known shapes cannot fit.
  StatusOr<Node*> Finish() &&;

 private:
  struct Argument {
    std::vector<Output> values;
    bool is_list;
  };

  Status InferAttrs(const OpSchema& schema);
  Status RecordColocation();

  Graph& graph_;
  tf::NodeDef def_;
  std::vector<Argument> arguments_;
  std::vector<Node*> control_inputs_;
  std::vector<Node*> colocated_;
  Status status_;
};

// The same in one call, with the inputs' lists flattened. The node is named UniqueName(name).
StatusOr<Node*> AddOp(Graph& graph, const std::string& op, const std::string& name,
                      absl::Span<const Output> inputs, const AttrMap& attrs = {},
                      absl::Span<Node* const> control_inputs = {});

}  // namespace eagerd
