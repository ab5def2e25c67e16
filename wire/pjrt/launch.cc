#include "wire/pjrt/launch.h"

#include <algorithm>

#include "wire/pjrt/shapes.h"

namespace eagerd::pjrt {
namespace {

bool IsEmpty(const pb::Shape& shape) { return HostBytesOf(shape).value_or(1) == 0; }

bool Fits(const pb::Shape& given, const pb::Shape& parameter) {
  // Some callers pass an empty array for a token.
  if (FindElementType(parameter.type())->bits == 0) return IsEmpty(given);
  return given.type() == parameter.type() && std::ranges::equal(given.dims(), parameter.dims()) &&
         (std::ranges::equal(given.minor_to_major(), parameter.minor_to_major()) || IsEmpty(given));
}

}  // namespace

Status CheckExecutable(const pb::Platform& platform, const pb::Executable& executable) {
  for (const pb::Shape& shape : executable.parameters())
    EAGERD_RETURN_IF_ERROR(HostBytesOf(shape).status());
  for (const pb::Executable::Output& output : executable.outputs())
    EAGERD_RETURN_IF_ERROR(HostBytesOf(output.shape()).status());
  const auto is_device = [&](uint32_t device) { return device < platform.devices_size(); };
  const auto is_parameter = [&](uint32_t index) { return index < executable.parameters_size(); };
  if (std::ranges::all_of(executable.devices(), is_device) &&
      std::ranges::all_of(executable.donated(), is_parameter)) {
    return OkStatus();
  }
  return Internal("a compiled program names a device or a parameter that is not there");
}

StatusOr<Launch> Launch::Plan(const pb::Platform& platform, const pb::Executable& executable,
                              const pb::Execute& execute) {
  Launch launch(executable, execute);
  const std::string& name = executable.name();
  launch.devices_.assign(executable.devices().begin(), executable.devices().end());
  if (execute.has_device()) {
    if (launch.devices_.size() > 1)
      return Unimplemented(name, " must be launched on all its devices at once");
    if (execute.device() >= platform.devices_size() ||
        (!launch.devices_.empty() && launch.devices_[0] != execute.device())) {
      return InvalidArgument(name, " was not compiled for device ", execute.device());
    }
    launch.devices_ = {execute.device()};
  }
  if (launch.devices_.empty()) return InvalidArgument(name, " is portable, and needs a device");
  const int each = executable.parameters_size();
  if (execute.arguments_size() != launch.devices_.size() * each) {
    return InvalidArgument(name, " takes ", each, " arguments on each of ", launch.devices_.size(),
                           " devices, but got ", execute.arguments_size(), " in all");
  }
  std::vector<bool> is_kept(each);
  for (const int64_t parameter : execute.kept()) {
    if (parameter >= 0 && parameter < each) is_kept[parameter] = true;
  }
  for (int first = 0; first < execute.arguments_size(); first += each) {
    for (const uint32_t parameter : executable.donated()) {
      if (!is_kept[parameter]) launch.donated_.push_back(first + static_cast<int>(parameter));
    }
  }
  return launch;
}

Status Launch::Check(absl::Span<const Argument> arguments) const {
  const size_t each = executable_->parameters_size();
  for (size_t i = 0; i < arguments.size(); ++i) {
    const pb::Shape& parameter = executable_->parameters(static_cast<int>(i % each));
    if (!Fits(*arguments[i].shape, parameter)) {
      return InvalidArgument("argument ", i % each, " of ", executable_->name(), " must be ",
                             ShapeText(parameter), ", but is ", ShapeText(*arguments[i].shape));
    }
    if (arguments[i].device != devices_[i / each]) {
      return InvalidArgument("argument ", i % each, " of ", executable_->name(),
                             " must lie on device ", devices_[i / each], ", but is on device ",
                             arguments[i].device);
    }
  }
  return CheckDonations();
}

Status Launch::CheckDonations() const {
  if (donated_.empty()) return OkStatus();
  std::vector<uint64_t> ids(execute_->arguments().begin(), execute_->arguments().end());
  std::ranges::sort(ids);
  for (const int place : donated_) {
    if (std::ranges::equal_range(ids, execute_->arguments(place)).size() == 1) continue;
    return InvalidArgument("argument ", place % executable_->parameters_size(), " of ",
                           executable_->name(),
                           " is donated, so the same buffer cannot be another argument too");
  }
  return OkStatus();
}

}  // namespace eagerd::pjrt
