// The elements of a dataset: what they must look like, and where they wait.
#pragma once

#include <deque>
#include <vector>

#include "runtime/ops/bound_op.h"

namespace eagerd::data {

// Its components, all in host memory.
using Element = Tensors;

struct ElementSpec {
  // From an op's attributes, which its shape function has vetted.
  static ElementSpec Of(const BoundOp& op);

  Status CheckTypes(const Element& element) const;
  Status CheckTypesAndShapes(const Element& element) const;
  // Whether an element could match both.
  Status CheckCompatible(const ElementSpec& other) const;
  std::string ToString() const;

  std::vector<DType> types;
  std::vector<PartialShape> shapes;  // As many.
};

// What a dataset charges the elements that it holds under.
inline constexpr char kTooManyElements[] = "a dataset holds too many elements";

// Grows with what is put in it, as far as the allocator allows.
class ElementQueue {
 public:
  explicit ElementQueue(Allocator& allocator) : charge_(allocator) {}

  Status Push(Element element);
  Element Pop();

  bool empty() const { return elements_.empty(); }
  int64_t size() const { return static_cast<int64_t>(elements_.size()); }
  Element& operator[](int64_t index) { return elements_[index]; }
  const Element& operator[](int64_t index) const { return elements_[index]; }

 private:
  std::deque<Element> elements_;
  size_t overhead_ = 0;
  MemoryCharge charge_;
};

// The bytes that holding an element takes, beside those of its tensors' values.
size_t OverheadOf(const Element& element);

// Copies `count` values between host tensors of one type, which may be any.
void CopyValues(const Tensor& from, int64_t from_index, const Tensor& to, int64_t to_index,
                int64_t count);

// The size of the first axis, which all components must have and share.
StatusOr<int64_t> RowCountOf(const Element& element);
// One position of that axis.
StatusOr<Element> RowOf(const Element& element, int64_t row, Allocator& allocator);

}  // namespace eagerd::data
