// What a SavedModel says of itself, read without loading it.
#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "eagerd/tf/saved_model.pb.h"
#include "runtime/core/dtype.h"
#include "runtime/core/shape.h"

namespace eagerd {

using MetaGraphs = std::vector<tf::MetaGraphDef>;
using Tags = std::set<std::string>;

StatusOr<MetaGraphs> ReadSavedModel(const std::filesystem::path& folder);

Tags TagsOf(const tf::MetaGraphDef& graph);
// With no tags, the one that is tagged "serve", or else the only one.
StatusOr<const tf::MetaGraphDef*> ChooseGraph(const MetaGraphs& graphs, const Tags& tags);

// By name, less those that only tell a loader what to run.
std::map<std::string, const tf::SignatureDef*> SignaturesOf(const tf::MetaGraphDef& graph);
// With no name, "serving_default", or else the only one.
StatusOr<const tf::SignatureDef*> ChooseSignature(const tf::MetaGraphDef& graph,
                                                  const std::string& name);

// Its tags, its signatures, and the ops in it or in its functions that the library lacks.
StatusOr<std::string> DescribeGraph(const tf::MetaGraphDef& graph);
// For a reference variable, the type of its value.
DType ValueTypeOf(const tf::TensorInfo& info);
PartialShape ShapeOf(const tf::TensorInfo& info);
// "float32 [-1,3]"
std::string DescribeTensor(const tf::TensorInfo& info);

// Protobuf's maps have no order.
template <typename Value>
std::map<std::string, const Value*> Sorted(const google::protobuf::Map<std::string, Value>& map) {
  std::map<std::string, const Value*> sorted;
  for (const auto& [key, value] : map) sorted[key] = &value;
  return sorted;
}

// "'a', 'b'", or "none".
template <typename Map>
std::string ListKeys(const Map& map) {
  std::string text;
  for (const auto& [key, value] : map) text += Cat(text.empty() ? "'" : ", '", key, "'");
  return text.empty() ? "none" : text;
}

}  // namespace eagerd
