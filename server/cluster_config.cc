#include "server/cluster_config.h"

#include <google/protobuf/stubs/logging.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>
#include <stdexcept>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "server/read_file.h"
#include "wire/text/proto_text.h"

namespace eagerd {
namespace {

using Json = nlohmann::ordered_json;

// Copying or printing a value takes a stack frame for each level.
constexpr int kDeepestJson = 100;

// Takes comments. A key that comes twice is an error, where the parser would keep the later value.
StatusOr<Json> ParseJsonObject(absl::string_view text) {
  struct Object {
    std::string key;  // The latest.
    std::set<std::string> keys;
  };
  std::vector<Object> open_objects;
  Status repetition;
  const auto check_keys = [&](int depth, Json::parse_event_t event, const Json& parsed) {
    if (depth > kDeepestJson)
      throw std::length_error(Cat("the JSON is nested more than ", kDeepestJson, " deep"));
    if (event == Json::parse_event_t::object_start) open_objects.emplace_back();
    if (event == Json::parse_event_t::object_end) open_objects.pop_back();
    if (event != Json::parse_event_t::key) return true;
    Object& object = open_objects.back();
    object.key = parsed.get<std::string>();
    if (repetition.ok() && !object.keys.insert(object.key).second) {
      std::string path;
      for (const Object& outer : open_objects) path += Cat(path.empty() ? "" : ".", outer.key);
      repetition = InvalidArgument("'", path, "' is given twice");
    }
    return true;
  };
  try {
    Json json = Json::parse(text.begin(), text.end(), check_keys, /*allow_exceptions=*/true,
                            /*ignore_comments=*/true);
    EAGERD_RETURN_IF_ERROR(repetition);
    if (json.is_object()) return json;
    return InvalidArgument("expected a JSON object, not ", json.type_name());
  } catch (const std::exception& error) {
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
  for (const auto& [name, camel_name] :
       {std::pair("job_name", "jobName"), {"task_index", "taskIndex"}}) {
    if (json.contains(name) && json.contains(camel_name))
      return InvalidArgument("'", name, "' is given twice, once as '", camel_name, "'");
  }
  // Protobuf would take it for 0, and two workers would then be the same task.
  for (const char* key : {"task_index", "taskIndex"}) {
    if (json.contains(key) && json[key].is_null())
      return InvalidArgument("'", key, "' is null, but must be a number");
  }
  return ParseJsonProto(json.dump(), def);
}

// Every binary ServerDef that names a job has a control character: that field's tag.
bool LooksBinary(const std::string& content) {
  return std::any_of(content.begin(), content.end(),
                     [](char c) { return absl::ascii_iscntrl(c) && !absl::ascii_isspace(c); });
}

// No text ServerDef starts with a brace, or with one of JSON's comments.
bool LooksLikeJson(absl::string_view text) {
  text = absl::StripLeadingAsciiWhitespace(text);
  return absl::StartsWith(text, "{") || absl::StartsWith(text, "/");
}

StatusOr<ClusterSpec> TrimNamesAndCheck(tf::ServerDef def) {
  absl::StripAsciiWhitespace(def.mutable_job_name());
  for (tf::JobDef& job : *def.mutable_cluster()->mutable_job())
    absl::StripAsciiWhitespace(job.mutable_name());
  return ClusterSpec::FromServerDef(def);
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
    if (!job.mutable_tasks()->insert({index, address.get<std::string>()}).second)
      return InvalidArgument("task ", index, " of job '", name, "' is listed twice");
  }
  return OkStatus();
}

}  // namespace

StatusOr<ClusterSpec> ParseServerDef(const std::string& content) {
  if (content.starts_with("\xFF\xFE") || content.starts_with("\xFE\xFF"))
    return InvalidArgument("it is UTF-16 text: save it as UTF-8");
  tf::ServerDef def;
  // The parsers count lines, and end comments, only at a line feed.
  const std::string text = absl::StrReplaceAll(absl::StripPrefix(content, "\xEF\xBB\xBF"),
                                               {{"\r\n", "\n"}, {"\r", "\n"}});
  if (LooksBinary(content)) {
    const google::protobuf::LogSilencer quiet;
    if (!def.ParseFromString(content))
      return InvalidArgument("it is neither a binary ServerDef nor UTF-8 text");
  } else if (LooksLikeJson(text)) {
    EAGERD_RETURN_IF_ERROR(ParseJsonServerDef(text, def));
  } else {
    EAGERD_RETURN_IF_ERROR(ParseTextProto(text, def));
  }
  return TrimNamesAndCheck(std::move(def));
}

StatusOr<ClusterSpec> ReadServerDefFile(const std::string& path) {
  EAGERD_ASSIGN_OR_RETURN(const std::string content, ReadFile("ServerDef", path));
  StatusOr<ClusterSpec> spec = ParseServerDef(content);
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
  return TrimNamesAndCheck(std::move(def));
}

}  // namespace eagerd
