#include "client/graph/node.h"

#include <google/protobuf/stubs/common.h>

namespace eagerd {

std::string Output::ToString() const { return Cat(node->name(), ":", index); }

const tf::AttrValue* Node::FindAttr(const std::string& name) const {
  const auto found = def_.attr().find(name);
  return found == def_.attr().end() ? nullptr : &found->second;
}

void Node::SpellInputs() {
  def_.clear_input();
  for (int index = 0; index < num_inputs(); ++index) {
    def_.add_input();
    SpellInput(index);
  }
  for (const Node* control : control_inputs_) def_.add_input("^" + control->name());
}

void Node::SpellInput(int index) {
  const Output input = inputs_[index];
  if (input.node == nullptr) return;
  def_.set_input(index, input.index == 0 ? input.node->name() : input.ToString());
}

Status RequireUtf8(std::string_view what, const std::string& text) {
  if (google::protobuf::internal::IsStructurallyValidUTF8(text)) return OkStatus();
  return InvalidArgument(what, " is not UTF-8");
}

Status AtNode(const Status& status, const tf::NodeDef& def) {
  return status.ok() ? status : Annotate(status, Cat("node '", def.name(), "' (", def.op(), ")"));
}

}  // namespace eagerd
