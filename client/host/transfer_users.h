// Tells which ops and functions may run a host transfer.
#pragma once

#include "runtime/ops/function_library.h"

namespace eagerd {

// Whether any of the named ops and functions is one, or may call one.
bool MayRunTransfers(std::vector<std::string> names, const FunctionLibrary& functions);
bool MayRunTransfers(const tf::FunctionDef& def, const FunctionLibrary& functions);

}  // namespace eagerd
