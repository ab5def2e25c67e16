// Commits the fault that its argument names, to show that a sanitized build would report it.
#include <cstdlib>
#include <limits>
#include <string>
#include <thread>

#include "runtime/cpu/host_allocator.h"

namespace eagerd {
namespace {

void Touch(void* bytes, size_t offset) { static_cast<volatile char*>(bytes)[offset] = 1; }

void Commit(const std::string& fault, size_t size) {
  cpu::HostAllocator device(size_t{1} << 30);
  Allocator& allocator = fault.ends_with("_heap") ? HeapAllocator() : device;
  std::shared_ptr<Buffer> buffer = allocator.Allocate(size).value();
  char* const bytes = static_cast<char*>(buffer->data());
  if (fault.starts_with("overrun")) {
    Touch(bytes, size);
  } else if (fault.starts_with("reuse")) {
    buffer.reset();
    Touch(bytes, 0);
  } else if (fault == "leak") {
    std::thread([size] {
      void* volatile lost = std::malloc(size);
      Touch(lost, 0);
    }).join();
  } else if (fault == "overflow") {
    *bytes = static_cast<char>(std::numeric_limits<int>::max() + static_cast<int>(size));
  } else if (fault == "race") {
    const std::jthread other([bytes] { *bytes = 1; });
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    *bytes = 2;
  }
}

}  // namespace
}  // namespace eagerd

int main(int argc, char** argv) {
  if (argc != 3) return EXIT_FAILURE;
  eagerd::Commit(argv[1], std::stoul(argv[2]));
}
