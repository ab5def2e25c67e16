#include "runtime/files/meta_graph.h"

#include <google/protobuf/stubs/logging.h>

#include "absl/strings/str_join.h"
#include "runtime/files/local_file.h"

namespace eagerd {
namespace {

using checkpoint::DataLoss;

StatusOr<tf::SavedModel> ReadFile(const std::string& path) {
  if (!MayExist(path) && MayExist(path + "txt")) {
    return Unimplemented(path, "txt is in text form: export the model again without as_text");
  }
  EAGERD_ASSIGN_OR_RETURN(const auto file, OpenLocalFile(path));
  if (file->size() > INT32_MAX) return DataLoss(path, " is larger than a message can be");
  std::string bytes(file->size(), '\0');
  EAGERD_RETURN_IF_ERROR(Annotate(file->Read(0, bytes.size(), bytes.data()), path));
  tf::SavedModel model;
  // What is cut short before its first graph still parses.
  if (!model.ParseFromString(bytes) || model.meta_graphs().empty())
    return DataLoss(path, " is truncated or corrupt");
  return model;
}

}  // namespace

StatusOr<std::vector<MetaGraph>> MetaGraph::ReadAll(const std::string& folder) {
  const google::protobuf::LogSilencer quiet;
  const std::string path = folder + "/saved_model.pb";
  EAGERD_ASSIGN_OR_RETURN(tf::SavedModel model, ReadFile(path));
  std::vector<MetaGraph> graphs;
  for (std::string& bytes : *model.mutable_meta_graphs()) {
    MetaGraph& graph = graphs.emplace_back(MetaGraph{.path = path, .bytes = std::move(bytes)});
    if (!graph.def.ParseFromString(graph.bytes))
      return DataLoss(path, " has a corrupt MetaGraphDef");
  }
  return graphs;
}

StatusOr<MetaGraph> MetaGraph::Read(const std::string& folder, const std::set<std::string>& tags) {
  EAGERD_ASSIGN_OR_RETURN(std::vector<MetaGraph> graphs, ReadAll(folder));
  std::vector<std::string> others;
  for (MetaGraph& graph : graphs) {
    const auto& listed = graph.def.meta_info_def().tags();
    if (std::set(listed.begin(), listed.end()) == tags) return std::move(graph);
    others.push_back(Cat("{", absl::StrJoin(listed, ", "), "}"));
  }
  return NotFound(graphs.front().path, " has no graph with the tags {", absl::StrJoin(tags, ", "),
                  "}; it has ", absl::StrJoin(others, " and "));
}

StatusOr<std::vector<tf::AssetFileDef>> MetaGraph::Assets() const {
  std::vector<tf::AssetFileDef> assets(def.asset_file_def().begin(), def.asset_file_def().end());
  const auto collection = def.collection_def().find("saved_model_assets");
  if (!assets.empty() || collection == def.collection_def().end()) return assets;
  for (const auto& packed : collection->second.any_list().value()) {
    if (!assets.emplace_back().ParseFromString(packed.value()))
      return DataLoss("the list of assets is corrupt");
  }
  return assets;
}

StatusOr<std::string> MetaGraph::InitOp() const {
  constexpr char kKey[] = "__saved_model_init_op";
  if (const auto signature = def.signature_def().find(kKey);
      signature != def.signature_def().end()) {
    const auto output = signature->second.outputs().find(kKey);
    if (output != signature->second.outputs().end()) return output->second.name();
    return FailedPrecondition("signature '", kKey, "' names no op");
  }
  for (const char* key : {"saved_model_main_op", "legacy_init_op"}) {
    const auto collection = def.collection_def().find(key);
    if (collection == def.collection_def().end()) continue;
    const auto& names = collection->second.node_list().value();
    if (names.size() == 1) return names[0];
    return FailedPrecondition("collection '", key, "' names ", names.size(), " ops, not one");
  }
  return "";
}

}  // namespace eagerd
