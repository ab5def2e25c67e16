// Changing the operations that a graph already has.
#include "client/c_api/graph_objects.h"
#include "client/graph/static_value.h"

namespace eagerd {
namespace {

template <typename Change>
void ChangeNode(TF_Graph* graph, TF_Operation* oper, TF_Status* status, Change change) noexcept {
  GuardGraph(graph, status, [&]() -> Status {
    EAGERD_RETURN_IF_ERROR(graph->Check(Unwrap(oper)));
    return change(*Unwrap(oper));
  });
}

}  // namespace

extern "C" {

void TF_UpdateEdge(TF_Graph* graph, TF_Output source, TF_Input input, TF_Status* status) {
  ChangeNode(graph, input.oper, status, [&](Node& node) -> Status {
    EAGERD_RETURN_IF_ERROR(graph->Check(Unwrap(source)));
    EAGERD_RETURN_IF_ERROR(graph->Check(Unwrap(input)));
    StaticValue old = StaticValue::OfShape(graph->ShapeOf(node.input(input.index)));
    EAGERD_RETURN_IF_ERROR(
        AtNode(old.Refine(StaticValue::OfShape(graph->ShapeOf(Unwrap(source)))), node.def()));
    return graph->UpdateEdge(Unwrap(source), Unwrap(input));
  });
}

void TF_AddOperationControlInput(TF_Graph* graph, TF_Operation* oper, TF_Operation* input) {
  GuardGraph(graph, nullptr, [&] { return graph->AddControlEdge(Unwrap(input), Unwrap(oper)); });
}

void TF_RemoveAllControlInputs(TF_Graph* graph, TF_Operation* oper) {
  ChangeNode(graph, oper, nullptr, [&](Node& node) {
    graph->RemoveControlInputs(node);
    return OkStatus();
  });
}

void TF_SetRequestedDevice(TF_Graph* graph, TF_Operation* oper, const char* device) {
  ChangeNode(graph, oper, nullptr, [&](Node& node) {
    EAGERD_REQUIRE_ARGUMENT(device);
    return graph->SetDevice(node, device);
  });
}

void TF_SetAttr(TF_Graph* graph, TF_Operation* oper, const char* attr_name, TF_Buffer* value,
                TF_Status* status) {
  ChangeNode(graph, oper, status, [&](Node& node) -> Status {
    EAGERD_REQUIRE_ARGUMENT(attr_name);
    EAGERD_REQUIRE_ARGUMENT(value);
    tf::AttrValue attr;
    EAGERD_RETURN_IF_ERROR(ParseMessage(value->data, value->length, "AttrValue", attr));
    return graph->SetAttr(node, attr_name, std::move(attr));
  });
}

void TF_ClearAttr(TF_Graph* graph, TF_Operation* oper, const char* attr_name, TF_Status* status) {
  ChangeNode(graph, oper, status, [&](Node& node) {
    EAGERD_REQUIRE_ARGUMENT(attr_name);
    return graph->SetAttr(node, attr_name, std::nullopt);
  });
}

void TF_AddWhileInputHack(TF_Graph* graph, TF_Output source, TF_Operation* loop,
                          TF_Status* status) {
  GuardGraph(graph, status, [&] { return graph->AppendLoopInput(Unwrap(source), Unwrap(loop)); });
}

}  // extern "C"
}  // namespace eagerd
