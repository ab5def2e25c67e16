// Reads saved_model.pb.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "eagerd/tf/saved_model.pb.h"
#include "runtime/core/status.h"

namespace eagerd {

struct MetaGraph {
  // The one in `folder` that has exactly these tags. Errors name the file.
  static StatusOr<MetaGraph> Read(const std::string& folder, const std::set<std::string>& tags);

  // Each exporter has a place of its own for these two. Errors do not name the file.
  StatusOr<std::vector<tf::AssetFileDef>> Assets() const;
  // The node to run once the variables are restored; empty if there is none.
  StatusOr<std::string> InitOp() const;

  std::string path;
  std::string bytes;  // With all that `def` has no field for.
  tf::MetaGraphDef def;
};

}  // namespace eagerd
