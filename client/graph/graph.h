// What a TF_Graph is: nodes, the functions that they call, and what is known of their shapes.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "client/graph/graph_library.h"
#include "client/graph/node.h"
#include "eagerd/tf/graph.pb.h"

namespace eagerd {

class StaticShapes;

// The GraphDef version of the TensorFlow release that the library follows.
inline constexpr int kGraphVersion = 2129;

// Everything in this folder that takes a graph or its nodes needs the caller to hold Lock().
// A session keeps its graph alive through shared_from_this().
class Graph : public std::enable_shared_from_this<Graph> {
 public:
  Graph();
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph();

  [[nodiscard]] std::unique_lock<std::mutex> Lock() const { return std::unique_lock(mutex_); }

  int num_nodes() const { return static_cast<int>(nodes_.size()); }
  Node* node(int id) const { return nodes_[id].get(); }
  // Null if there is no such node.
  Node* Find(std::string_view name) const;
  // From "name:index", or "name" for output 0.
  StatusOr<Output> FindOutput(std::string_view name) const;
  // A name that no node has: `base`, or else the first of "base_1", "base_2" and so on.
  std::string UniqueName(const std::string& base);

  // These fail for what is null, belongs to another graph or is out of range.
  Status Check(const Node* node) const;
  Status Check(Output output) const;
  Status Check(Input input) const;

  // The way in for a definition that states its types and list lengths; node_builder.h infers them.
  // It fills in defaults and checks names and edges, but not shapes. def.input() is ignored. A
  // Merge may leave an input as Output(), for UpdateEdge to close a loop with.
  StatusOr<Node*> AddNode(tf::NodeDef def, std::vector<Output> inputs,
                          absl::Span<Node* const> control_inputs = {});
  // Takes back the nodes from `id` on. For work that has failed within one hold of the lock.
  void RemoveNodesFrom(int id);
  // Says that a node with no schema has this output. Any other node is left as it is.
  Status LearnOutput(Output output);

  Status UpdateEdge(Output source, Input input);
  Status AddControlEdge(Node* source, Node* target);
  void RemoveControlInputs(Node& node);
  // Gives a While one more loop variable. Its attributes must already count it.
  Status AppendLoopInput(Output source, Node* loop);
  // With no value, removes the attribute. Types and list lengths may only add outputs.
  Status SetAttr(Node& node, const std::string& name, std::optional<tf::AttrValue> value);
  Status SetDevice(Node& node, std::string device);
  // Grows whenever an existing node changes, so that what was built from it can be dropped. Adding
  // nodes or functions leaves it as it is.
  int64_t revision() const { return revision_; }

  GraphLibrary& library() { return library_; }
  const GraphLibrary& library() const { return library_; }
  tf::VersionDef& versions() { return versions_; }
  const tf::VersionDef& versions() const { return versions_; }

  // What is certain of an output's shape. static_shapes.h has more.
  PartialShape ShapeOf(Output output);
  StaticShapes& shapes() { return *shapes_; }

 private:
  // A consumer has stated the type of an output of a node with no schema.
  struct LearnedType {
    int consumer_id;
    Output output;
    ValueType before;
  };

  // Settles the node's types from its definition. Those that it already has must stay.
  Status SetTypes(Node& node);
  Status GrowOutputs(Node& node, size_t count);
  Status CheckEdge(Output source, const Node& node, int input) const;
  Status CheckEdges(absl::Span<const Output> sources, const Node& node) const;
  void Connect(Output source, Input input);
  static void Disconnect(Input input);
  void Changed(Node& node);

  mutable std::mutex mutex_;
  std::vector<std::unique_ptr<Node>> nodes_;
  absl::flat_hash_map<std::string_view, Node*> by_name_;
  absl::flat_hash_map<std::string, int> last_suffixes_;  // Of UniqueName, by base.
  std::vector<LearnedType> learned_types_;               // For RemoveNodesFrom to undo.
  GraphLibrary library_;
  tf::VersionDef versions_;
  int64_t revision_ = 0;
  size_t num_outputs_ = 0;  // Of all nodes.
  std::unique_ptr<StaticShapes> shapes_;
};

}  // namespace eagerd
