// An element of a string tensor.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "runtime/core/memory_charge.h"

namespace eagerd {

// Immutable. Copies share their bytes, and the charge for them, so tiling a string costs little.
class StringElement {
 public:
  // What a string that is not empty is charged beside its characters.
  static constexpr size_t kOverhead = 96;

  StringElement() = default;
  // Counts against no limit, so it is not for a worker.
  explicit StringElement(std::string_view text);

  // These count against the allocator's limit until the last copy goes.
  static StatusOr<StringElement> Create(std::string_view text, Allocator& allocator);
  // `append` must add `size` bytes to the empty string that it is given, which has room for them.
  static StatusOr<StringElement> Build(size_t size, Allocator& allocator,
                                       absl::FunctionRef<void(std::string&)> append);

  std::string_view view() const { return text_ ? text_->bytes : std::string_view(); }

 private:
  struct Text {
    MemoryCharge charge;
    std::string bytes;
  };

  std::shared_ptr<const Text> text_;
};

}  // namespace eagerd
