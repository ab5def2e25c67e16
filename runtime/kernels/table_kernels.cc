#include <cstring>

#include "runtime/device/kernel_registry.h"
#include "runtime/device/shared_resources.h"
#include "runtime/files/data_directory.h"
#include "runtime/files/text_table.h"
#include "runtime/kernels/key_index.h"
#include "runtime/ops/shared_names.h"

namespace eagerd {
namespace {

// A tensor can repeat one long string many times at little cost, so hashing may take long.
constexpr int64_t kKeysPerCancellationCheck = 1024;

// Never changed once it is in a table, so lookups hold no lock.
struct Entries {
  KeyIndex index;
  Tensor values;  // Each at the position of its key.
};

struct Table final : Resource {
  explicit Table(const BoundOp& op)
      : key_dtype(op.attr<DType>("key_dtype")),
        value_dtype(op.attr<DType>("value_dtype")),
        is_mutable(op.name() == "MutableHashTableV2") {}

  Status RequireTypes(DType key, DType value) const {
    if (key == key_dtype && value == value_dtype) return OkStatus();
    return InvalidArgument("the table maps ", NameOf(key_dtype), " to ", NameOf(value_dtype),
                           ", not ", NameOf(key), " to ", NameOf(value));
  }
  // Null until it is filled or changed.
  std::shared_ptr<const Entries> Snapshot() {
    const std::lock_guard lock(mutex);
    return entries;
  }

