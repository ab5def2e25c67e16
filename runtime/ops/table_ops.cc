// Lookup tables, filled once or mutable. Only the worker knows a table's types and state.
#include "runtime/ops/inference.h"
#include "runtime/ops/registry.h"
#include "runtime/ops/shared_names.h"

namespace eagerd {
namespace {

bool IsTableType(DType key, DType value) {
  constexpr DTypeSet kValues =
      kIndexTypes | DTypeSet{DType::kString, DType::kFloat32, DType::kFloat64};
  if (key == DType::kString) return kValues.contains(value) || value == DType::kBool;
  if (key == DType::kInt32 && value == DType::kInt64) return false;
  return kIndexTypes.contains(key) && kValues.contains(value);
}

Status AnonymousTableShape(InferenceContext& context) {
  const DType key = context.attr<DType>("key_dtype");
  const DType value = context.attr<DType>("value_dtype");
  if (!IsTableType(key, value)) {
    return NotFound("no CPU kernel for a table from ", NameOf(key), " to ", NameOf(value));
  }
  return context.SetOutputDims(0, {});
}

Status TableShape(InferenceContext& context) {
  context.DeferToKernel();  // The name may be that of a table with other types.
  EAGERD_RETURN_IF_ERROR(AnonymousTableShape(context));
  return CheckSharedNames(context.op());
}

Status MutableTableShape(InferenceContext& context) {
  const DType key = context.attr<DType>("key_dtype");
  if (context.attr<DType>("value_dtype") == DType::kString && key != DType::kInt64) {
    return NotFound("no CPU kernel for a mutable table from ", NameOf(key), " to string");
  }
  return TableShape(context);
}

Status ImportShape(InferenceContext& context) {
  context.DeferToKernel();
  return context.RequireSameShape(2, 1);
}

Status InitializeShape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(context.RequireRank(1, 1));
  return ImportShape(context);
}

Status TextFileShape(InferenceContext& context) {
  context.DeferToKernel();
  if (context.attr<std::string>("delimiter").size() != 1) {
    return InvalidArgument("attribute 'delimiter' must be one byte");
  }
  return context.RequireRank(1, 0);
}

Status FindShape(InferenceContext& context) {
  context.DeferToKernel();
  if (context.shape(2).rank() > 0) EAGERD_RETURN_IF_ERROR(context.RequireSameShape(2, 1));
  context.SetOutput(0, context.shape(1));
  return OkStatus();
}

Status SizeShape(InferenceContext& context) {
  context.DeferToKernel();
  return context.SetOutputDims(0, {});
}

Status DeferredShape(InferenceContext& context) {
  context.DeferToKernel();
  return OkStatus();
}

SchemaBuilder AddMaker(OpRegistry& ops, const char* name) {
  return ops.Add(name).Stateful().Output("table_handle", DType::kResource);
}

SchemaBuilder AddUser(OpRegistry& ops, const char* name) {
  return ops.Add(name).Stateful().Input("table_handle", DType::kResource);
}

SchemaBuilder WithTypes(SchemaBuilder op, const char* key_attr, const char* value_attr) {
  return op.TypeAttr(key_attr, kAllTypes).TypeAttr(value_attr, kAllTypes);
}

SchemaBuilder AddNamedMaker(OpRegistry& ops, const char* name) {
  return WithTypes(AddMaker(ops, name)
                       .StringAttr("container", "")
                       .StringAttr("shared_name", "")
                       .BoolAttr("use_node_name_sharing", false),
                   "key_dtype", "value_dtype");
}

}  // namespace

void RegisterTableOps(OpRegistry& ops) {
  AddNamedMaker(ops, "HashTableV2").Infer(TableShape);
  AddNamedMaker(ops, "MutableHashTableV2").Infer(MutableTableShape);
  WithTypes(AddMaker(ops, "AnonymousHashTable"), "key_dtype", "value_dtype")
      .Infer(AnonymousTableShape);
  for (const char* name : {"LookupTableImportV2", "LookupTableInsertV2"}) {
    WithTypes(AddUser(ops, name), "Tin", "Tout")
        .Input("keys", "Tin")
        .Input("values", "Tout")
        .Infer(ImportShape);
  }
  AddUser(ops, "LookupTableRemoveV2")
      .Input("keys", "Tin")
      .TypeAttr("Tin", kAllTypes)
      .Infer(DeferredShape);
  WithTypes(AddUser(ops, "InitializeTableV2"), "Tkey", "Tval")
      .Input("keys", "Tkey")
      .Input("values", "Tval")
      .Infer(InitializeShape);
  AddUser(ops, "InitializeTableFromTextFileV2")
      .HostInput("filename", DType::kString)
      .IntAttr("key_index")
      .AtLeast(-2)
      .IntAttr("value_index")
      .AtLeast(-2)
      .IntAttr("vocab_size", -1)
      .AtLeast(-1)
      .StringAttr("delimiter", "\t")
      .IntAttr("offset", 0)
      .Infer(TextFileShape);
  WithTypes(AddUser(ops, "LookupTableFindV2"), "Tin", "Tout")
      .Input("keys", "Tin")
      .Input("default_value", "Tout")
      .Output("values", "Tout")
      .Infer(FindShape);
  AddUser(ops, "LookupTableSizeV2").Output("size", DType::kInt64).Infer(SizeShape);
  WithTypes(AddUser(ops, "LookupTableExportV2"), "Tkeys", "Tvalues")
      .Output("keys", "Tkeys")
      .Output("values", "Tvalues")
      .Infer(DeferredShape);
}

}  // namespace eagerd
