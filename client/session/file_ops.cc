#include "client/session/file_ops.h"

#include <algorithm>

#include "absl/strings/escaping.h"
#include "client/session/local_files.h"
#include "runtime/files/text_table.h"
#include "runtime/ops/registry.h"

namespace eagerd {
namespace {

constexpr char kRestore[] = "RestoreV2";
constexpr char kTextTable[] = "InitializeTableFromTextFileV2";

// Keeps a function well under the size that a message can have.
constexpr size_t kMostInlinedBytes = size_t{64} << 20;

std::set<std::string> ReadersIn(const FunctionLibrary& library) {
  std::set<std::string> names = library.WithCallers(kRestore);
  names.merge(library.WithCallers(kTextTable));
  return names;
}

StatusOr<BoundOp> BindNode(const tf::NodeDef& node, absl::Span<const DType> input_types) {
  EAGERD_ASSIGN_OR_RETURN(AttrMap attrs, AttrDecoder().Decode(node.attr()));
  return BoundOp::Bind(*OpRegistry::Global().Find(node.op()), std::move(attrs), input_types);
}

// Takes the node's inputs from `first` on. What it waited for comes back as control inputs.
std::vector<std::string> TakeInputs(tf::NodeDef& node, int first, const CallScope& scope) {
  std::set<std::string> controls;
  for (int i = first; i < node.input_size(); ++i) {
    const std::string_view producer = ProducerOf(node.input(i));
    if (scope.nodes.contains(ToAbsl(producer))) controls.insert(Cat("^", producer));
  }
  node.mutable_input()->DeleteSubrange(first, node.input_size() - first);
  return {controls.begin(), controls.end()};
}

DType TypeAttrOf(const tf::NodeDef& node, const char* name) {
  const auto found = node.attr().find(name);
  return found == node.attr().end() ? DType::kInvalid : static_cast<DType>(found->second.type());
}

}  // namespace

struct FileOps::Checkpoint {
  LocalCheckpoint files;
  std::optional<checkpoint::Reader> reader;
};

bool FileOps::AreReachedBy(const tf::FunctionDef& step, const FunctionLibrary& library) {
  const std::set<std::string> readers = ReadersIn(library);
  return std::ranges::any_of(step.node_def(), [&](const tf::NodeDef& node) {
    const Function* callee = CalleeOf(node, library);
    return readers.contains(callee != nullptr ? callee->schema.name : node.op());
  });
}

FileOps::FileOps(const FunctionLibrary& library, std::string model_folder, Stash& stash,
                 std::string cpu)
    : library_(library),
      readers_(ReadersIn(library)),
      model_folder_(std::move(model_folder)),
      stash_(stash),
      cpu_(std::move(cpu)),
      origins_(library),
      budget_(LocalReadBudget()) {}

FileOps::~FileOps() = default;

StatusOr<tf::FunctionDef> FileOps::Replace(const tf::FunctionDef& step,
                                           absl::Span<const HandlePtr> feeds) {
  feeds_ = feeds;
  return ReplaceIn(CallScope(step, nullptr, nullptr), /*depth=*/0);
}

StatusOr<tf::FunctionDef> FileOps::ReplaceIn(const CallScope& scope, int depth) {
  tf::FunctionDef function = scope.function;
  RenamedOutputs renamed;
  for (int i = 0; i < scope.function.node_def_size(); ++i) {
    const Site site = {scope, scope.function.node_def(i), function, *function.mutable_node_def(i)};
    const Function* callee = CalleeOf(site.original, library_);
    if (site.original.op() == kRestore) {
      EAGERD_ASSIGN_OR_RETURN(const bool is_replaced, ReplaceRestore(site));
      if (is_replaced) renamed[site.node.name()] = "output";
    } else if (site.original.op() == kTextTable) {
      EAGERD_RETURN_IF_ERROR(ReplaceTextTable(site));
    } else if (callee != nullptr && readers_.contains(callee->schema.name)) {
      EAGERD_RETURN_IF_ERROR(ReplaceCall(site, *callee, depth + 1));
    }
  }
  UpdateReferences(renamed, function);
  return function;
}

// Each call may be given other paths, so each gets a copy of the function.
Status FileOps::ReplaceCall(const Site& site, const Function& callee, int depth) {
  if (depth > kDeepestCall || callees_.size() >= kMostCalls) {
    return InvalidArgument("function '", callee.schema.name,
                           "' reads files, and is reached by over ", kMostCalls,
                           " calls or through over ", kDeepestCall, " nested ones");
  }
  EAGERD_ASSIGN_OR_RETURN(tf::FunctionDef copy,
                          ReplaceIn(CallScope(callee.def, &site.scope, &site.original), depth));
  EAGERD_RETURN_IF_ERROR(NameByContent(copy));
  if (site.node.op() == callee.schema.name) {
    site.node.set_op(copy.signature().name());
  } else {
    (*site.node.mutable_attr())["f"].mutable_func()->set_name(copy.signature().name());
  }
  callees_.push_back(std::move(copy));
  return OkStatus();
}

StatusOr<bool> FileOps::ReplaceRestore(const Site& site) {
  const StatusOr<BoundOp> op =
      BindNode(site.original, {DType::kString, DType::kString, DType::kString});
  const std::optional<std::string> prefix = PathOf(site, 0, checkpoint::kIndexSuffix);
  if (!op.ok() || !prefix) return false;
  const auto& dtypes = op->attr<std::vector<DType>>("dtypes");
  const Tensor names = StringsOf(site, 1, std::ssize(dtypes));
  const Tensor slices = StringsOf(site, 2, std::ssize(dtypes));
  for (const Tensor* texts : {&names, &slices}) {
    if (texts->valid() && texts->shape().rank() == 1) continue;
    excuse_ = Cat("node '", site.node.name(), "' has no fixed name and slice for each tensor");
    return false;
  }

  EAGERD_ASSIGN_OR_RETURN(checkpoint::Reader* const reader, OpenCheckpoint(*prefix));
  const std::vector<std::string> controls = TakeInputs(site.node, 0, site.scope);
  for (size_t i = 0; i < dtypes.size(); ++i) {
    EAGERD_ASSIGN_OR_RETURN(const std::optional<TensorSlice> slice,
                            TensorSlice::Parse(slices.elements<StringElement>()[i].view()));
    EAGERD_ASSIGN_OR_RETURN(
        Tensor value, reader->Read(names.elements<StringElement>()[i].view(), dtypes[i], slice));
    EAGERD_RETURN_IF_ERROR(AddInput(site, controls, std::move(value)));
  }
  site.node.set_op("IdentityN");
  site.node.clear_attr();
  SetAttr(site.node, "T", dtypes);
  return true;
}

Status FileOps::ReplaceTextTable(const Site& site) {
  const StatusOr<BoundOp> op = BindNode(site.original, {DType::kResource, DType::kString});
  const std::optional<std::string> path = PathOf(site, 1, "");
  if (!op.ok() || !path) return OkStatus();
  const std::optional<Origin> table = origins_.Find(site.scope, site.original.input(0));
  if (!table || table->node == nullptr || !table->node->attr().contains("key_dtype")) {
    excuse_ = Cat("the types of the table of node '", site.node.name(), "' are not fixed");
    return OkStatus();
  }
  const DType key_dtype = TypeAttrOf(*table->node, "key_dtype");
  const DType value_dtype = TypeAttrOf(*table->node, "value_dtype");
  EAGERD_ASSIGN_OR_RETURN(const auto file, OpenLocalFile(*path));
  EAGERD_ASSIGN_OR_RETURN(TextTable entries,
                          ReadTextTable(*file, op->attrs(), key_dtype, value_dtype, budget_));

  const std::vector<std::string> controls = TakeInputs(site.node, 1, site.scope);
  EAGERD_RETURN_IF_ERROR(AddInput(site, controls, std::move(entries.keys)));
  EAGERD_RETURN_IF_ERROR(AddInput(site, controls, std::move(entries.values)));
  site.node.set_op("LookupTableImportV2");
  site.node.clear_attr();
  SetAttr(site.node, "Tin", key_dtype);
  SetAttr(site.node, "Tout", value_dtype);
  return OkStatus();
}

Tensor FileOps::StringsOf(const Site& site, int input, int64_t count, bool* is_fed) {
  if (input >= site.original.input_size()) return {};
  const std::optional<Origin> origin = origins_.Find(site.scope, site.original.input(input));
  if (!origin) return {};
  if (is_fed != nullptr) *is_fed = origin->node == nullptr;
  return origin->node == nullptr ? FedStrings(*feeds_[origin->index], count)
                                 : ConstantStrings(*origin->node, count);
}

std::optional<std::string> FileOps::PathOf(const Site& site, int input, const char* suffix) {
  bool is_fed = false;
  const Tensor text = StringsOf(site, input, 1, &is_fed);
  if (!text.valid()) {
    excuse_ = Cat("the path of node '", site.node.name(), "' is not one fed or constant string");
    return std::nullopt;
  }
  std::string path(text.elements<StringElement>()[0].view());
  if (LiesInside(path, model_folder_) || (is_fed && MayExist(path + suffix))) return path;
  excuse_ = Cat("'", absl::Utf8SafeCHexEscape(path), suffix,
                is_fed ? "' is not on the program's machine"
                       : "' is neither fed nor in a SavedModel's folder");
  return std::nullopt;
}

StatusOr<checkpoint::Reader*> FileOps::OpenCheckpoint(const std::string& prefix) {
  std::unique_ptr<Checkpoint>& entry = checkpoints_[prefix];
  if (entry == nullptr) entry = std::make_unique<Checkpoint>(LocalCheckpoint(prefix));
  if (!entry->reader) {
    EAGERD_ASSIGN_OR_RETURN(checkpoint::Reader reader,
                            checkpoint::Reader::Open(entry->files, budget_));
    entry->reader.emplace(std::move(reader));
  }
  return &*entry->reader;
}

Status FileOps::AddInput(const Site& site, absl::Span<const std::string> controls, Tensor value) {
  const std::string name = Cat(site.node.name(), "/eagerd_value_", site.node.input_size());
  const size_t bytes = MemoryOf(value);
  const bool is_inlined = !kValueTypes.contains(value.dtype()) ||
                          (bytes < kSmallestStashed && bytes_inlined_ < kMostInlinedBytes);
  tf::NodeDef& source = AddNode(site.function, name, "Const");
  source.set_device(cpu_);
  source.mutable_input()->Add(controls.begin(), controls.end());
  site.node.add_input(Cat(name, is_inlined ? ":output:0" : ":value:0"));
  if (is_inlined) {
    bytes_inlined_ += bytes;
    SetAttr(source, "dtype", value.dtype());
    SetAttr(source, "value", value);
    return OkStatus();
  }
  const std::string slot = Cat(tensors_stashed_++);
  EAGERD_RETURN_IF_ERROR(stash_.Put(slot, std::move(value), cpu_));
  stash_.Read(slot, source, site.function);
  return OkStatus();
}

}  // namespace eagerd
