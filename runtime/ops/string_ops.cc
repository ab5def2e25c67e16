// Ops that make, test, split and parse strings.
#include <limits>

#include "runtime/core/tensor_group.h"
#include "runtime/ops/element_text.h"
#include "runtime/ops/inference.h"
#include "runtime/ops/registry.h"

namespace eagerd {
namespace {

constexpr DType kString = DType::kString;

Status JoinShape(InferenceContext& context) {
  int model = -1;  // The first input that is no scalar.
  for (int i = 0; i < context.num_inputs(); ++i) {
    if (context.shape(i).rank() == 0) continue;
    if (model < 0) model = i;
    EAGERD_RETURN_IF_ERROR(context.RequireSameShape(model, i));
  }
  context.SetOutput(0, model < 0 ? Shape() : context.shape(model));
  return OkStatus();
}

Status FilenameShape(InferenceContext& context) {
  for (int i = 0; i < context.num_inputs(); ++i) EAGERD_RETURN_IF_ERROR(context.RequireRank(i, 0));
  return UnchangedShape(context);
}

// For an op whose kernel parses text, and so alone can tell whether that is well formed.
Status ParsedShape(InferenceContext& context) {
  context.DeferToKernel();
  return UnchangedShape(context);
}

Status AsStringShape(InferenceContext& context) {
  constexpr int64_t kLongestField = 1'000'000;
  for (const char* name : {"width", "precision"}) {
    const auto length = context.attr<int64_t>(name);
    if (length > kLongestField || length < std::numeric_limits<int32_t>::min()) {
      return InvalidArgument(name, " must be an int32 of at most ", kLongestField, ", but is ",
                             length);
    }
  }
  const auto& fill = context.attr<std::string>("fill");
  if (fill.size() > 1 || fill.find_first_not_of(" +-0#") != std::string::npos) {
    return InvalidArgument("fill must be empty, a space, or one of + - 0 #, but is ", Quoted(fill));
  }
  const bool scientific = context.attr<bool>("scientific");
  const bool shortest = context.attr<bool>("shortest");
  if (scientific && shortest) return InvalidArgument("scientific and shortest exclude each other");
  const bool has_precision =
      (kFloatTypes | kComplexTypes | DTypeSet{kString}).contains(context.dtype(0));
  if (!has_precision && (scientific || shortest || context.attr<int64_t>("precision") >= 0)) {
    return InvalidArgument("precision, scientific and shortest do not apply to ",
                           NameOf(context.dtype(0)));
  }
  return UnchangedShape(context);
}

Status DecodeRawShape(InferenceContext& context) {
  Dims dims = context.shape(0).dims();
  dims.push_back(0);
  if (context.shape(0).num_elements() == 0) return context.SetOutputDims(0, dims);
  const Tensor* input = context.value(0);
  if (input == nullptr) return OkStatus();
  const auto strings = input->elements<const StringElement>();
  const size_t length = strings[0].view().size();
  for (size_t i = 1; i < strings.size(); ++i) {
    if (strings[i].view().size() != length) {
      return InvalidArgument("the strings must have one length, but element 0 has ", length,
                             " bytes and element ", i, " has ", strings[i].view().size());
    }
  }
  const DType dtype = context.output_dtype(0);
  if (length % SizeOf(dtype) != 0) {
    return InvalidArgument("the strings have ", length, " bytes, which is no multiple of ",
                           SizeOf(dtype), ", the size of ", NameOf(dtype));
  }
  dims.back() = length / SizeOf(dtype);
  return context.SetOutputDims(0, dims);
}

Status LowerShape(InferenceContext& context) {
  const auto& encoding = context.attr<std::string>("encoding");
  if (encoding.empty()) return UnchangedShape(context);
  return InvalidArgument("eagerd lowers ASCII letters only, so encoding must be empty, but is ",
                         Quoted(encoding));
}

Status SplitShape(InferenceContext& context) {
  context.DeferToKernel();
  EAGERD_RETURN_IF_ERROR(context.RequireRank(0, 1));
  EAGERD_RETURN_IF_ERROR(context.RequireRank(1, 0));
  return context.SetOutputDims(2, {2});
}

Status NGramsShape(InferenceContext& context) {
  context.DeferToKernel();
  const auto& widths = context.attr<std::vector<int64_t>>("ngram_widths");
  for (const int64_t width : widths) {
    if (width < 1 || width > INT32_MAX)
      return InvalidArgument("ngram_widths must be positive int32s, but one is ", width);
  }
  const auto padding = context.attr<int64_t>("pad_width");
  if (padding > INT32_MAX || padding < INT32_MIN)
    return InvalidArgument("pad_width must be an int32, but is ", padding);
  if (widths.empty() && padding < 0 && context.attr<bool>("preserve_short_sequences")) {
    return InvalidArgument("with no ngram_widths, pad_width may not be negative");
  }
  for (const int input : {0, 1}) EAGERD_RETURN_IF_ERROR(context.RequireRank(input, 1));
  context.SetOutput(1, context.shape(1));
  const Tensor* splits = context.value(1);
  if (splits == nullptr) return OkStatus();
  // No rows may also be spelt with no splits.
  EAGERD_ASSIGN_OR_RETURN(const int64_t items,
                          splits->num_elements() > 0 ? CheckRowSplits(*splits) : 0);
  if (items == context.shape(0).dim(0)) return OkStatus();
  return InvalidArgument("the row splits end at ", items, ", but there are ",
                         context.shape(0).dim(0), " tokens");
}

}  // namespace

void RegisterStringOps(OpRegistry& ops) {
  constexpr DTypeSet kWideUnsigned = {DType::kUint32, DType::kUint64};
  ops.Add("StringJoin")
      .Input("inputs", kString, "N")
      .Output("output", kString)
      .IntAttr("N")
      .AtLeast(0)
      .StringAttr("separator", "")
      .Infer(JoinShape);
  ops.Add("StaticRegexFullMatch")
      .Input("input", kString)
      .Output("output", DType::kBool)
      .StringAttr("pattern")
      .Infer(ParsedShape);
  ops.Add("StaticRegexReplace")
      .Input("input", kString)
      .Output("output", kString)
      .StringAttr("pattern")
      .StringAttr("rewrite")
      .BoolAttr("replace_global", true)
      .Infer(ParsedShape);
  ops.Add("StringLower")
      .Input("input", kString)
      .Output("output", kString)
      .StringAttr("encoding", "")
      .Infer(LowerShape);
  ops.Add("StringSplitV2")
      .Input("input", kString)
      .Input("sep", kString)
      .Output("indices", DType::kInt64)
      .Output("values", kString)
      .Output("shape", DType::kInt64)
      .IntAttr("maxsplit", -1)
      .Infer(SplitShape);
  ops.Add("StringNGrams")
      .Input("data", kString)
      .HostInput("data_splits", "Tsplits")
      .Output("ngrams", kString)
      .Output("ngrams_splits", "Tsplits")
      .StringAttr("separator")
      .IntListAttr("ngram_widths")
      .AtLeast(0)
      .StringAttr("left_pad")
      .StringAttr("right_pad")
      .IntAttr("pad_width")
      .BoolAttr("preserve_short_sequences")
      .TypeAttr("Tsplits", kIndexTypes, DType::kInt64)
      .Infer(NGramsShape);
  ops.Add("ShardedFilename")
      .Input("basename", kString)
      .Input("shard", DType::kInt32)
      .Input("num_shards", DType::kInt32)
      .Output("filename", kString)
      .Infer(FilenameShape);
  ops.Add("AsString")
      .Input("input", "T")
      .Output("output", kString)
      .TypeAttr("T", kValueTypes | DTypeSet{DType::kVariant})
      .IntAttr("precision", -1)
      .BoolAttr("scientific", false)
      .BoolAttr("shortest", false)
      .IntAttr("width", -1)
      .StringAttr("fill", "")
      .Infer(AsStringShape);
  ops.Add("StringToNumber")
      .Input("string_tensor", kString)
      .Output("output", "out_type")
      .TypeAttr("out_type", (kFloatTypes - kHalfTypes) | kIndexTypes | kWideUnsigned,
                DType::kFloat32)
      .Infer(ParsedShape);
  ops.Add("StringToHashBucketFast")
      .Input("input", kString)
      .Output("output", DType::kInt64)
      .IntAttr("num_buckets")
      .AtLeast(1)
      .Infer(UnchangedShape);
  ops.Add("DecodeRaw")
      .Input("bytes", kString)
      .Output("output", "out_type")
      .TypeAttr("out_type", kPlainTypes - kWideUnsigned)
      .BoolAttr("little_endian", true)
      .Infer(DecodeRawShape);
}

}  // namespace eagerd
