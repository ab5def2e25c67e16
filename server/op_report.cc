#include "server/op_report.h"

#include <algorithm>
#include <map>
#include <vector>

#include "absl/strings/str_join.h"
#include "runtime/core/dtype.h"
#include "runtime/core/status.h"

namespace eagerd {
namespace {

// Widest first, so that a set gets its shortest description.
constexpr std::pair<const char*, DTypeSet> kGroups[] = {
    {"any", kAllTypes},       {"numbers", kNumberTypes},   {"reals", kRealTypes},
    {"floats", kFloatTypes},  {"complex", kComplexTypes},  {"integers", kIntegerTypes},
    {"signed", kSignedTypes}, {"unsigned", kUnsignedTypes}};

std::string FormatTypes(DTypeSet types) {
  std::vector<std::string> words;
  for (const auto& [name, group] : kGroups) {
    if ((types & group) != group) continue;
    words.emplace_back(name);
    types = types - group;
  }
  for (DType dtype : types.ToVector()) words.push_back(NameOf(dtype));
  return absl::StrJoin(words, ", ");
}

// Empty if some attribute has no type left.
std::string FormatKernel(const tf::KernelDef& kernel) {
  std::vector<std::string> attrs;
  for (const tf::KernelDef::AttrConstraint& constraint : kernel.constraint()) {
    DTypeSet types;
    for (int number : constraint.allowed_values().list().type()) {
      types = types | DTypeSet{static_cast<DType>(number)};
    }
    if (types.empty()) return "";
    attrs.push_back(Cat("`", constraint.name(), "`: ", FormatTypes(types)));
  }
  return attrs.empty() ? "yes" : absl::StrJoin(attrs, "; ");
}

}  // namespace

std::string FormatOps(const v1::WorkerInfo& info) {
  std::vector<std::string> device_types;
  std::map<std::string, std::map<std::string, std::string>> cells;  // By op and device type.
  for (const v1::DeviceInfo& device : info.devices()) {
    if (std::ranges::count(device_types, device.type()) > 0) continue;
    device_types.push_back(device.type());
    for (const tf::KernelDef& kernel : device.kernels().kernel()) {
      cells[kernel.op()][device.type()] = FormatKernel(kernel);
    }
  }

  std::string text = Cat("| Op | ", absl::StrJoin(device_types, " | "), " |\n|---|");
  for (size_t i = 0; i < device_types.size(); ++i) text += "---|";
  for (auto& [op, row] : cells) {
    absl::StrAppend(&text, "\n| `", op, "` |");
    for (const std::string& type : device_types) {
      const std::string& cell = row[type];
      const bool repeats = type != device_types.front() && cell == row[device_types.front()];
      absl::StrAppend(&text, " ", cell.empty() ? "no" : (repeats ? "same" : cell), " |");
    }
  }
  return text + '\n';
}

}  // namespace eagerd
