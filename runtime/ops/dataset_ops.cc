// The ops that make a dataset: a description of a sequence of elements, which computes nothing
// until an iterator reads it. Their kernels are in runtime/data.
#include <algorithm>

#include "runtime/ops/dataset_signature.h"
#include "runtime/ops/registry.h"

namespace eagerd {
namespace {

constexpr DType kInt64 = DType::kInt64;
constexpr DType kVariant = DType::kVariant;

// Empty if the op has no such argument, or if its value is unknown.
std::optional<int64_t> NumberNamed(InferenceContext& context, std::string_view argument) {
  const InputRange range = InputRange::Of(context.op(), argument);
  const Tensor* value = range.begin == range.end ? nullptr : context.value(range.begin);
  return value == nullptr ? std::nullopt : std::optional(value->IntAt(0));
}

// `special` is a number below the minimum that has a meaning of its own.
Status RequireAtLeast(InferenceContext& context, std::string_view argument, int64_t minimum,
                      std::optional<int64_t> special = {}) {
  const std::optional<int64_t> number = NumberNamed(context, argument);
  if (!number || *number >= minimum || number == special) return OkStatus();
  return InvalidArgument("input '", argument, "' must be at least ", minimum,
                         special ? Cat(", or ", *special) : "", ", but is ", *number);
}

// An argument of one of these names has the same bounds in every op.
Status CheckSizes(InferenceContext& context) {
  for (const char* name :
       {"batch_size", "block_length", "num_shards", "num_workers", "size", "shift", "stride"}) {
    EAGERD_RETURN_IF_ERROR(RequireAtLeast(context, name, 1));
  }
  for (const char* name : {"cycle_length", "num_parallel_calls", "buffer_output_elements"}) {
    EAGERD_RETURN_IF_ERROR(RequireAtLeast(context, name, 1, kAutotune));
  }
  const std::optional<int64_t> cycle = NumberNamed(context, "cycle_length");
  const std::optional<int64_t> calls = NumberNamed(context, "num_parallel_calls");
  if (cycle && calls && *cycle != kAutotune && *calls > *cycle) {
    return InvalidArgument("input 'num_parallel_calls' is ", *calls, ", but a cycle has only ",
                           *cycle, " datasets");
  }
  return RequireAtLeast(context, "prefetch_input_elements", 0, kAutotune);
}

Status DatasetShape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(ScalarResults(context));
  return CheckSizes(context);
}

Status RangeShape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(DatasetShape(context));
  if (NumberNamed(context, "step") == 0) return InvalidArgument("input 'step' must not be 0");
  const std::vector<DType>& types = *ElementTypesOf(context.op());
  if (types.size() != 1 || !kRealTypes.contains(types[0])) {
    return InvalidArgument("the elements of a range must be single real numbers");
  }
  return OkStatus();
}

Status TensorsShape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(DatasetShape(context));
  const auto& shapes = context.attr<std::vector<PartialShape>>("output_shapes");
  if (context.num_inputs() % shapes.size() != 0) {
    return InvalidArgument(context.num_inputs(), " tensors do not make elements of ", shapes.size(),
                           " components");
  }
  return OkStatus();
}

Status SlicesShape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(DatasetShape(context));
  for (int i = 0; i < context.num_inputs(); ++i) {
    EAGERD_RETURN_IF_ERROR(context.RequireRankAtLeast(i, 1));
    if (context.shape(i).dim(0) != context.shape(0).dim(0)) {
      return InvalidArgument("the components must have the same first size, but have shapes ",
                             context.shape(0).ToString(), " and ", context.shape(i).ToString());
    }
  }
  return OkStatus();
}

// A graph may hold any op.
Status FromGraphShape(InferenceContext& context) {
  context.InvalidateVariables();
  return ScalarResults(context);
}

Status PrefetchShape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(DatasetShape(context));
  return RequireAtLeast(context, "buffer_size", 0, kAutotune);
}

Status ShuffleShape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(DatasetShape(context));
  return RequireAtLeast(context, "buffer_size", 1, kUnknownCardinality);
}

Status ShardShape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(DatasetShape(context));
  const std::optional<int64_t> shards = NumberNamed(context, context.op().inputs()[1].arg->name);
  return shards ? context.RequireIndicesBelow(2, *shards) : OkStatus();
}

