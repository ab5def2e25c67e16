#include "server/pjrt/host/compile_options.h"

#include <algorithm>
#include <set>

#include "absl/strings/match.h"
#include "eagerd/xla/compile_options.pb.h"

namespace eagerd::pjrt {
namespace {

Status CheckAssignment(const xla::BuildOptions& build, const pb::Platform& platform) {
  const xla::DeviceAssignment& assignment = build.assignment();
  std::set<int64_t> unused;
  for (const pb::Platform::Device& device : platform.devices()) unused.insert(device.id());
  bool is_whole = assignment.num_replicas() == build.num_replicas() &&
                  assignment.num_partitions() == build.num_partitions() &&
                  assignment.partitions_size() == build.num_partitions();
  for (const xla::DeviceAssignment::Partition& partition : assignment.partitions()) {
    is_whole = is_whole && partition.device_ids_size() == build.num_replicas();
    for (const int64_t id : partition.device_ids()) {
      if (unused.erase(id) == 0)
        return InvalidArgument("device ", id, " is assigned twice, or the worker has none such");
    }
  }
  if (is_whole) return OkStatus();
  return InvalidArgument("the device assignment does not have ", build.num_replicas(),
                         " replicas of ", build.num_partitions(), " partitions");
}

Status VetBuild(xla::BuildOptions& build, const pb::Platform& platform) {
  build.mutable_unknown_fields()->clear();
  build.set_process_count(1);
  if (build.num_replicas() == 0) build.set_num_replicas(1);
  if (build.num_partitions() == 0) build.set_num_partitions(1);
  const int devices = platform.devices_size();
  if (build.num_replicas() < 0 || build.num_partitions() < 0 ||
      build.num_replicas() > devices / build.num_partitions()) {
    return InvalidArgument("cannot run ", build.num_replicas(), " replicas of ",
                           build.num_partitions(), " partitions on ", devices, " devices");
  }
  if (build.device_ordinal() < -1 || build.device_ordinal() >= devices)
    return InvalidArgument("the worker has no device of ordinal ", build.device_ordinal());
  return build.has_assignment() ? CheckAssignment(build, platform) : OkStatus();
}

// An override sets a debug option by its name.
Status VetOverride(xla::CompileOptions::Override& option) {
  option.mutable_unknown_fields()->clear();
  option.mutable_value()->mutable_unknown_fields()->clear();
  if (!option.value().has_text() && !absl::StrContains(option.name(), "dump")) return OkStatus();
  return absl::PermissionDeniedError(
      Cat("a client may not set the compiler option '", option.name(),
          "': text could name the worker's files, and dumps would write some. Its operator can "
          "set it in XLA_FLAGS"));
}

}  // namespace

StatusOr<std::string> VetCompileOptions(const std::string& serialized,
                                        const pb::Platform& platform) {
  xla::CompileOptions options;
  if (!options.ParseFromString(serialized))
    return InvalidArgument("the compile options are no CompileOptionsProto");
  options.mutable_unknown_fields()->clear();
  if (options.tuples_arguments()) return Unimplemented("eagerd does not pass arguments in a tuple");
  EAGERD_RETURN_IF_ERROR(VetBuild(*options.mutable_build(), platform));
  for (xla::CompileOptions::Override& option : *options.mutable_overrides())
    EAGERD_RETURN_IF_ERROR(VetOverride(option));
  return options.SerializeAsString();
}

std::string WithoutXnnpack(const std::string& serialized) {
  xla::CompileOptions more;
  xla::CompileOptions::Override& option = *more.add_overrides();
  option.set_name(kXnnpackOption);
  option.mutable_value()->set_flag(false);
  return serialized + more.SerializeAsString();  // Messages in a row are merged.
}

}  // namespace eagerd::pjrt