  const DType key_dtype;
  const DType value_dtype;
  const bool is_mutable;
  // Of a named table. Other tasks refer to a handle without keeping it alive, so the table does.
  ResourceElement handle;
  std::mutex mutex;  // Guards `entries`.
  std::shared_ptr<const Entries> entries;
};

Status SetHandle(KernelContext& context, ResourceElement handle) {
  context.output(0).elements<ResourceElement>()[0] = std::move(handle);
  return OkStatus();
}

// A table with no name is shared only by the runs of one op, and goes with that.
SharedResources& PrivateResources(const KernelContext& context) {
  std::any& state = context.op_state();
  if (!state.has_value()) state = std::make_shared<SharedResources>();
  return *std::any_cast<const std::shared_ptr<SharedResources>&>(state);
}

Status MakeNamedTable(KernelContext& context) {
  ResourceName name = {ContainerOf(context.op()), context.attr<std::string>("shared_name")};
  if (name.name.empty() && context.attr<bool>("use_node_name_sharing")) name.name = context.node();
  SharedResources& owner =
      name.name.empty() ? PrivateResources(context) : context.shared_resources();
  const auto fresh = std::make_shared<Table>(context.op());
  fresh->handle = std::make_shared<SharedHandle>(owner, name);
  const auto table = std::dynamic_pointer_cast<Table>(owner.FindOrAdd(name, fresh));
  if (table == nullptr) return InvalidArgument("resource '", name.name, "' is not a table");
  EAGERD_RETURN_IF_ERROR(table->RequireTypes(fresh->key_dtype, fresh->value_dtype));
  return SetHandle(context, table->handle);
}

Status MakeAnonymousTable(KernelContext& context) {
  return SetHandle(context, std::make_shared<Table>(context.op()));
}

StatusOr<std::shared_ptr<Table>> TableOf(const KernelContext& context) {
  const Tensor& input = context.input(0);
  ResourceElement resource;
  if (const auto* handle = AsResource<SharedHandle>(input)) {
    resource = handle->Find();
    if (resource == nullptr) return NotFound("table '", handle->name(), "' has been destroyed");
  } else if (input.num_elements() == 1) {
    resource = input.elements<ResourceElement>()[0];
  }
  if (std::shared_ptr<Table> table = std::dynamic_pointer_cast<Table>(resource)) return table;
  return InvalidArgument("input 'table_handle' is not a handle to one table");
}

Status CheckNowAndThen(const KernelContext& context, int64_t key) {
  return key % kKeysPerCancellationCheck == 0 ? context.caller().cancellation.Check() : OkStatus();
}

void CopyElement(const Tensor& source, int64_t from, const Tensor& target, int64_t to) {
  if (source.dtype() == DType::kString) {
    target.elements<StringElement>()[to] = source.elements<StringElement>()[from];
    return;
  }
  const size_t size = SizeOf(source.dtype());
  std::memcpy(static_cast<char*>(target.data()) + to * size,
              static_cast<const char*>(source.data()) + from * size, size);
}

bool AreEqual(const Tensor& values, int64_t a, int64_t b) {
  switch (values.dtype()) {
    case DType::kString:
      return values.elements<StringElement>()[a].view() ==
             values.elements<StringElement>()[b].view();
    case DType::kFloat32:
      return values.elements<float>()[a] == values.elements<float>()[b];
    case DType::kFloat64:
      return values.elements<double>()[a] == values.elements<double>()[b];
    default:
      return values.IntAt(a) == values.IntAt(b);
  }
}

Status Fill(KernelContext& context, const Tensor& keys, const Tensor& values) {
  EAGERD_ASSIGN_OR_RETURN(const std::shared_ptr<Table> table, TableOf(context));
  if (table->is_mutable) return InvalidArgument("a mutable table takes no initializer");
  if (keys.num_elements() == 0) return InvalidArgument("input 'keys' may not be empty");
  EAGERD_RETURN_IF_ERROR(table->RequireTypes(keys.dtype(), values.dtype()));
  const std::lock_guard lock(table->mutex);
  if (table->entries != nullptr) {
    // An initialiser may run twice. As in TensorFlow, only the size says that it is the same one.
    if (table->entries->index.size() == keys.num_elements()) return OkStatus();
    return FailedPrecondition("the table is already filled, with other entries");
  }
  EAGERD_ASSIGN_OR_RETURN(KeyIndex index, KeyIndex::For(keys, context.host().allocator()));
  for (int64_t i = 0; i < keys.num_elements(); ++i) {
    EAGERD_RETURN_IF_ERROR(CheckNowAndThen(context, i));
    if (const int64_t first = index.Add(i); first != i && !AreEqual(values, first, i)) {
      return FailedPrecondition("keys ", first, " and ", i, " are equal, but their values differ");
    }
  }
  table->entries = std::make_shared<const Entries>(Entries{std::move(index), values});
  return OkStatus();
}

Status Initialize(KernelContext& context) {
  return Fill(context, context.input(1), context.input(2));
}

// The next entries of a mutable table. They lie together, at the front of their tensors.
class Rewrite {
 public:
  static StatusOr<Rewrite> For(const KernelContext& context, const Table& table, int64_t room) {
    EAGERD_ASSIGN_OR_RETURN(const Tensor keys, context.Allocate(table.key_dtype, {room}));
    EAGERD_ASSIGN_OR_RETURN(Tensor values, context.Allocate(table.value_dtype, {room}));
    EAGERD_ASSIGN_OR_RETURN(KeyIndex index, KeyIndex::For(keys, context.host().allocator()));
    return Rewrite(context, {std::move(index), std::move(values)});
  }

  // Puts the first `count` pairs, less those whose keys are in `left_out`. A later value wins.
  Status Put(const Tensor& keys, const Tensor& values, int64_t count,
             const KeyIndex* left_out = nullptr) {
    KeyIndex& index = entries_.index;
    for (int64_t i = 0; i < count; ++i) {
      EAGERD_RETURN_IF_ERROR(CheckNowAndThen(*context_, i));
      if (left_out != nullptr && left_out->Find(keys, i) != KeyIndex::kAbsent) continue;
      CopyElement(keys, i, index.keys(), index.size());
      CopyElement(values, i, entries_.values, index.Add(index.size()));
    }
    return OkStatus();
  }

  std::shared_ptr<const Entries> Finish() && {
    return std::make_shared<const Entries>(std::move(entries_));
  }

