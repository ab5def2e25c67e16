#include "runner/run_command.h"

#include "absl/strings/str_replace.h"
#include "runner/model_description.h"
#include "runner/model_run.h"
#include "runner/npy.h"
#include "runner/tensor_text.h"

namespace eagerd {
namespace {

// The file for each input, by name. Both names and files may hold a '='.
StatusOr<std::map<std::string, std::string>> MatchInputs(const tf::SignatureDef& signature,
                                                         const std::vector<std::string>& given) {
  const auto inputs = Sorted(signature.inputs());
  std::map<std::string, std::string> files;
  for (const std::string& argument : given) {
    std::string name, file = argument;
    for (const auto& [candidate, info] : inputs) {
      if (!argument.starts_with(candidate + "=")) continue;
      name = candidate;
      file = argument.substr(name.size() + 1);
    }
    std::error_code ignored;
    const bool is_only_a_file =
        argument.find('=') == std::string::npos || std::filesystem::exists(argument, ignored);
    if (name.empty() && inputs.size() == 1 && is_only_a_file) name = inputs.begin()->first;
    if (name.empty()) {
      return InvalidArgument("'", argument, "' names no input. Write NAME=FILE; the signature has ",
                             ListKeys(inputs));
    }
    if (!files.emplace(name, file).second) {
      return InvalidArgument("input '", name, "' is given twice");
    }
  }
  return files;
}

Status RequireDense(const char* role, const std::string& name, const tf::TensorInfo& info) {
  if (!info.name().empty()) return OkStatus();
  return Unimplemented(role, " '", name, "' is sparse or ragged, which an .npy file cannot hold");
}

std::string Summary(const Tensor& tensor) {
  return Cat(NameOf(tensor.dtype()), " ", tensor.shape().ToString());
}

// Nothing is converted, since that would hide a wrong file.
StatusOr<Tensor> ReadInput(const std::string& name, const tf::TensorInfo& info,
                           const std::string& file) {
  EAGERD_ASSIGN_OR_RETURN(Tensor tensor, ReadNpy(file));
  if (tensor.dtype() == ValueTypeOf(info) && ShapeOf(info).Matches(tensor.shape())) return tensor;
  return InvalidArgument("input '", name, "' is ", DescribeTensor(info), ", but ", file, " holds ",
                         Summary(tensor));
}

Status AddFeeds(const tf::SignatureDef& signature, const std::vector<std::string>& given,
                ModelRun& run) {
  EAGERD_ASSIGN_OR_RETURN(const auto files, MatchInputs(signature, given));
  for (const auto& [name, info] : Sorted(signature.inputs())) {
    EAGERD_RETURN_IF_ERROR(RequireDense("input", name, *info));
    if (!files.contains(name)) {
      return InvalidArgument("input '", name, "' is missing. Add ", name, "=FILE, with ",
                             DescribeTensor(*info));
    }
    EAGERD_ASSIGN_OR_RETURN(Tensor tensor, ReadInput(name, *info, files.at(name)));
    run.feeds.emplace_back(info->name(), std::move(tensor));
  }
  return OkStatus();
}

// The model chooses the names, so they must not lead out of the folder.
std::string FileNameOf(const std::string& output) {
  return absl::StrReplaceAll(output, {{"%", "%25"}, {"/", "%2F"}, {{"\0", 1}, "%00"}}) + ".npy";
}

Status RunSignature(const RunOptions& options, const tf::MetaGraphDef& graph,
                    const tf::SignatureDef& signature, std::ostream& out) {
  const Tags tags = TagsOf(graph);
  ModelRun run = {options.model_folder, {tags.begin(), tags.end()}, options.target};
  EAGERD_RETURN_IF_ERROR(AddFeeds(signature, options.inputs, run));
  const auto outputs = Sorted(signature.outputs());
  for (const auto& [name, info] : outputs) {
    EAGERD_RETURN_IF_ERROR(RequireDense("output", name, *info));
    run.fetches.push_back(info->name());
  }
  const std::filesystem::path folder = options.output_folder;
  std::error_code error;
  if (!folder.empty()) std::filesystem::create_directories(folder, error);
  if (error) return FailedPrecondition("cannot make ", folder.string(), ": ", error.message());

  EAGERD_ASSIGN_OR_RETURN(const std::vector<Tensor> results, Execute(run));
  auto result = results.begin();
  for (const auto& [name, info] : outputs) {
    const Tensor& tensor = *result++;
    const std::filesystem::path file = folder / FileNameOf(name);
    if (!folder.empty()) EAGERD_RETURN_IF_ERROR(WriteNpy(tensor, file));
    out << name << ": " << Summary(tensor)
        << (folder.empty() ? "\n" + TensorText(tensor) : " in " + file.string()) << '\n';
  }
  return OkStatus();
}

Status Describe(const tf::MetaGraphDef& graph, std::ostream& out) {
  EAGERD_ASSIGN_OR_RETURN(const std::string text, DescribeGraph(graph));
  out << text;
  return OkStatus();
}

}  // namespace

Status RunCommand(const RunOptions& options, std::ostream& out) {
  EAGERD_ASSIGN_OR_RETURN(const MetaGraphs graphs, ReadSavedModel(options.model_folder));
  const bool only_describes = options.inputs.empty() && options.signature.empty();
  if (only_describes && options.tags.empty()) {
    for (const tf::MetaGraphDef& graph : graphs) {
      EAGERD_RETURN_IF_ERROR(Describe(graph, out));
    }
    return OkStatus();
  }
  EAGERD_ASSIGN_OR_RETURN(const tf::MetaGraphDef* graph,
                          ChooseGraph(graphs, {options.tags.begin(), options.tags.end()}));
  if (only_describes) return Describe(*graph, out);
  EAGERD_ASSIGN_OR_RETURN(const tf::SignatureDef* signature,
                          ChooseSignature(*graph, options.signature));
  if (options.inputs.empty() && !signature->inputs().empty()) return Describe(*graph, out);
  return RunSignature(options, *graph, *signature, out);
}

}  // namespace eagerd
