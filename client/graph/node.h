// One operation of a graph.
#pragma once

#include <string>
#include <vector>

#include "runtime/core/attr_encoding.h"
#include "runtime/ops/schema.h"

namespace eagerd {

class Graph;
class Node;

// Attributes that any node may have: the shapes that its producer saw, and "loc:@name" for each
// node that it would like to lie with.
inline constexpr char kOutputShapesAttr[] = "_output_shapes";
inline constexpr char kColocationAttr[] = "_class";
inline constexpr char kColocationPrefix[] = "loc:@";

// Inputs and outputs are numbered with their lists flattened.
struct Output {
  Node* node = nullptr;
  int index = 0;

  DType dtype() const;
  std::string ToString() const;  // "name:index"
  bool operator==(const Output&) const = default;
  template <typename State>
  friend State AbslHashValue(State state, const Output& output) {
    return State::combine(std::move(state), output.node, output.index);
  }
};

struct Input {
  Node* node = nullptr;
  int index = 0;

  bool operator==(const Input&) const = default;
};

struct ValueType {
  DType dtype = DType::kInvalid;
  bool is_ref = false;  // A reference variable of `dtype`, which also serves as its value.

  bool operator==(const ValueType&) const = default;
};

// Its graph owns it and makes all changes. Its graph, id, name and op are fixed; reading the rest
// needs the graph's lock.
class Node {
 public:
  Graph& graph() const { return *graph_; }
  // Its place in the order in which the nodes were added.
  int id() const { return id_; }
  const std::string& name() const { return def_.name(); }
  const std::string& op() const { return def_.op(); }
  // With its inputs as a GraphDef spells them, and with every attribute that its op declares.
  const tf::NodeDef& def() const { return def_; }
  // Null if it has no such attribute.
  const tf::AttrValue* FindAttr(const std::string& name) const;

  // Null for an imported op of which nothing is known. Such a node has the outputs that its graph
  // shows it to have, and their types are kInvalid unless a consumer states them.
  const OpSchema* schema() const { return schema_; }

  int num_inputs() const { return static_cast<int>(inputs_.size()); }
  int num_outputs() const { return static_cast<int>(outputs_.size()); }
  const std::vector<Output>& inputs() const { return inputs_; }
  Output input(int index) const { return inputs_[index]; }
  Output output(int index) { return {this, index}; }
  ValueType input_type(int index) const { return input_types_[index]; }
  ValueType output_type(int index) const { return outputs_[index].type; }

  const std::vector<Input>& consumers(int output) const { return outputs_[output].consumers; }
  const std::vector<Node*>& control_inputs() const { return control_inputs_; }
  const std::vector<Node*>& control_outputs() const { return control_outputs_; }

 private:
  friend class Graph;

  struct OutputSlot {
    ValueType type;
    std::vector<Input> consumers;
  };

  // Make def_ agree with all the edges, or with one that has been replaced.
  void SpellInputs();
  void SpellInput(int index);

  Graph* graph_ = nullptr;
  int id_ = 0;
  tf::NodeDef def_;
  const OpSchema* schema_ = nullptr;
  std::vector<Output> inputs_;
  std::vector<ValueType> input_types_;
  std::vector<OutputSlot> outputs_;
  std::vector<Node*> control_inputs_;
  std::vector<Node*> control_outputs_;
};

inline DType Output::dtype() const { return node->output_type(index).dtype; }

// For a program's text that goes into a message, which could not be parsed otherwise.
Status RequireUtf8(std::string_view what, const std::string& text);

// Puts "node 'name' (Op): " before the message of an error.
Status AtNode(const Status& status, const tf::NodeDef& def);

}  // namespace eagerd