 private:
  Rewrite(const KernelContext& context, Entries entries)
      : context_(&context), entries_(std::move(entries)) {}

  const KernelContext* context_;
  Entries entries_;
};

StatusOr<std::shared_ptr<Table>> MutableTableOf(const KernelContext& context) {
  EAGERD_ASSIGN_OR_RETURN(std::shared_ptr<Table> table, TableOf(context));
  const DType value = context.num_inputs() > 2 ? context.input(2).dtype() : table->value_dtype;
  EAGERD_RETURN_IF_ERROR(table->RequireTypes(context.input(1).dtype(), value));
  if (!table->is_mutable) return Unimplemented("the table is filled once, and cannot change");
  return table;
}

Status PutInputs(const KernelContext& context, bool keeps_entries) {
  EAGERD_ASSIGN_OR_RETURN(const std::shared_ptr<Table> table, MutableTableOf(context));
  const std::lock_guard lock(table->mutex);
  const Entries* old = keeps_entries ? table->entries.get() : nullptr;
  const int64_t kept = old != nullptr ? old->index.size() : 0;
  const int64_t given = context.input(1).num_elements();
  EAGERD_ASSIGN_OR_RETURN(Rewrite next, Rewrite::For(context, *table, kept + given));
  if (old != nullptr) EAGERD_RETURN_IF_ERROR(next.Put(old->index.keys(), old->values, kept));
  EAGERD_RETURN_IF_ERROR(next.Put(context.input(1), context.input(2), given));
  table->entries = std::move(next).Finish();
  return OkStatus();
}

Status Insert(KernelContext& context) { return PutInputs(context, /*keeps_entries=*/true); }

Status Import(KernelContext& context) {
  EAGERD_ASSIGN_OR_RETURN(const std::shared_ptr<Table> table, TableOf(context));
  return table->is_mutable ? PutInputs(context, /*keeps_entries=*/false) : Initialize(context);
}

Status Remove(KernelContext& context) {
  EAGERD_ASSIGN_OR_RETURN(const std::shared_ptr<Table> table, MutableTableOf(context));
  const Tensor& keys = context.input(1);
  EAGERD_ASSIGN_OR_RETURN(KeyIndex removed, KeyIndex::For(keys, context.host().allocator()));
  for (int64_t i = 0; i < keys.num_elements(); ++i) {
    EAGERD_RETURN_IF_ERROR(CheckNowAndThen(context, i));
    removed.Add(i);
  }
  const std::lock_guard lock(table->mutex);
  const Entries* old = table->entries.get();
  if (old == nullptr) return OkStatus();
  EAGERD_ASSIGN_OR_RETURN(Rewrite next, Rewrite::For(context, *table, old->index.size()));
  EAGERD_RETURN_IF_ERROR(next.Put(old->index.keys(), old->values, old->index.size(), &removed));
  table->entries = std::move(next).Finish();
  return OkStatus();
}

Status ImportTextFile(KernelContext& context) {
  EAGERD_ASSIGN_OR_RETURN(const std::shared_ptr<Table> table, TableOf(context));
  const std::string_view path = context.input(1).elements<StringElement>()[0].view();
  if (path.empty()) return InvalidArgument("input 'filename' may not be empty");
  EAGERD_RETURN_IF_ERROR(RequireDataDirectory(context.data_directory()));
  EAGERD_ASSIGN_OR_RETURN(const auto file, context.data_directory()->OpenFile(path));
  checkpoint::ReadBudget budget(context.host().allocator(), context.FreeHostBytes(),
                                context.caller().cancellation);
  EAGERD_ASSIGN_OR_RETURN(
      const TextTable entries,
      ReadTextTable(*file, context.op().attrs(), table->key_dtype, table->value_dtype, budget));
  // As in TensorFlow, a table that is filled stays as it is, whatever the file holds.
  return !table->is_mutable && table->Snapshot() != nullptr
             ? OkStatus()
             : Fill(context, entries.keys, entries.values);
}

Status Find(KernelContext& context) {
  const Tensor& keys = context.input(1);
  const Tensor& fallback = context.input(2);
  EAGERD_ASSIGN_OR_RETURN(const std::shared_ptr<Table> table, TableOf(context));
  EAGERD_RETURN_IF_ERROR(table->RequireTypes(keys.dtype(), fallback.dtype()));
  const std::shared_ptr<const Entries> entries = table->Snapshot();
  if (entries == nullptr && !table->is_mutable)
    return FailedPrecondition("the table is not initialized");
  // Of a default for each key, a table that is filled once uses only the first, as in TensorFlow.
  const bool has_many_defaults = table->is_mutable && fallback.shape().rank() > 0;
  for (int64_t i = 0; i < keys.num_elements(); ++i) {
    EAGERD_RETURN_IF_ERROR(CheckNowAndThen(context, i));
    const int64_t position = entries != nullptr ? entries->index.Find(keys, i) : KeyIndex::kAbsent;
    if (position == KeyIndex::kAbsent) {
      CopyElement(fallback, has_many_defaults ? i : 0, context.output(0), i);
    } else {
      CopyElement(entries->values, position, context.output(0), i);
    }
  }
  return OkStatus();
}

Status Size(KernelContext& context) {
  EAGERD_ASSIGN_OR_RETURN(const std::shared_ptr<Table> table, TableOf(context));
  const std::shared_ptr<const Entries> entries = table->Snapshot();
  context.output(0).elements<int64_t>()[0] = entries == nullptr ? 0 : entries->index.size();
  return OkStatus();
}

// In the order in which the keys were given.
Status Export(KernelContext& context) {
  EAGERD_ASSIGN_OR_RETURN(const std::shared_ptr<Table> table, TableOf(context));
  EAGERD_RETURN_IF_ERROR(table->RequireTypes(context.output_dtype(0), context.output_dtype(1)));
  const std::shared_ptr<const Entries> entries = table->Snapshot();
  if (entries == nullptr && !table->is_mutable) return Aborted("the table is not initialized");
  const int64_t size = entries != nullptr ? entries->index.size() : 0;
  EAGERD_ASSIGN_OR_RETURN(Tensor keys, context.Allocate(table->key_dtype, {size}));
  EAGERD_ASSIGN_OR_RETURN(Tensor values, context.Allocate(table->value_dtype, {size}));
  for (int64_t from = 0, to = 0; to < size; ++from) {
    const KeyIndex& index = entries->index;
    EAGERD_RETURN_IF_ERROR(CheckNowAndThen(context, from));
    if (index.Find(index.keys(), from) != from) continue;
    CopyElement(index.keys(), from, keys, to);
    CopyElement(entries->values, from, values, to++);
  }
  context.SetOutput(0, std::move(keys));
  context.SetOutput(1, std::move(values));
  return OkStatus();
}

}  // namespace

void RegisterTableKernels(KernelRegistry& kernels) {
  kernels.Add("HashTableV2", MakeNamedTable).HostOnly();
  kernels.Add("MutableHashTableV2", MakeNamedTable).HostOnly();
  kernels.Add("AnonymousHashTable", MakeAnonymousTable).HostOnly();
  kernels.Add("LookupTableImportV2", Import).HostOnly();
  kernels.Add("LookupTableInsertV2", Insert).HostOnly();
  kernels.Add("LookupTableRemoveV2", Remove).HostOnly();
  kernels.Add("InitializeTableV2", Initialize).HostOnly();
  kernels.Add("InitializeTableFromTextFileV2", ImportTextFile).HostOnly();
  kernels.Add("LookupTableFindV2", Find).HostOnly();
  kernels.Add("LookupTableSizeV2", Size).HostOnly();
  kernels.Add("LookupTableExportV2", Export).HostOnly().SetsOwnOutputs();
}

}  // namespace eagerd
