#include "runtime/device/memory_owner.h"

#include <utility>

namespace eagerd {
namespace {

std::atomic<uint64_t> last_id = 0;
thread_local MemoryOwner* current = nullptr;

}  // namespace

MemoryOwner::MemoryOwner(GpuBudget* budget) : id_(++last_id), budget_(budget) {}

MemoryOwner* MemoryOwner::Current() { return current; }

ScopedMemoryOwner::ScopedMemoryOwner(MemoryOwner& owner) : outer_(std::exchange(current, &owner)) {}

ScopedMemoryOwner::~ScopedMemoryOwner() { current = outer_; }

}  // namespace eagerd
