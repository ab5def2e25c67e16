// What a TF_ApiDefMap is: how bindings should present each op of a list.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "eagerd/tf/api_def.pb.h"
#include "runtime/core/status.h"

namespace eagerd {

// Thread-safe.
class ApiDefMap {
 public:
  explicit ApiDefMap(const tf::DocumentedOpList& ops);

  // `text` is an ApiDefs message, in which a string may also be a here-document: "<<END", its
  // lines, and a line that starts with END. Ops that the list lacks are skipped. Applies all or
  // nothing.
  Status Override(std::string_view text);
  // With its prose calling things by their new names, which is why no override may follow.
  std::optional<tf::ApiDef> Find(const std::string& op);

 private:
  std::mutex mutex_;
  std::map<std::string, tf::ApiDef> defs_;
  bool was_read_ = false;
};

}  // namespace eagerd
