#include "client/graph/node.h"

namespace eagerd {

std::string Output::ToString() const { return Cat(node->name(), ":", index); }

const tf::AttrValue* Node::FindAttr(const std::string& name) const {
  const auto found = def_.attr().find(name);
  return found == def_.attr().end() ? nullptr : &found->second;
}

void Node::SpellInputs() {
  def_.clear_input();
  for (const Output input : inputs_) {
    if (input.node == nullptr) continue;
    def_.add_input(input.index == 0 ? input.node->name() : input.ToString());
  }
  for (const Node* control : control_inputs_) def_.add_input("^" + control->name());
}

Status AtNode(const Status& status, const tf::NodeDef& def) {
  return status.ok() ? status : Annotate(status, Cat("node '", def.name(), "' (", def.op(), ")"));
}

}  // namespace eagerd
