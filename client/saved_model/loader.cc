#include "client/saved_model/loader.h"

#include <filesystem>
#include <map>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/escaping.h"
#include "client/graph/import.h"
#include "client/session/local_files.h"
#include "runtime/checkpoint/index.h"
#include "runtime/files/meta_graph.h"

namespace eagerd {
namespace {

using Paths = std::map<std::string, std::string>;  // By the tensor that is fed each.

StatusOr<std::string> AbsoluteFolder(const std::string& folder) {
  if (const size_t scheme = folder.find("://"); scheme < folder.find('/')) {
    return Unimplemented("'", folder, "' is a URL: copy the model to a folder of this machine");
  }
  std::error_code error;
  std::string path = std::filesystem::absolute(folder.empty() ? "." : folder, error);
  if (error) return FailedPrecondition(folder, ": ", error.message());
  while (path.size() > 1 && path.ends_with('/')) path.pop_back();
  return path;
}

StatusOr<Paths> AssetPaths(const MetaGraph& meta_graph, const std::string& folder) {
  EAGERD_ASSIGN_OR_RETURN(const std::vector<tf::AssetFileDef> assets, meta_graph.Assets());
  Paths paths;
  for (const tf::AssetFileDef& asset : assets) {
    std::string path = Cat(folder, "/assets/", asset.filename());
    if (!LiesInside(path, folder)) {
      return absl::PermissionDeniedError(Cat("asset '", absl::Utf8SafeCHexEscape(asset.filename()),
                                             "' leads outside the model's folder"));
    }
    paths[asset.tensor_info().name()] = std::move(path);
  }
  return paths;
}

// `target` may be spelt as one of the node's outputs.
Status RunWithPaths(GraphSession& session, const std::string& target, const Paths& paths,
                    const tf::RunOptions& options) {
  StepSpec spec;
  HandleList feeds;
  {
    const Graph& graph = session.graph();
    const auto lock = graph.Lock();
    spec.targets = {graph.Find(TensorName::Parse(target).node)};
    if (spec.targets[0] == nullptr) return NotFound("the graph has no node '", target, "'");
    for (const auto& [tensor, path] : paths) {
      EAGERD_ASSIGN_OR_RETURN(spec.feeds.emplace_back(), graph.FindOutput(tensor));
      EAGERD_ASSIGN_OR_RETURN(Tensor text, Tensor::Allocate(DType::kString, {}));
      text.elements<StringElement>()[0] = StringElement(path);
      feeds.push_back(TensorHandle::OnHost(std::move(text)));
    }
  }
  return session.Run(spec, feeds, options).status();
}

Status Initialize(GraphSession& session, const MetaGraph& meta_graph, const std::string& folder,
                  const tf::RunOptions& options) {
  EAGERD_ASSIGN_OR_RETURN(const Paths assets, AssetPaths(meta_graph, folder));
  EAGERD_ASSIGN_OR_RETURN(const std::string init_op, meta_graph.InitOp());
  const tf::SaverDef& saver = meta_graph.def.saver_def();
  const std::string prefix = folder + "/variables/variables";
  // To TensorFlow too, a model with no index is one with no variables.
  if (meta_graph.def.has_saver_def() && MayExist(prefix + checkpoint::kIndexSuffix)) {
    Paths paths = assets;
    paths[saver.filename_tensor_name()] = prefix;
    EAGERD_RETURN_IF_ERROR(Annotate(RunWithPaths(session, saver.restore_op_name(), paths, options),
                                    "restoring its variables"));
  }
  if (init_op.empty()) return OkStatus();
  return Annotate(RunWithPaths(session, init_op, assets, options), "running its init op");
}

}  // namespace

StatusOr<LoadedModel> LoadSavedModel(const std::string& folder, const std::set<std::string>& tags,
                                     const std::shared_ptr<Graph>& graph,
                                     GraphSessionOptions options,
                                     const tf::RunOptions& run_options) {
  EAGERD_ASSIGN_OR_RETURN(options.model_folder, AbsoluteFolder(folder));
  auto lock = graph->Lock();
  if (graph->num_nodes() > 0) return InvalidArgument("a SavedModel needs an empty graph");
  EAGERD_ASSIGN_OR_RETURN(MetaGraph meta_graph, MetaGraph::Read(options.model_folder, tags));

  absl::Cleanup undo = [&, library = graph->library()]() mutable {
    if (!lock.owns_lock()) lock.lock();
    graph->RemoveNodesFrom(0);
    graph->library() = std::move(library);
  };
  graph->library().DescribeOps(meta_graph.def.meta_info_def().stripped_op_list());
  EAGERD_RETURN_IF_ERROR(
      Annotate(ImportGraph(*graph, std::move(*meta_graph.def.mutable_graph_def())).status(),
               meta_graph.path));
  lock.unlock();

  EAGERD_ASSIGN_OR_RETURN(std::unique_ptr<GraphSession> session,
                          GraphSession::Open(graph, options));
  EAGERD_RETURN_IF_ERROR(Annotate(
      Initialize(*session, meta_graph, options.model_folder, run_options), meta_graph.path));
  std::move(undo).Cancel();
  return LoadedModel{std::move(session), std::move(meta_graph.bytes)};
}

}  // namespace eagerd