Status AutoShardShape(InferenceContext& context) {
  if (const auto policy = context.attr<int64_t>("auto_shard_policy"); policy < -1 || policy > 3) {
    return InvalidArgument("attribute 'auto_shard_policy' is ", policy, ", which is no policy");
  }
  if (context.attr<int64_t>("num_replicas") < 0) {
    return InvalidArgument("attribute 'num_replicas' must not be negative");
  }
  return ShardShape(context);
}

Status CacheShape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(DatasetShape(context));
  const Tensor* filename = context.value(1);
  if (filename == nullptr || filename->elements<StringElement>()[0].view().empty()) {
    return OkStatus();
  }
  return Unimplemented("a worker uses no files: leave the file name empty to cache in memory");
}

Status PaddedBatchShape(InferenceContext& context) {
  context.SetOutput(0, Shape());
  EAGERD_RETURN_IF_ERROR(CheckDatasetCall(context, "padded_shapes"));
  const InputRange shapes = InputRange::Of(context.op(), "padded_shapes");
  const InputRange values = InputRange::Of(context.op(), "padding_values");
  if (shapes.end - shapes.begin != values.end - values.begin) {
    return InvalidArgument("there are ", shapes.end - shapes.begin, " padded shapes, but ",
                           values.end - values.begin, " padding values");
  }
  for (int i = shapes.begin; i < shapes.end; ++i) {
    EAGERD_RETURN_IF_ERROR(context.RequireRank(i, 1));
    if (const Tensor* sizes = context.value(i)) {
      EAGERD_RETURN_IF_ERROR(PartialShape::Create(sizes->elements<int64_t>()).status());
    }
  }
  for (int i = values.begin; i < values.end; ++i) {
    EAGERD_RETURN_IF_ERROR(context.RequireRank(i, 0));
    if (!kValueTypes.contains(context.dtype(i))) {
      return Unimplemented("components of type ", NameOf(context.dtype(i)), " cannot be padded");
    }
  }
  return CheckSizes(context);
}

Status RebatchShape(InferenceContext& context) {
  context.SetOutput(0, Shape());
  EAGERD_RETURN_IF_ERROR(CheckDatasetCall(context, "batch_sizes"));
  EAGERD_RETURN_IF_ERROR(context.RequireRankAtMost(1, 1));
  const Tensor* value = context.value(1);
  if (value == nullptr) return OkStatus();
  const auto sizes = value->elements<int64_t>();
  if (sizes.empty() || std::ranges::min(sizes) < 0 || std::ranges::max(sizes) == 0) {
    return InvalidArgument("input 'batch_sizes' must have a positive size, and no negative one");
  }
  return OkStatus();
}

SchemaBuilder AddSource(OpRegistry& ops, const char* name, ShapeFunction shape = DatasetShape) {
  return ops.Add(name).Output("handle", kVariant).Infer(shape);
}

// An op that reads one dataset, and then takes these int64 scalars.
SchemaBuilder AddStage(OpRegistry& ops, const char* name,
                       std::initializer_list<const char*> numbers = {},
                       ShapeFunction shape = DatasetShape) {
  SchemaBuilder schema = AddSource(ops, name, shape).Input("input_dataset", kVariant);
  for (const char* number : numbers) schema.Input(number, kInt64);
  return schema;
}

// The same, with a function and the tensors that it captures.
SchemaBuilder AddFunctionStage(OpRegistry& ops, const char* name, const char* function,
                               std::initializer_list<const char*> numbers = {}) {
  SchemaBuilder schema = AddStage(ops, name)
                             .Input("other_arguments", "Targuments")
                             .Attr(function, {AttrKind::kFunction});
  for (const char* number : numbers) schema.Input(number, kInt64);
  return schema;
}

SchemaBuilder WithCaptures(SchemaBuilder schema) {
  return WithElements(schema.TypeListAttr("Targuments", 0));
}
// For the ops whose inputs give the element's types.
SchemaBuilder WithShapes(SchemaBuilder schema) {
  return schema.TypeListAttr("Toutput_types", 1)
      .Attr("output_shapes", {AttrKind::kShape, true})
      .AtLeast(1);
}
SchemaBuilder Named(SchemaBuilder schema) { return schema.StringAttr("metadata", ""); }

