#include "client/api_def_map.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "wire/text/proto_text.h"

namespace eagerd {
namespace {

template <typename Source, typename Part>
void Describe(const Source& source, Part& part) {
  part.set_name(source.name());
  part.set_rename_to(source.name());
  part.set_description(source.description());
}

tf::ApiDef PlainApiDef(const tf::DocumentedOpList::Op& op) {
  tf::ApiDef def;
  def.set_graph_op_name(op.name());
  def.set_visibility(tf::ApiDef::VISIBLE);
  def.add_endpoint()->set_name(op.name());
  for (const auto& arg : op.input_arg()) {
    Describe(arg, *def.add_in_arg());
    def.add_arg_order(arg.name());
  }
  for (const auto& arg : op.output_arg()) Describe(arg, *def.add_out_arg());
  for (const auto& attr : op.attr()) {
    tf::ApiDef::Attr& part = *def.add_attr();
    Describe(attr, part);
    if (attr.has_default_value()) *part.mutable_default_value() = attr.default_value();
  }
  def.set_summary(op.summary());
  def.set_description(op.description());
  return def;
}

StatusOr<std::string> QuoteHereDocuments(std::string_view text) {
  const std::vector<absl::string_view> lines = absl::StrSplit(ToAbsl(text), '\n');
  std::string quoted;
  for (auto line = lines.begin(); line != lines.end(); ++line) {
    const size_t colon = line->find(':');
    absl::string_view mark = colon == absl::string_view::npos
                                 ? absl::string_view()
                                 : absl::StripAsciiWhitespace(line->substr(colon + 1));
    if (!absl::ConsumePrefix(&mark, "<<")) {
      absl::StrAppend(&quoted, *line, "\n");
      continue;
    }
    const auto end = std::find_if(line + 1, lines.end(), [&](absl::string_view next) {
      return absl::StartsWith(next, mark);
    });
    if (end == lines.end()) return InvalidArgument("no line ends the text after '", *line, "'");
    // Errors keep their line numbers.
    absl::StrAppend(&quoted, line->substr(0, colon), ": \"",
                    absl::CEscape(absl::StrJoin(line + 1, end, "\n")), "\"",
                    std::string(end - line, '\n'), end->substr(mark.size()), "\n");
    line = end;
  }
  return quoted;
}

template <typename Parts>
Status OverrideParts(const Parts& changes, Parts& parts) {
  for (const auto& change : changes) {
    const auto part = std::find_if(parts.begin(), parts.end(),
                                   [&](const auto& each) { return each.name() == change.name(); });
    if (part == parts.end()) {
      return FailedPrecondition("it has no such argument or attribute as '", change.name(), "'");
    }
    if (!change.rename_to().empty()) part->set_rename_to(change.rename_to());
    if (!change.description().empty()) part->set_description(change.description());
    if constexpr (requires { change.default_value(); }) {
      if (change.has_default_value()) *part->mutable_default_value() = change.default_value();
    }
  }
  return OkStatus();
}

Status OverrideFields(const tf::ApiDef& change, tf::ApiDef& def) {
  if (change.visibility() != tf::ApiDef::DEFAULT_VISIBILITY) {
    def.set_visibility(change.visibility());
  }
  if (change.endpoint_size() > 0) *def.mutable_endpoint() = change.endpoint();
  EAGERD_RETURN_IF_ERROR(OverrideParts(change.in_arg(), *def.mutable_in_arg()));
  EAGERD_RETURN_IF_ERROR(OverrideParts(change.out_arg(), *def.mutable_out_arg()));
  EAGERD_RETURN_IF_ERROR(OverrideParts(change.attr(), *def.mutable_attr()));
  if (const auto& order = change.arg_order(); !order.empty()) {
    if (!std::is_permutation(order.begin(), order.end(), def.arg_order().begin(),
                             def.arg_order().end())) {
      return FailedPrecondition("arg_order must name each input once");
    }
    *def.mutable_arg_order() = order;
  }
  if (!change.summary().empty()) def.set_summary(change.summary());
  std::string text = (change.description().empty() ? def : change).description();
  if (!change.description_prefix().empty()) text = Cat(change.description_prefix(), "\n", text);
  if (!change.description_suffix().empty()) text = Cat(text, "\n", change.description_suffix());
  def.set_description(text);
  return OkStatus();
}

void UseNewNamesInProse(tf::ApiDef& def) {
  std::vector<std::pair<std::string, std::string>> names;
  std::vector<std::string*> prose = {def.mutable_summary(), def.mutable_description()};
  const auto collect = [&](auto& parts) {
    for (auto& part : parts) {
      names.emplace_back(Cat("`", part.name(), "`"), Cat("`", part.rename_to(), "`"));
      prose.push_back(part.mutable_description());
    }
  };
  collect(*def.mutable_in_arg());
  collect(*def.mutable_out_arg());
  collect(*def.mutable_attr());
  for (std::string* text : prose) absl::StrReplaceAll(names, text);
}

}  // namespace

ApiDefMap::ApiDefMap(const tf::DocumentedOpList& ops) {
  for (const tf::DocumentedOpList::Op& op : ops.op()) defs_[op.name()] = PlainApiDef(op);
}

Status ApiDefMap::Override(std::string_view text) {
  const std::lock_guard lock(mutex_);
  if (was_read_) return FailedPrecondition("an ApiDefMap cannot be changed once it has been read");
  EAGERD_ASSIGN_OR_RETURN(const std::string quoted, QuoteHereDocuments(text));
  tf::ApiDefs changes;
  EAGERD_RETURN_IF_ERROR(Annotate(ParseTextProto(quoted, changes), "ApiDefs"));
  std::map<std::string, tf::ApiDef> changed;
  for (const tf::ApiDef& change : changes.op()) {
    const auto known = defs_.find(change.graph_op_name());
    if (known == defs_.end()) continue;
    tf::ApiDef& def = changed.insert(*known).first->second;
    EAGERD_RETURN_IF_ERROR(Annotate(OverrideFields(change, def), Cat("op ", known->first)));
  }
  for (auto& [name, def] : changed) defs_[name] = std::move(def);
  return OkStatus();
}

std::optional<tf::ApiDef> ApiDefMap::Find(const std::string& op) {
  const std::lock_guard lock(mutex_);
  was_read_ = true;
  const auto found = defs_.find(op);
  if (found == defs_.end()) return std::nullopt;
  tf::ApiDef def = found->second;
  UseNewNamesInProse(def);
  return def;
}

}  // namespace eagerd
