// Adds the nodes that gradient rules ask for to a graph.
#pragma once

#include <string>

#include "client/graph/gradient_terms.h"
#include "client/graph/graph.h"

namespace eagerd {

// It must outlive its terms, and live within one hold of the graph's lock.
class TermWriter {
 public:
  explicit TermWriter(Graph& graph) : graph_(graph) {}

  // New nodes are named "scope/Op".
  void set_scope(std::string scope) { scope_ = std::move(scope); }
  Term TermOf(Output output) { return {this, output.node, output.index}; }
  // After the first failure, it gives only empty terms.
  Term Add(const char* op, const std::vector<Term>& inputs, const AttrMap& attrs);
  Term Constant(StatusOr<Tensor> value);
  const Status& status() const { return status_; }

 private:
  Graph& graph_;
  std::string scope_;
  absl::flat_hash_map<std::string, Node*> added_;  // By op, inputs and attributes.
  Status status_;
};

inline Output OutputOf(Term term) { return {term.node, term.index}; }

}  // namespace eagerd
