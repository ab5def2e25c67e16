#include <gmock/gmock.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstring>
#include <random>
#include <thread>

#include "runtime/cpu/host_allocator.h"
#include "tests/device_suite/array.h"

namespace eagerd::cpu {
namespace {

using suite::Must;
using testing::AllOf;
using testing::HasSubstr;

constexpr size_t kMiB = size_t{1} << 20;

bool IsMapped(void* page) { return msync(page, 1, MS_ASYNC) == 0; }

int64_t PageFaults() {
  rusage usage;
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_minflt;
}

TEST(HostAllocator, AlignsAndCountsExactly) {
  HostAllocator allocator(100 * kMiB);
  std::vector<std::shared_ptr<Buffer>> buffers;
  size_t total = 0;
  for (size_t size : {0, 1, 64, 65, 4097, 131'008, 131'009, 131'072, 131'073, 5'000'001}) {
    buffers.push_back(Must(allocator.Allocate(size)));
    EXPECT_EQ(buffers.back()->size(), size);
    EXPECT_EQ(buffers.back()->device(), nullptr);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(buffers.back()->data()) % kHostAlignment, 0);
    std::memset(buffers.back()->data(), 1, size);
    total += size;
    EXPECT_EQ(allocator.bytes_in_use(), total);
  }
  buffers.clear();
  EXPECT_EQ(allocator.bytes_in_use(), 0);
}

TEST(HostAllocator, RefusesToPassItsLimitAndRecovers) {
  HostAllocator allocator(1000);
  std::shared_ptr<Buffer> held = Must(allocator.Allocate(600));
  const Status refusal = allocator.Allocate(401).status();
  EXPECT_EQ(refusal.code(), absl::StatusCode::kResourceExhausted);
  EXPECT_THAT(refusal.ToString(), AllOf(HasSubstr("401"), HasSubstr("600"), HasSubstr("1000")));
  EXPECT_FALSE(allocator.Allocate(SIZE_MAX).ok());
  EXPECT_TRUE(allocator.Allocate(400).ok());
  held.reset();
  EXPECT_TRUE(allocator.Allocate(1000).ok());
}

TEST(HostAllocator, ReportsWhatTheSystemRefuses) {
  HostAllocator allocator(SIZE_MAX);
  for (size_t size : {size_t{1} << 59, SIZE_MAX}) {
    EXPECT_EQ(allocator.Allocate(size).status().code(), absl::StatusCode::kResourceExhausted);
  }
  EXPECT_EQ(allocator.bytes_in_use(), 0);
}

TEST(HostAllocator, ReusesPagesUntilTrimmed) {
  HostAllocator allocator(100 * kMiB);
  int64_t faults = 0;  // Only while writing: a sanitizer's malloc has faults of its own.
  const auto use = [&](size_t size) {
    const std::shared_ptr<Buffer> buffer = Must(allocator.Allocate(size));
    faults -= PageFaults();
    std::memset(buffer->data(), 1, size);
    faults += PageFaults();
    return buffer->data();
  };
  void* const memory = use(kMiB);
  faults = 0;
  for (size_t less = 0; less < 100; ++less) EXPECT_EQ(use(kMiB - less), memory);
  EXPECT_LT(faults, 100);
  EXPECT_TRUE(IsMapped(memory));

  allocator.Trim();
  EXPECT_FALSE(IsMapped(memory));
  EXPECT_EQ(allocator.bytes_cached(), 0);
}

TEST(HostAllocator, BoundsItsCache) {
  HostAllocator allocator(64 * kMiB);
  for (size_t size = kMiB; size <= 20 * kMiB; size += kMiB) {
    Must(allocator.Allocate(size));
    EXPECT_GT(allocator.bytes_cached(), 0);
    EXPECT_LE(allocator.bytes_cached(), 16 * kMiB);
  }
  const std::shared_ptr<Buffer> most = Must(allocator.Allocate(60 * kMiB));
  EXPECT_LE(allocator.bytes_cached(), 4 * kMiB);
}

TEST(HostAllocator, KeepsTheBuffersOfThreadsApart) {
  HostAllocator allocator(16 * kMiB);
  std::vector<std::jthread> threads;
  for (char mark = 1; mark <= 4; ++mark) {
    threads.emplace_back([&, mark] {
      std::mt19937 random(mark);
      for (int i = 0; i < 500; ++i) {
        const size_t size = random() % (size_t{4} << random() % 20);
        const std::shared_ptr<Buffer> buffer = Must(allocator.Allocate(size));
        const std::string_view bytes(static_cast<char*>(std::memset(buffer->data(), mark, size)),
                                     size);
        std::this_thread::yield();
        EXPECT_EQ(bytes.find_first_not_of(mark), bytes.npos);
        if (i % 100 == 0) allocator.Trim();
      }
    });
  }
  threads.clear();
  EXPECT_EQ(allocator.bytes_in_use(), 0);
}

}  // namespace
}  // namespace eagerd::cpu
