// Ownership of the handles and descriptors of NVIDIA's libraries.
#pragma once

#include <memory>
#include <type_traits>

#include "runtime/core/status.h"

namespace eagerd::cuda {

template <typename Handle, typename Result>
using LibraryObject = std::unique_ptr<std::remove_pointer_t<Handle>, Result (*)(Handle)>;

// Calls create(&handle, arguments...), whose result `api` checks.
template <typename Api, typename Handle, typename Result, typename Create, typename... Arguments>
StatusOr<LibraryObject<Handle, Result>> MakeLibraryObject(const Api& api, Result (*destroy)(Handle),
                                                          Create create, Arguments... arguments) {
  Handle handle = nullptr;
  EAGERD_RETURN_IF_ERROR(api.Check(create(&handle, arguments...)));
  return LibraryObject<Handle, Result>(handle, destroy);
}

}  // namespace eagerd::cuda
