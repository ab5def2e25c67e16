#include "client/session/step_builder.h"

#include "client/graph/to_function.h"
#include "client/host/transfer_users.h"
#include "client/session/adapt.h"
#include "client/session/file_ops.h"
#include "client/session/offer.h"

namespace eagerd {
namespace {

// Has a stash to itself, and empties it at the end.
class StashLease {
 public:
  StashLease(std::mutex& mutex, Stash& stash) : lock_(mutex), stash_(stash) {}
  StashLease(const StashLease&) = delete;
  // If the worker is lost, the next run says so.
  ~StashLease() {
    CatchExceptions([this] { return stash_.Clear(); }).IgnoreError();
  }

 private:
  const std::lock_guard<std::mutex> lock_;
  Stash& stash_;
};

}  // namespace

StepBuilder::StepBuilder(std::shared_ptr<const Cluster> cluster, std::string model_folder)
    : cluster_(std::move(cluster)),
      site_{cluster_->preferred_devices().front(), cluster_->devices().front()},
      model_folder_(std::move(model_folder)),
      constants_(site_.cpu, "eagerd-constants"),
      files_(site_.cpu, "eagerd-files") {}

StatusOr<StepBuilder::Step> StepBuilder::Build(const Graph& graph, const StepSpec& spec,
                                               absl::Span<const HandlePtr> feeds) {
  std::unique_lock lock(mutex_);
  EAGERD_ASSIGN_OR_RETURN(tf::FunctionDef def, Extract(graph, spec));
  std::vector<SavePath> saves = SavePathsOf(def, library_);
  const bool has_transfers = MayRunTransfers(def, library_);
  Step step;
  if (FileOps::AreReachedBy(def, library_)) {
    const FunctionLibrary library = library_;
    lock.unlock();
    EAGERD_ASSIGN_OR_RETURN(step, BuildWithFiles(def, library, feeds));
  } else {
    lock.unlock();
    EAGERD_ASSIGN_OR_RETURN(step.function, RemoteFunction::Create(site_, std::move(def)));
  }
  step.saves = std::move(saves);
  step.has_transfers = has_transfers;
  return step;
}

StatusOr<tf::FunctionDef> StepBuilder::Extract(const Graph& graph, const StepSpec& spec) {
  auto lock = graph.Lock();
  EAGERD_ASSIGN_OR_RETURN(tf::FunctionDef def, StepToFunction(graph, "eagerd_step", spec.feeds,
                                                              spec.fetches, spec.targets));
  const std::vector<const Function*> callees = graph.library().CalledBy(def);
  if (std::exchange(revision_, graph.revision()) != graph.revision()) constants_.Forget();
  lock.unlock();

  NameState(def);
  EAGERD_RETURN_IF_ERROR(Adapt("", def));
  EAGERD_RETURN_IF_ERROR(AddCallees(callees));
  return def;
}

Status StepBuilder::Adapt(std::string_view scope, tf::FunctionDef& function) {
  LocalizeDevices(*cluster_, function);
  return StashConstants(scope, *site_.device, constants_, function);
}

Status StepBuilder::AddCallees(absl::Span<const Function* const> callees) {
  FunctionLibrary extended = library_;
  std::vector<const tf::FunctionDef*> added;
  for (const Function* callee : callees) {
    const std::string& name = callee->schema.name;
    if (extended.Find(name) != nullptr) continue;
    tf::FunctionDef def = callee->def;
    EAGERD_RETURN_IF_ERROR(Adapt(name, def));
    EAGERD_RETURN_IF_ERROR(extended.Add(def, HeapAllocator()));
    added.push_back(&extended.Find(name)->def);
  }
  EAGERD_RETURN_IF_ERROR(constants_.Flush());
  EAGERD_RETURN_IF_ERROR(OfferFunctions(site_.cpu, added));
  library_ = std::move(extended);
  return OkStatus();
}

StatusOr<StepBuilder::Step> StepBuilder::BuildWithFiles(const tf::FunctionDef& def,
                                                        const FunctionLibrary& library,
                                                        absl::Span<const HandlePtr> feeds) {
  Step step = {.files = std::make_shared<StashLease>(files_mutex_, files_)};
  FileOps file_ops(library, model_folder_, files_, site_.cpu->full_name);
  EAGERD_ASSIGN_OR_RETURN(tf::FunctionDef replaced, file_ops.Replace(def, feeds));
  EAGERD_RETURN_IF_ERROR(files_.Flush());
  EAGERD_ASSIGN_OR_RETURN(step.function,
                          RemoteFunction::Create(site_, std::move(replaced), file_ops.callees()));
  step.excuse = file_ops.excuse();
  return step;
}

}  // namespace eagerd
