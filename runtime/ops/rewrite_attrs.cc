#include "runtime/ops/rewrite_attrs.h"

#include "absl/strings/str_split.h"
#include "runtime/ops/nn_format.h"

namespace eagerd {
namespace {

SchemaBuilder AddAttr(SchemaBuilder op, const std::string& name, bool may_pad_explicitly,
                      int rank) {
  using Ints = std::vector<int64_t>;
  const char* const attr = name.c_str();
  if (name == "T") return op.TypeAttr(attr, kFloatTypes);
  if (name == "U") return op.TypeAttr(attr, {DType::kFloat32});
  if (name == "TArgs") return op.TypeListAttr(attr, 1);
  if (name == "Tpaddings" || name == "Tshape") return op.TypeAttr(attr, kIndexTypes, DType::kInt32);
  if (name == "num_args") return op.IntAttr(attr).AtLeast(0);
  if (name == "num_host_args" || name == "num_side_inputs") return op.IntAttr(attr, 0).AtLeast(0);
  if (name == "fused_ops") {
    return op.Attr(attr, {AttrKind::kString, true}).Default(EmptyList(AttrKind::kString));
  }
  if (name == "epsilon") return op.FloatAttr(attr, 0.0001F);
  if (name == "leakyrelu_alpha") return op.FloatAttr(attr, 0.2F);
  if (name == "exponential_avg_factor") return op.FloatAttr(attr, 1);
  if (name == "activation_mode") return op.StringAttr(attr, "Identity").OneOf({"Identity", "Relu"});
  if (name == "ksize" || (name == "strides" && rank == 5))
    return op.IntListAttr(attr).AtLeast(rank);
  if (name == "strides") return op.IntListAttr(attr);
  if (name == "dilations") return op.IntListAttr(attr, Ints(rank, 1));
  if (name == "explicit_paddings" || name == "padding_list") return op.IntListAttr(attr, Ints());
  if (name == "padding") {
    op.StringAttr(attr);
    return may_pad_explicitly ? op.OneOf({"SAME", "VALID", "EXPLICIT"})
                              : op.OneOf({"SAME", "VALID"});
  }
  if (name == "data_format") {
    return rank == 4 ? AddDataFormat(op) : op.StringAttr(attr, "NDHWC").OneOf({"NDHWC", "NCDHW"});
  }
  if (name == "filter_format") return op.StringAttr(attr, "HWIO").OneOf({"HWIO"});
  // The rest are switches.
  return op.BoolAttr(attr, name == "use_cudnn_on_gpu" || name == "is_training");
}

}  // namespace

SchemaBuilder AddRewriteAttrs(SchemaBuilder op, std::string_view names, int rank) {
  for (const absl::string_view name : absl::StrSplit(ToAbsl(names), ' ', absl::SkipEmpty())) {
    AddAttr(op, std::string(name), names.find("explicit_paddings") != std::string_view::npos, rank);
  }
  return op;
}

}  // namespace eagerd