void AddSources(OpRegistry& ops) {
  Named(WithElements(AddSource(ops, "RangeDataset", RangeShape)))
      .Input("start", kInt64)
      .Input("stop", kInt64)
      .Input("step", kInt64)
      .BoolAttr("replicate_on_split", false)
      .Stateful();
  Named(WithShapes(AddSource(ops, "TensorDataset", TensorsShape)))
      .Input("components", "Toutput_types")
      .Stateful();
  Named(WithShapes(AddSource(ops, "TensorSliceDataset", SlicesShape)).BoolAttr("is_files", false))
      .Input("components", "Toutput_types")
      .BoolAttr("replicate_on_split", false)
      .Stateful();
  Named(WithElements(AddSource(ops, "ListDataset", TensorsShape).TypeListAttr("Tinput_types", 1)))
      .Input("tensors", "Tinput_types")
      .Stateful();
  AddSource(ops, "DatasetFromGraph", FromGraphShape).Input("graph_def", DType::kString);
  WithElements(AddSource(ops, "GeneratorDataset")
                   .Attr("init_func", {AttrKind::kFunction})
                   .Attr("next_func", {AttrKind::kFunction})
                   .Attr("finalize_func", {AttrKind::kFunction})
                   .TypeListAttr("Tinit_func_args", 0)
                   .TypeListAttr("Tnext_func_args", 0)
                   .TypeListAttr("Tfinalize_func_args", 0))
      .StringAttr("metadata", "")
      .Input("init_func_other_args", "Tinit_func_args")
      .Input("next_func_other_args", "Tnext_func_args")
      .Input("finalize_func_other_args", "Tfinalize_func_args")
      .Stateful();
}

void AddSequenceStages(OpRegistry& ops) {
  for (const char* name : {"RepeatDataset", "TakeDataset", "SkipDataset"}) {
    Named(WithElements(AddStage(ops, name, {"count"})));
  }
  Named(WithElements(AddStage(ops, "ShardDataset", {"num_shards", "index"}, ShardShape)
                         .BoolAttr("require_non_empty", false)));
  WithElements(AddStage(ops, "AutoShardDataset", {"num_workers", "index"}, AutoShardShape)
                   .IntAttr("auto_shard_policy", 0))
      .IntAttr("num_replicas", 0);
  Named(WithElements(AddStage(ops, "UniqueDataset")));
  WithElements(AddStage(ops, "IgnoreErrorsDataset")).BoolAttr("log_warning", false);
  WithElements(AddStage(ops, "AssertCardinalityDataset", {"cardinality"}));
  Named(WithElements(
      AddStage(ops, "OptionsDataset").Attr("serialized_options", {AttrKind::kString})));
  WithElements(AddStage(ops, "RewriteDataset")).Input("rewrite_name", DType::kString);

  Named(WithElements(AddStage(ops, "ConcatenateDataset"))).Input("another_dataset", kVariant);
  Named(WithElements(AddSource(ops, "ZipDataset")).IntAttr("N").AtLeast(1))
      .Input("input_datasets", kVariant, "N");
  WithElements(AddSource(ops, "DirectedInterleaveDataset"))
      .Input("selector_input_dataset", kVariant)
      .Input("data_input_datasets", kVariant, "N")
      .IntAttr("N")
      .AtLeast(1)
      .BoolAttr("stop_on_empty_dataset", false);
}

void AddBufferStages(OpRegistry& ops) {
  Named(WithElements(AddStage(ops, "PrefetchDataset", {"buffer_size"}, PrefetchShape))
            .IntAttr("slack_period", 0)
            .BoolAttr("legacy_autotune", true)
            .IntAttr("buffer_size_min", 0));

  const auto add_cache = [&](const char* name) {
    return Named(WithElements(AddStage(ops, name, {}, CacheShape)))
        .Input("filename", DType::kString);
  };
  add_cache("CacheDataset");
  add_cache("CacheDatasetV2").Input("cache", DType::kResource).Stateful();

  const auto add_shuffle = [&](const char* name) {
    return Named(WithElements(AddStage(ops, name, {"buffer_size", "seed", "seed2"}, ShuffleShape)
                                  .BoolAttr("reshuffle_each_iteration", true)));
  };
  add_shuffle("ShuffleDataset");
  add_shuffle("ShuffleDatasetV3").Input("seed_generator", DType::kResource).Stateful();

  const auto add_random = [&](const char* name) {
    return AddSource(ops, name).Input("seed", kInt64).Input("seed2", kInt64).Stateful();
  };
  Named(WithElements(add_random("RandomDataset")));
  Named(WithElements(add_random("RandomDatasetV2").BoolAttr("rerandomize_each_iteration", false)))
      .Input("seed_generator", DType::kResource);

  for (const char* name : {"DummySeedGenerator", "DummyMemoryCache"}) {
    ops.Add(name).Output("handle", DType::kResource).Stateful().Infer(ScalarResults);
  }
}

