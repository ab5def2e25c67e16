// Graphs as a whole, and the static shapes of their outputs.
#include <algorithm>

#include "client/c_api/graph_objects.h"
#include "client/c_api/objects.h"
#include "client/graph/constant_evaluation.h"
#include "client/graph/export.h"
#include "client/graph/static_shapes.h"
#include "eagerd/tf/handle_data.pb.h"
#include "runtime/core/tensor_encoding.h"
#include "runtime/ops/op_def.h"

namespace eagerd {
namespace {

StatusOr<PartialShape> ShapeOf(TF_Graph* graph, TF_Output output) {
  EAGERD_REQUIRE_ARGUMENT(graph);
  const auto lock = graph->Lock();
  EAGERD_RETURN_IF_ERROR(graph->Check(Unwrap(output)));
  return graph->ShapeOf(Unwrap(output));
}

int RankOf(const PartialShape& shape) { return shape.dims ? std::ssize(*shape.dims) : -1; }

}  // namespace

extern "C" {

TF_Graph* TF_NewGraph() {
  return GuardPointer<TF_Graph>(nullptr, [] {
    const auto graph = std::make_shared<TF_Graph>();
    graph->callers_share = graph;
    return graph.get();
  });
}

void TF_DeleteGraph(TF_Graph* graph) {
  if (graph != nullptr) std::exchange(graph->callers_share, nullptr).reset();
}

TF_Operation* TF_GraphOperationByName(TF_Graph* graph, const char* oper_name) {
  if (graph == nullptr || oper_name == nullptr) return nullptr;
  const auto lock = graph->Lock();
  return Wrap(graph->Find(oper_name));
}

TF_Operation* TF_GraphNextOperation(TF_Graph* graph, size_t* pos) {
  if (graph == nullptr || pos == nullptr) return nullptr;
  const auto lock = graph->Lock();
  return *pos < graph->num_nodes() ? Wrap(graph->node((*pos)++)) : nullptr;
}

void TF_GraphToGraphDef(TF_Graph* graph, TF_Buffer* output, TF_Status* status) {
  GuardGraph(graph, status, [&] {
    return ExportGraph(*graph, [&](size_t length) { return AllocateInto(output, length); });
  });
}

void TF_GraphGetOpDef(TF_Graph* graph, const char* op_name, TF_Buffer* output, TF_Status* status) {
  GuardGraph(graph, status, [&] {
    EAGERD_REQUIRE_ARGUMENT(op_name);
    if (const Function* function = graph->library().Find(op_name)) {
      return FillBuffer(function->def.signature(), output);
    }
    const OpSchema* schema = graph->library().FindSchema(op_name);
    if (schema == nullptr) return MissingOpError(op_name);
    tf::OpDef def;
    SchemaToOpDef(*schema, def);
    return FillBuffer(def, output);
  });
}

void TF_GraphVersions(TF_Graph* graph, TF_Buffer* output, TF_Status* status) {
  GuardGraph(graph, status, [&] { return FillBuffer(graph->versions(), output); });
}

int TF_GraphGetTensorNumDims(TF_Graph* graph, TF_Output output, TF_Status* status) {
  return Guard(status, -1, [&]() -> StatusOr<int> {
    EAGERD_ASSIGN_OR_RETURN(const PartialShape shape, ShapeOf(graph, output));
    return RankOf(shape);
  });
}

void TF_GraphGetTensorShape(TF_Graph* graph, TF_Output output, int64_t* dims, int num_dims,
                            TF_Status* status) {
  Guard(status, [&]() -> Status {
    EAGERD_ASSIGN_OR_RETURN(const PartialShape shape, ShapeOf(graph, output));
    if (num_dims != RankOf(shape)) {
      return InvalidArgument("num_dims is ", num_dims, ", but the shape is ", shape.ToString());
    }
    if (num_dims <= 0) return OkStatus();
    EAGERD_REQUIRE_ARGUMENT(dims);
    std::ranges::copy(*shape.dims, dims);
    return OkStatus();
  });
}

void TF_GraphSetTensorShape(TF_Graph* graph, TF_Output output, const int64_t* dims, int num_dims,
                            TF_Status* status) {
  GuardGraph(graph, status, [&]() -> Status {
    EAGERD_RETURN_IF_ERROR(graph->Check(Unwrap(output)));
    EAGERD_ASSIGN_OR_RETURN(const PartialShape shape, PartialShapeArgument(dims, num_dims));
    return AtNode(graph->shapes().Declare(Unwrap(output), shape), Unwrap(output.oper)->def());
  });
}

TF_Buffer* TF_GetHandleShapeAndType(TF_Graph* graph, TF_Output output) {
  TF_Buffer* buffer = nullptr;
  GuardGraph(graph, nullptr, [&]() -> Status {
    EAGERD_RETURN_IF_ERROR(graph->Check(Unwrap(output)));
    tf::HandleData data;
    for (const HeldTensor& held : graph->shapes().Of(Unwrap(output)).held) {
      tf::HandleData::Held& proto = *data.add_shape_and_type();
      proto.set_dtype(static_cast<tf::DataType>(held.dtype));
      ShapeToProto(held.shape, *proto.mutable_shape());
      data.set_is_set(true);
    }
    if (!data.is_set()) return OkStatus();
    EAGERD_ASSIGN_OR_RETURN(buffer, NewBuffer(data));
    return OkStatus();
  });
  return buffer;
}

void TF_SetHandleShapeAndType(TF_Graph* graph, TF_Output output, const void* proto, size_t length,
                              TF_Status* status) {
  GuardGraph(graph, status, [&]() -> Status {
    EAGERD_RETURN_IF_ERROR(graph->Check(Unwrap(output)));
    tf::HandleData data;
    EAGERD_RETURN_IF_ERROR(ParseMessage(proto, length, "HandleData", data));
    std::vector<HeldTensor> held;
    for (const tf::HandleData::Held& each : data.shape_and_type()) {
      EAGERD_ASSIGN_OR_RETURN(PartialShape shape, ShapeFromProto(each.shape()));
      held.push_back({static_cast<DType>(each.dtype()), std::move(shape)});
    }
    graph->shapes().DeclareHeld(Unwrap(output), std::move(held));
    return OkStatus();
  });
}

unsigned char TF_TryEvaluateConstant(TF_Graph* graph, TF_Output output, TF_Tensor** result,
                                     TF_Status* status) {
  return Guard(status, false, [&]() -> StatusOr<bool> {
    EAGERD_REQUIRE_ARGUMENT(result);
    *result = nullptr;
    EAGERD_REQUIRE_ARGUMENT(graph);
    EAGERD_ASSIGN_OR_RETURN(const auto value, EvaluateConstant(*graph, Unwrap(output)));
    if (!value) return false;
    EAGERD_ASSIGN_OR_RETURN(*result, ExportTensor(*value));
    return true;
  });
}

}  // extern "C"
}  // namespace eagerd
