#include "runtime/core/string_element.h"

namespace eagerd {

StringElement::StringElement(std::string_view text)
    : StringElement(*Create(text, HeapAllocator())) {}

StatusOr<StringElement> StringElement::Create(std::string_view text, Allocator& allocator) {
  return Build(text.size(), allocator, [&](std::string& bytes) { bytes += text; });
}

StatusOr<StringElement> StringElement::Build(size_t size, Allocator& allocator,
                                             absl::FunctionRef<void(std::string&)> append) {
  StringElement element;
  if (size == 0) return element;
  MemoryCharge charge(allocator);
  EAGERD_RETURN_IF_ERROR(charge.Add(size + kOverhead, "strings"));
  auto text = std::make_shared<Text>(Text{std::move(charge), {}});
  text->bytes.reserve(size);
  append(text->bytes);
  element.text_ = std::move(text);
  return element;
}

}  // namespace eagerd
