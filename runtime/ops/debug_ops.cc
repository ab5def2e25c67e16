// Assertions, and printing.
#include <utility>

#include "absl/strings/str_split.h"
#include "runtime/ops/element_text.h"
#include "runtime/ops/inference.h"
#include "runtime/ops/registry.h"

namespace eagerd {
namespace {

Status RequireSummarizeInRange(const InferenceContext& context) {
  const auto shown = context.attr<int64_t>("summarize");
  return std::in_range<int32_t>(shown) ? OkStatus()
                                       : InvalidArgument("summarize is no int32: ", shown);
}

Status AssertShape(InferenceContext& context) {
  constexpr size_t kLongestMessage = 2000;  // A status must fit in a gRPC trailer.
  EAGERD_RETURN_IF_ERROR(RequireSummarizeInRange(context));
  EAGERD_RETURN_IF_ERROR(context.RequireRank(0, 0));
  const Tensor* condition = context.value(0);
  if (condition == nullptr || condition->IntAt(0) != 0) return OkStatus();
  const auto shown = context.attr<int64_t>("summarize");
  std::string message = "assertion failed:";
  for (int i = 1; i < context.num_inputs() && message.size() < kLongestMessage; ++i) {
    const Tensor* data = context.value(i);
    if (data == nullptr) return OkStatus();
    message += " [";
    int64_t next = 0;
    for (; next < data->num_elements() && next != shown && message.size() < kLongestMessage;
         ++next) {
      message += Cat(next > 0 ? " " : "", ElementText(*data, next).substr(0, kLongestMessage));
    }
    message += next < data->num_elements() ? "...]" : "]";
  }
  return InvalidArgument(message);
}

Status CheckNumericsShape(InferenceContext& context) {
  context.DeferToKernel();
  return UnchangedShape(context);
}

Status FormatShape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(RequireSummarizeInRange(context));
  const std::vector<absl::string_view> parts = absl::StrSplit(
      context.attr<std::string>("template"), context.attr<std::string>("placeholder"));
  if (parts.size() - 1 != context.num_inputs()) {
    return InvalidArgument("the template has ", parts.size() - 1, " placeholders, but there are ",
                           context.num_inputs(), " inputs");
  }
  return context.SetOutputDims(0, {});
}

Status PrintShape(InferenceContext& context) { return context.RequireRank(0, 0); }

}  // namespace

void RegisterDebugOps(OpRegistry& ops) {
  ops.Add("Assert")
      .Input("condition", DType::kBool)
      .Input("data", "T")
      .TypeListAttr("T", 1)
      .IntAttr("summarize", 3)
      .Stateful()
      .Infer(AssertShape);
  ops.Add("CheckNumerics")
      .Input("tensor", "T")
      .Output("output", "T")
      .TypeAttr("T", kFloatTypes)
      .StringAttr("message")
      .Stateful()
      .Infer(CheckNumericsShape);
  ops.Add("StringFormat")
      .HostInput("inputs", "T")
      .Output("output", DType::kString)
      .TypeListAttr("T", 0)
      .StringAttr("template", "%s")
      .StringAttr("placeholder", "%s")
      .IntAttr("summarize", 3)
      .Infer(FormatShape);
  // Unlike TensorFlow's, it cannot name a file.
  ops.Add("PrintV2")
      .Input("input", DType::kString)
      .StringAttr("output_stream", "stderr")
      .OneOf({"stdout", "stderr", "log(info)", "log(warning)", "log(error)"})
      .StringAttr("end", "\n")
      .Stateful()
      .Infer(PrintShape);
}

}  // namespace eagerd
