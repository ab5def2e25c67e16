#include "runner/model_description.h"

#include "absl/strings/str_join.h"
#include "runtime/core/tensor_encoding.h"
#include "runtime/files/meta_graph.h"
#include "tensorflow/c/c_api.h"

namespace eagerd {
namespace {

using Nodes = google::protobuf::RepeatedPtrField<tf::NodeDef>;

StatusOr<std::set<std::string>> KnownOps() {
  const std::unique_ptr<TF_Buffer, void (*)(TF_Buffer*)> buffer(TF_GetAllOpList(), TF_DeleteBuffer);
  tf::OpList list;
  if (buffer == nullptr || !list.ParseFromArray(buffer->data, static_cast<int>(buffer->length))) {
    return Internal("the library does not list its ops");
  }
  std::set<std::string> names;
  for (const tf::OpDef& op : list.op()) names.insert(op.name());
  return names;
}

StatusOr<std::string> DescribeMissingOps(const tf::GraphDef& graph) {
  EAGERD_ASSIGN_OR_RETURN(std::set<std::string> known, KnownOps());
  for (const tf::FunctionDef& function : graph.library().function()) {
    known.insert(function.signature().name());
  }
  std::map<std::string, std::vector<std::string>> uses;
  const auto scan = [&](const Nodes& nodes, const std::string& place) {
    for (const tf::NodeDef& node : nodes) {
      if (!known.contains(node.op())) uses[node.op()].push_back(Cat("'", node.name(), "'", place));
    }
  };
  scan(graph.node(), "");
  for (const tf::FunctionDef& function : graph.library().function()) {
    scan(function.node_def(), Cat(" of function '", function.signature().name(), "'"));
  }
  std::string text = uses.empty() ? "missing ops: none\n" : "missing ops:\n";
  for (const auto& [op, nodes] : uses) {
    text += Cat("  ", op, ": node ", nodes.front(),
                nodes.size() > 1 ? Cat(", and ", nodes.size() - 1, " more") : "", "\n");
  }
  return text;
}

std::string DescribeTensors(const char* role,
                            const google::protobuf::Map<std::string, tf::TensorInfo>& tensors) {
  std::string text;
  for (const auto& [name, info] : Sorted(tensors)) {
    text += Cat("  ", role, " ", name, ": ", DescribeTensor(*info),
                info->name().empty() ? "" : Cat(" (", info->name(), ")"), "\n");
  }
  return text;
}

}  // namespace

StatusOr<MetaGraphs> ReadSavedModel(const std::filesystem::path& folder) {
  EAGERD_ASSIGN_OR_RETURN(std::vector<MetaGraph> whole, MetaGraph::ReadAll(folder));
  MetaGraphs graphs;
  for (MetaGraph& graph : whole) graphs.push_back(std::move(graph.def));
  return graphs;
}

Tags TagsOf(const tf::MetaGraphDef& graph) {
  return {graph.meta_info_def().tags().begin(), graph.meta_info_def().tags().end()};
}

StatusOr<const tf::MetaGraphDef*> ChooseGraph(const MetaGraphs& graphs, const Tags& tags) {
  if (tags.empty() && graphs.size() == 1) return graphs.data();
  const Tags wanted = tags.empty() ? Tags{"serve"} : tags;
  std::vector<std::string> choices;
  for (const tf::MetaGraphDef& graph : graphs) {
    if (TagsOf(graph) == wanted) return &graph;
    choices.push_back(absl::StrJoin(TagsOf(graph), ","));
  }
  return NotFound("the model has no graph with the tags '", absl::StrJoin(wanted, ","),
                  "'. Give --tags one of '", absl::StrJoin(choices, "', '"), "'");
}

std::map<std::string, const tf::SignatureDef*> SignaturesOf(const tf::MetaGraphDef& graph) {
  auto signatures = Sorted(graph.signature_def());
  signatures.erase("__saved_model_init_op");
  signatures.erase("__saved_model_train_op");
  return signatures;
}

StatusOr<const tf::SignatureDef*> ChooseSignature(const tf::MetaGraphDef& graph,
                                                  const std::string& name) {
  const auto signatures = SignaturesOf(graph);
  if (name.empty() && signatures.size() == 1) return signatures.begin()->second;
  const std::string wanted = name.empty() ? "serving_default" : name;
  if (signatures.contains(wanted)) return signatures.at(wanted);
  return NotFound("the model has no signature '", wanted, "'. For --signature, it has ",
                  ListKeys(signatures));
}

StatusOr<std::string> DescribeGraph(const tf::MetaGraphDef& graph) {
  std::string text = Cat("tags: ", absl::StrJoin(TagsOf(graph), ","), "\n");
  for (const auto& [name, signature] : SignaturesOf(graph)) {
    text += Cat("signature ", name, "\n", DescribeTensors("input", signature->inputs()),
                DescribeTensors("output", signature->outputs()));
  }
  EAGERD_ASSIGN_OR_RETURN(const std::string missing, DescribeMissingOps(graph.graph_def()));
  return text + missing;
}

DType ValueTypeOf(const tf::TensorInfo& info) {
  constexpr int kReferenceOffset = 100;
  return static_cast<DType>(info.dtype() % kReferenceOffset);
}

PartialShape ShapeOf(const tf::TensorInfo& info) {
  if (!info.has_tensor_shape()) return {};
  return ShapeFromProto(info.tensor_shape()).value_or(PartialShape());
}

std::string DescribeTensor(const tf::TensorInfo& info) {
  if (info.name().empty()) return "sparse or ragged";
  return Cat(NameOf(ValueTypeOf(info)), " ", ShapeOf(info).ToString());
}

}  // namespace eagerd
