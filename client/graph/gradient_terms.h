// The language that gradient rules are written in. It knows no protobuf, so they compile quickly.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <variant>
#include <vector>

#include "runtime/core/dtype.h"

namespace eagerd {

class Node;
class TermWriter;

// An output in a graph. An empty one stands for no gradient, or for an op that could not be added:
// the writer keeps that error, so rules need not check.
struct Term {
  TermWriter* writer = nullptr;
  Node* node = nullptr;
  int index = 0;

  explicit operator bool() const { return node != nullptr; }
  DType dtype() const;
  // Another output of the same node.
  Term output(int other) const;
};

struct TermAttr {
  const char* name;
  std::variant<int64_t, bool, DType> value;
};
using TermAttrs = std::initializer_list<TermAttr>;

// Adds a node and gives its first output. Asking twice for the same node adds it once.
Term Op(const char* op, const std::vector<Term>& inputs, TermAttrs attrs = {});

// Constants. `like` gives the graph, and to Scalar its type.
Term Scalar(Term like, double value);
Term Int(Term like, int value);
Term Ints(Term like, std::initializer_list<int64_t> values);

Term Cast(Term value, DType dtype);
Term ShapeOf(Term value);  // In int32.
Term Reshape(Term value, Term shape);
Term Sum(Term value, Term axes, bool keep_dims = false);
// Sums over the axes along which a tensor of `shape` would be broadcast to `value`.
Term SumToShape(Term value, Term shape);
// `value` where `condition` holds, and zero elsewhere.
Term Where(Term condition, Term value);

Term operator-(Term a);
Term operator+(Term a, Term b);
Term operator-(Term a, Term b);
Term operator*(Term a, Term b);
Term operator/(Term a, Term b);
Term operator+(Term a, double b);
Term operator-(double a, Term b);
Term operator*(Term a, double b);

// What a rule is asked: the gradient of one input of a node, given those of its outputs.
struct Backward {
  int wrt;  // The input.
  Term x;   // The first input.
  Term y;   // The first output.
  std::vector<Term> inputs;
  std::vector<Term> output_gradients;  // Empty where none has arrived.
  mutable std::vector<Term> kept;      // By a rule, for when it is asked about the other inputs.

  // The gradient of an output, which is zeros if none has arrived.
  Term dy(int output = 0) const;
  std::vector<Term> all_dy() const;

  // Attributes of the node. One that it lacks is false, 0 or empty.
  bool BoolAttr(const char* name) const;
  int64_t IntAttr(const char* name) const;
  std::string_view StringAttr(const char* name) const;
  // Op, with the attributes that `op` shares with the node, except for types and list lengths.
  Term OpLike(const char* op, const std::vector<Term>& operands, TermAttrs attrs = {}) const;

  // Sums a gradient in the output's shape over the axes that input `wrt` was broadcast along.
  Term Unbroadcast(Term gradient) const;
  // Whether an input is a Const that holds the integer 0.
  bool IsZero(int input) const;
};

}  // namespace eagerd
