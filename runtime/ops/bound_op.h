// An op with all its attributes settled.
#pragma once

#include <vector>

#include "runtime/ops/schema.h"

namespace eagerd {

// The most tensors that one argument may list.
inline constexpr int64_t kMaxListLength = 1 << 17;

// One tensor of an op's inputs or outputs, where lists count once per element.
struct Operand {
  DType dtype;
  const ArgSchema* arg;
};

// Immutable. The schema must outlive it.
class BoundOp {
 public:
  // Infers missing type and length attributes from the inputs, fills in defaults, and checks
  // attributes and input types. Attributes that the schema lacks are kept, and ignored unless they
  // are FrontendAttributes.
  static StatusOr<BoundOp> Bind(const OpSchema& schema, AttrMap attrs,
                                absl::Span<const DType> input_types);

  const OpSchema& schema() const { return *schema_; }
  const std::string& name() const { return schema_->name; }
  const AttrMap& attrs() const { return attrs_; }
  const std::vector<Operand>& inputs() const { return inputs_; }
  const std::vector<Operand>& outputs() const { return outputs_; }

  // Whether it calls a function: its own, or those that its attributes name.
  bool is_call() const { return schema_->shape_function == nullptr; }
  // "MatMul with T=float32"
  std::string DescribeTypes() const;

  // An attribute that the schema declares with type T.
  template <typename T>
  const T& attr(std::string_view attr_name) const {
    return std::get<T>(*attrs_.Find(attr_name));
  }

 private:
  BoundOp(const OpSchema& schema, AttrMap attrs) : schema_(&schema), attrs_(std::move(attrs)) {}

  const OpSchema* schema_;
  AttrMap attrs_;
  std::vector<Operand> inputs_;
  std::vector<Operand> outputs_;
};

// How many tensors `arg` stands for. Fails if `attrs` lacks the attribute that says so.
StatusOr<int> ArgLength(const OpSchema& schema, const ArgSchema& arg, const AttrMap& attrs);

}  // namespace eagerd
