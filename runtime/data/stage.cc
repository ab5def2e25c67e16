#include "runtime/data/stage.h"

#include <sched.h>

#include "eagerd/tf/op.pb.h"

namespace eagerd {

void RegisterDatasetKernels(KernelRegistry& kernels) {
  data::RegisterSources(kernels);
  data::RegisterSequenceStages(kernels);
  data::RegisterJoinStages(kernels);
  data::RegisterMapStages(kernels);
  data::RegisterNestedStages(kernels);
  data::RegisterBatchStages(kernels);
  data::RegisterRandomStages(kernels);
  data::RegisterBufferStages(kernels);
  data::RegisterGraphKernels(kernels);
}

namespace data {

Kernel& AddHostKernel(KernelRegistry& kernels, const char* op, Lowering lowering) {
  return kernels.Add(op, lowering).SetsOwnOutputs().HostOnly();
}

Element TensorsNamed(const KernelContext& context, std::string_view argument) {
  const InputRange range = InputRange::Of(context.op(), argument);
  Element tensors;
  for (int i = range.begin; i < range.end; ++i) tensors.push_back(context.input(i));
  return tensors;
}

int64_t NumberNamed(const KernelContext& context, std::string_view argument) {
  return context.input(InputRange::Of(context.op(), argument).begin).IntAt(0);
}

StatusOr<std::vector<DatasetPtr>> InputDatasets(const KernelContext& context) {
  std::vector<DatasetPtr> datasets;
  for (int i = 0; i < context.num_inputs(); ++i) {
    if (context.op().inputs()[i].arg->type.fixed != DType::kVariant) continue;
    EAGERD_ASSIGN_OR_RETURN(datasets.emplace_back(), Dataset::In(context.input(i)));
  }
  return datasets;
}

Status SetResult(KernelContext& context, int index, StatusOr<Tensor> result) {
  EAGERD_RETURN_IF_ERROR(result.status());
  context.SetOutput(index, *std::move(result));
  return OkStatus();
}

Status SetStringResult(KernelContext& context, std::string_view text) {
  EAGERD_ASSIGN_OR_RETURN(Tensor scalar, context.AllocateOnHost(DType::kString, {}));
  EAGERD_ASSIGN_OR_RETURN(scalar.elements<StringElement>()[0],
                          StringElement::Create(text, context.host().allocator()));
  return SetResult(context, 0, std::move(scalar));
}

Status EmitDataset(KernelContext& context, int64_t cardinality, Opener open) {
  Dataset::Recipe recipe = {context.op()};
  for (int i = 0; i < context.num_inputs(); ++i) recipe.inputs.push_back(context.input(i));
  for (const AttrSchema& attr : context.op().schema().attrs) {
    if (attr.type.kind != AttrKind::kFunction) continue;
    EAGERD_ASSIGN_OR_RETURN(recipe.functions.emplace_back(),
                            context.function(context.attr<FunctionRef>(attr.name)));
  }
  EAGERD_ASSIGN_OR_RETURN(std::vector<DatasetPtr> inputs, InputDatasets(context));
  EAGERD_ASSIGN_OR_RETURN(
      DatasetPtr dataset,
      Dataset::Create({context.op().name(), ElementSpec::Of(context.op()), cardinality,
                       std::move(inputs), std::move(open), std::move(recipe)}));
  return SetResult(context, 0, VariantScalar(std::move(dataset)));
}

Status EmitTransform(KernelContext& context, int64_t cardinality, Transform transform) {
  EAGERD_ASSIGN_OR_RETURN(DatasetPtr input, Dataset::In(context.input(0)));
  auto open = [input,
               transform = std::move(transform)](const CallContext& opener) -> StatusOr<Producer> {
    EAGERD_ASSIGN_OR_RETURN(Cursor cursor, Cursor::Open(input, opener));
    return Producer([cursor = std::move(cursor), transform](const CallContext& caller,
                                                            Element& element) mutable {
      return transform(cursor, caller, element);
    });
  };
  return EmitDataset(context, cardinality, std::move(open));
}

int64_t MapCardinality(const Dataset& input, absl::FunctionRef<int64_t(int64_t)> rule) {
  return input.cardinality() < 0 ? input.cardinality() : rule(input.cardinality());
}

int64_t MultiplyCardinality(int64_t a, int64_t b) {
  int64_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? kUnknownCardinality : product;
}

int Processors() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof(allowed), &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

StatusOr<StageFunction> StageFunction::Of(const KernelContext& context, std::string_view attr,
                                          std::string_view captures) {
  StageFunction function;
  function.description_ = Cat("the function '", attr, "' of ", context.op().name());
  EAGERD_ASSIGN_OR_RETURN(function.callable_, context.function(context.attr<FunctionRef>(attr)));
  function.captures_ = std::make_shared<Element>(TensorsNamed(context, captures));
  function.host_ = &context.device();
  return function;
}

void StageFunction::AllowSpareArguments() {
  const auto& declared = callable_->Definitions().front()->signature().input_arg();
  const auto is_list = [](const tf::OpDef::ArgDef& arg) {
    return !arg.number_attr().empty() || !arg.type_list_attr().empty();
  };
  if (std::ranges::none_of(declared, is_list)) max_arguments_ = declared.size();
}

StatusOr<Element> StageFunction::Call(const CallContext& caller, Element arguments) const {
  arguments.insert(arguments.end(), captures_->begin(), captures_->end());
  if (max_arguments_ && arguments.size() > *max_arguments_) arguments.resize(*max_arguments_);
  EAGERD_ASSIGN_OR_RETURN(Element results, callable_->Call(caller, absl::MakeSpan(arguments)));
  for (Tensor& result : results) {
    if (result.on_host()) continue;
    EAGERD_ASSIGN_OR_RETURN(result, MoveTo(*host_, result, *host_));
  }
  return results;
}

StatusOr<int64_t> StageFunction::CallForNumber(const CallContext& caller, Element arguments,
                                               DType dtype) const {
  EAGERD_ASSIGN_OR_RETURN(const Element results, Call(caller, std::move(arguments)));
  if (results.size() != 1 || results[0].dtype() != dtype || results[0].num_elements() != 1) {
    return InvalidArgument(description_, " must return one ", NameOf(dtype), " scalar");
  }
  return results[0].IntAt(0);
}

StatusOr<DatasetPtr> StageFunction::CallForDataset(const CallContext& caller,
                                                   Element arguments) const {
  EAGERD_ASSIGN_OR_RETURN(const Element results, Call(caller, std::move(arguments)));
  if (results.size() != 1 || AsVariant<Dataset>(results[0]) == nullptr) {
    return InvalidArgument(description_, " must return one dataset");
  }
  return Dataset::In(results[0]);
}

}  // namespace data
}  // namespace eagerd
