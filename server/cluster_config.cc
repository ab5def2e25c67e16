#include "server/cluster_config.h"

#include <google/protobuf/stubs/logging.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "wire/text/proto_text.h"

namespace eagerd {
namespace {

using Json = nlohmann::ordered_json;

StatusOr<Json> ParseJsonObject(absl::string_view text) {
  try {
    Json json = Json::parse(text.begin(), text.end());
    if (json.is_object()) return json;
    return InvalidArgument("expected a JSON object, not ", json.type_name());
  } catch (const Json::exception& error) {
    return InvalidArgument(error.what());
  }
}

Status ParseJsonServerDef(absl::string_view text, tf::ServerDef& def) {
  EAGERD_ASSIGN_OR_RETURN(Json json, ParseJsonObject(text));
  // These hold many options of TensorFlow's, and a worker uses none of them.
  for (const char* key : {"default_session_config", "defaultSessionConfig",
                          "cluster_device_filters", "clusterDeviceFilters"}) {
    json.erase(key);
  }
  return ParseJsonProto(json.dump(), def);
}

// Every binary ServerDef that names a job has a control character: that field's tag.
bool LooksBinary(const std::string& content) {
  return std::any_of(content.begin(), content.end(),
                     [](char c) { return absl::ascii_iscntrl(c) && !absl::ascii_isspace(c); });
}

StatusOr<int> ParseTaskIndex(const Json& json) {
  int index = 0;
  const std::string text = json.is_string() ? json.get<std::string>() : json.dump();
  if (!absl::SimpleAtoi(text, &index))
    return InvalidArgument("task index ", json.dump(), " is no integer");
  return index;
}

// A job's tasks are a list of addresses, or an object from indices to addresses.
Status AddJob(const std::string& name, const Json& tasks, tf::JobDef& job) {
  job.set_name(name);
  if (!tasks.is_structured())
    return InvalidArgument("job '", name, "' must be a list of addresses");
  for (const auto& [key, address] : tasks.items()) {
    EAGERD_ASSIGN_OR_RETURN(const int index, ParseTaskIndex(key));
    if (!address.is_string())
      return InvalidArgument("job '", name, "': ", address.dump(), " is no address");
    (*job.mutable_tasks())[index] = address.get<std::string>();
  }
  return OkStatus();
}

}  // namespace

StatusOr<ClusterSpec> ParseServerDef(const std::string& content) {
  tf::ServerDef def;
  const absl::string_view text =
      absl::StripAsciiWhitespace(absl::StripPrefix(content, "\xEF\xBB\xBF"));
  if (LooksBinary(content)) {
    const google::protobuf::LogSilencer quiet;
    if (!def.ParseFromString(content))
      return InvalidArgument("it is neither a binary ServerDef nor UTF-8 text");
  } else if (absl::StartsWith(text, "{")) {
    EAGERD_RETURN_IF_ERROR(ParseJsonServerDef(text, def));
  } else {
    EAGERD_RETURN_IF_ERROR(
        ParseTextProto(std::string(absl::StripPrefix(content, "\xEF\xBB\xBF")), def));
  }
  return ClusterSpec::FromServerDef(def);
}

StatusOr<ClusterSpec> ReadServerDefFile(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (std::error_code ignored; !file || std::filesystem::is_directory(path, ignored)) {
    return NotFound("cannot read ServerDef ", path, ": ", std::strerror(file ? EISDIR : errno));
  }
  std::ostringstream content;
  content << file.rdbuf();
  StatusOr<ClusterSpec> spec = ParseServerDef(content.str());
  if (!spec.ok()) return Annotate(spec.status(), Cat("ServerDef ", path));
  return spec;
}

StatusOr<std::optional<ClusterSpec>> ParseTfConfig(const std::string& text) {
  if (absl::StripAsciiWhitespace(text).empty()) return std::nullopt;
  EAGERD_ASSIGN_OR_RETURN(Json config, ParseJsonObject(text));
  const Json cluster = config["cluster"];
  Json task = config["task"];
  if (cluster.empty()) return std::nullopt;
  if (!cluster.is_object()) return InvalidArgument("\"cluster\" must be an object of jobs");
  if (!task.is_object() || !task["type"].is_string() || task["index"].is_null()) {
    return InvalidArgument(R"("task" must be like {"type": "worker", "index": 0})");
  }

  tf::ServerDef def;
  def.set_job_name(task["type"].get<std::string>());
  EAGERD_ASSIGN_OR_RETURN(const int index, ParseTaskIndex(task["index"]));
  def.set_task_index(index);
  if (config["rpc_layer"].is_string()) def.set_protocol(config["rpc_layer"].get<std::string>());
  for (const auto& [name, tasks] : cluster.items()) {
    EAGERD_RETURN_IF_ERROR(AddJob(name, tasks, *def.mutable_cluster()->add_job()));
  }
  return ClusterSpec::FromServerDef(def);
}

}  // namespace eagerd
