// Small changes to a FunctionDef.
#pragma once

#include <string>

#include "absl/container/flat_hash_map.h"
#include "runtime/core/attr_encoding.h"

namespace eagerd {

// "node" of "node:output:index" or "^node"; "argument" of itself.
std::string_view ProducerOf(std::string_view reference);

void SetAttr(tf::NodeDef& node, const std::string& name, const AttrValue& value);
// Nodes stay where they are in memory when others are added.
tf::NodeDef& AddNode(tf::FunctionDef& function, std::string name, std::string op);
// Makes the function run `node`, though no result needs it.
void AddEffect(tf::FunctionDef& function, const std::string& node);
// Returns how the body refers to the new Const's value.
std::string AddConstant(tf::FunctionDef& function, std::string name, const Tensor& value);

// For nodes whose ops have changed: the name that each one's only output, or list, has now.
using RenamedOutputs = absl::flat_hash_map<std::string, const char*>;
void UpdateReferences(const RenamedOutputs& renamed, tf::FunctionDef& function);

// A uint8 vector, which is the same for equal functions.
StatusOr<Tensor> SerializeFunction(const tf::FunctionDef& function);
// Appends a hash to its name, which is then the same in every program, and never clashes.
Status NameByContent(tf::FunctionDef& function);

}  // namespace eagerd
