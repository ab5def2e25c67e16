#include "client/host/transfer_users.h"

#include "runtime/ops/host_transfer.h"

namespace eagerd {

bool MayRunTransfers(std::vector<std::string> names, const FunctionLibrary& functions) {
  std::set<const Function*> seen;
  while (!names.empty()) {
    if (IsHostTransfer(names.back())) return true;
    const std::shared_ptr<const Function> function = functions.Find(names.back());
    names.pop_back();
    if (function != nullptr && seen.insert(function.get()).second)
      names.insert(names.end(), function->mentioned.begin(), function->mentioned.end());
  }
  return false;
}

bool MayRunTransfers(const tf::FunctionDef& def, const FunctionLibrary& functions) {
  std::set<std::string> names;
  for (const tf::NodeDef& node : def.node_def()) names.merge(NamesIn(node));
  return MayRunTransfers({names.begin(), names.end()}, functions);
}

}  // namespace eagerd
