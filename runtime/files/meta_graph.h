// Reads saved_model.pb.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "eagerd/tf/saved_model.pb.h"
#include "runtime/core/status.h"

namespace eagerd {

struct MetaGraph {
  // Those of the SavedModel in `folder`: at least one. The errors of these two name the file.
  static StatusOr<std::vector<MetaGraph>> ReadAll(const std::string& folder);
  // The one that has exactly these tags.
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
