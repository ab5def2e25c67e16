// Shows AddressSanitizer the ends of buffers that lie in larger or reused blocks. In any other
// build these do nothing.
#pragma once

#include <cstddef>

#include "absl/base/config.h"

#ifdef ABSL_HAVE_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#endif

namespace eagerd {

// Any access to the bytes is then reported. Freeing them ends that, but unmapping them does not.
inline void FenceOff([[maybe_unused]] const void* start, [[maybe_unused]] size_t size) {
#ifdef ABSL_HAVE_ADDRESS_SANITIZER
  __asan_poison_memory_region(start, size);
#endif
}

inline void Unfence([[maybe_unused]] const void* start, [[maybe_unused]] size_t size) {
#ifdef ABSL_HAVE_ADDRESS_SANITIZER
  __asan_unpoison_memory_region(start, size);
#endif
}

// Leaves only `data` open, of the block that holds it.
inline void FenceAround(const void* data, size_t size, const void* block, size_t block_size) {
  FenceOff(block, block_size);
  Unfence(data, size);
}

}  // namespace eagerd