void AddBatchStages(OpRegistry& ops) {
  const auto add_batch = [&](const char* name, std::initializer_list<const char*> numbers) {
    return WithElements(AddStage(ops, name, numbers).BoolAttr("parallel_copy", false))
        .Input("drop_remainder", DType::kBool);
  };
  Named(add_batch("BatchDatasetV2", {"batch_size"}));
  Named(add_batch("ParallelBatchDataset", {"batch_size", "num_parallel_calls"})
            .StringAttr("deterministic", "default"));
  Named(WithShapes(AddStage(ops, "PaddedBatchDatasetV2", {"batch_size"}, PaddedBatchShape)
                       .BoolAttr("parallel_copy", false))
            .IntAttr("N")
            .AtLeast(1))
      .Input("padded_shapes", kInt64, "N")
      .Input("padding_values", "Toutput_types")
      .Input("drop_remainder", DType::kBool);
  Named(WithElements(AddStage(ops, "UnbatchDataset")));
  WithElements(AddStage(ops, "RebatchDatasetV2", {"batch_sizes"}, RebatchShape))
      .Input("drop_remainder", DType::kBool);
  Named(WithElements(AddStage(ops, "WindowDataset", {"size", "shift", "stride"})))
      .Input("drop_remainder", DType::kBool);
}

void AddFunctionStages(OpRegistry& ops) {
  Named(WithCaptures(AddFunctionStage(ops, "MapDataset", "f"))
            .BoolAttr("use_inter_op_parallelism", true)
            .BoolAttr("preserve_cardinality", false)
            .BoolAttr("force_synchronous", false));
  Named(WithCaptures(AddFunctionStage(ops, "ParallelMapDatasetV2", "f", {"num_parallel_calls"}))
            .BoolAttr("use_inter_op_parallelism", true)
            .StringAttr("deterministic", "default")
            .BoolAttr("preserve_cardinality", false)
            .BoolAttr("use_unbounded_threadpool", false));
  Named(WithCaptures(AddFunctionStage(ops, "FilterDataset", "predicate")));
  Named(WithCaptures(AddFunctionStage(ops, "TakeWhileDataset", "predicate")));
  Named(WithCaptures(AddStage(ops, "ScanDataset")
                         .Input("initial_state", "Tstate")
                         .Input("other_arguments", "Targuments")
                         .Attr("f", {AttrKind::kFunction})
                         .TypeListAttr("Tstate", 1))
            .BoolAttr("preserve_cardinality", false)
            .BoolAttr("use_default_device", true));

  Named(WithCaptures(AddFunctionStage(ops, "FlatMapDataset", "f")));
  Named(WithCaptures(
      AddFunctionStage(ops, "InterleaveDataset", "f", {"cycle_length", "block_length"})));
  Named(WithCaptures(AddFunctionStage(ops, "ParallelInterleaveDatasetV4", "f",
                                      {"cycle_length", "block_length", "buffer_output_elements",
                                       "prefetch_input_elements", "num_parallel_calls"})
                         .StringAttr("deterministic", "default")));
  Named(WithElements(AddStage(ops, "GroupByWindowDataset")
                         .Attr("key_func", {AttrKind::kFunction})
                         .Attr("reduce_func", {AttrKind::kFunction})
                         .Attr("window_size_func", {AttrKind::kFunction})
                         .TypeListAttr("Tkey_func_other_arguments", 0)
                         .TypeListAttr("Treduce_func_other_arguments", 0)
                         .TypeListAttr("Twindow_size_func_other_arguments", 0)))
      .Input("key_func_other_arguments", "Tkey_func_other_arguments")
      .Input("reduce_func_other_arguments", "Treduce_func_other_arguments")
      .Input("window_size_func_other_arguments", "Twindow_size_func_other_arguments");
}

}  // namespace

void RegisterDatasetOps(OpRegistry& ops) {
  AddSources(ops);
  AddSequenceStages(ops);
  AddBufferStages(ops);
  AddBatchStages(ops);
  AddFunctionStages(ops);
}

}  // namespace eagerd
