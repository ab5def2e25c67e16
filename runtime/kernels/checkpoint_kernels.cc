#include "runtime/checkpoint/reader.h"
#include "runtime/checkpoint/writer.h"
#include "runtime/device/kernel_registry.h"
#include "runtime/files/merge.h"
#include "runtime/files/replacement.h"

namespace eagerd {
namespace {

constexpr int kPrefix = 0;
constexpr int kNames = 1;
constexpr int kSlices = 2;
constexpr int kFirstTensor = 3;

// A restore starts again if a save replaces the checkpoint while its files are being opened.
constexpr int kRestoreAttempts = 100;

std::string_view TextOf(const KernelContext& context, int input, int element = 0) {
  return context.input(input).elements<StringElement>()[element].view();
}

std::optional<TensorSlice> SliceOf(const KernelContext& context, int tensor) {
  return *TensorSlice::Parse(TextOf(context, kSlices, tensor));
}

checkpoint::ReadBudget BudgetOf(const KernelContext& context) {
  return {context.host().allocator(), context.FreeHostBytes(), context.caller().cancellation};
}

// A tensor can repeat one long string at little cost, but the index copies each name a few times.
Status RequireRoomForNames(const KernelContext& context, int input) {
  constexpr size_t kCopies = 8;
  checkpoint::ReadBudget budget = BudgetOf(context);
  for (const StringElement& name : context.input(input).elements<StringElement>()) {
    EAGERD_RETURN_IF_ERROR(budget.Spend(kCopies * name.view().size()));
  }
  return OkStatus();
}

Status Save(KernelContext& context, const DataDirectory& directory) {
  EAGERD_RETURN_IF_ERROR(RequireRoomForNames(context, kNames));
  EAGERD_ASSIGN_OR_RETURN(const std::unique_ptr<Replacement> replacement,
                          Replacement::Begin(directory, CheckpointPrefix(TextOf(context, kPrefix)),
                                             /*num_shards=*/1, BudgetOf(context)));
  EAGERD_ASSIGN_OR_RETURN(NewFile data, replacement->CreateShard(0));
  checkpoint::Writer writer(data, context.host().allocator());
  const auto to_host = [&](const Tensor& tensor) { return context.ToHost(tensor); };
  for (int i = 0; kFirstTensor + i < context.num_inputs(); ++i) {
    EAGERD_ASSIGN_OR_RETURN(const Tensor tensor, to_host(context.input(kFirstTensor + i)));
    EAGERD_RETURN_IF_ERROR(
        writer.Add(std::string(TextOf(context, kNames, i)), SliceOf(context, i), tensor, to_host));
  }
  EAGERD_RETURN_IF_ERROR(data.Finish());
  return replacement->Commit(std::move(writer).Finish());
}

Status TryToRestore(KernelContext& context, const DataDirectory& directory) {
  SavedCheckpoint files(directory, CheckpointPrefix(TextOf(context, kPrefix)));
  checkpoint::ReadBudget budget = BudgetOf(context);
  EAGERD_ASSIGN_OR_RETURN(checkpoint::Reader reader, checkpoint::Reader::Open(files, budget));
  Tensors tensors;
  for (int i = 0; i < context.num_outputs(); ++i) {
    EAGERD_ASSIGN_OR_RETURN(
        tensors.emplace_back(),
        reader.Read(TextOf(context, kNames, i), context.output_dtype(i), SliceOf(context, i)));
  }
  for (int i = 0; i < context.num_outputs(); ++i) context.SetOutput(i, std::move(tensors[i]));
  return OkStatus();
}

Status Restore(KernelContext& context, const DataDirectory& directory) {
  for (int attempt = 1;; ++attempt) {
    Status status = TryToRestore(context, directory);
    if (!absl::IsAborted(status) || attempt == kRestoreAttempts) return status;
  }
}

Status Merge(KernelContext& context, const DataDirectory& directory) {
  EAGERD_RETURN_IF_ERROR(RequireRoomForNames(context, 0));
  std::vector<CheckpointPrefix> parts;
  for (const StringElement& text : context.input(0).elements<StringElement>()) {
    if (parts.size() == checkpoint::kMaxShards) return InvalidArgument("too many checkpoints");
    parts.emplace_back(text.view());
  }
  return MergeCheckpoints(directory, parts, CheckpointPrefix(TextOf(context, 1)),
                          {.skips_missing_parts = context.attr<bool>("allow_missing_files"),
                           .removes_empty_folders = context.attr<bool>("delete_old_dirs")},
                          BudgetOf(context));
}

template <Status (*kAction)(KernelContext&, const DataDirectory&)>
Status InDataDirectory(KernelContext& context) {
  EAGERD_RETURN_IF_ERROR(RequireDataDirectory(context.data_directory()));
  return kAction(context, *context.data_directory());
}

}  // namespace

void RegisterCheckpointKernels(KernelRegistry& kernels) {
  // A save downloads one tensor at a time, so that a model need not fit in host memory.
  kernels.Add("SaveV2", InDataDirectory<Save>).HostOnly().ForwardsInputs();
  kernels.Add("RestoreV2", InDataDirectory<Restore>).HostOnly().SetsOwnOutputs();
  kernels.Add("MergeV2Checkpoints", InDataDirectory<Merge>).HostOnly();
}

}  // namespace eagerd
