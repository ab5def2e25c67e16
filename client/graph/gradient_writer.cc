#include "client/graph/gradient_writer.h"

#include <algorithm>

#include "client/graph/node_builder.h"
#include "runtime/ops/registry.h"

namespace eagerd {
namespace {

void SetAttrs(TermAttrs given, AttrMap& attrs) {
  for (const TermAttr& attr : given) {
    std::visit([&](auto value) { attrs.Set(attr.name, value); }, attr.value);
  }
}

template <typename Real>
StatusOr<Tensor> RealScalar(DType dtype, Real value) {
  EAGERD_ASSIGN_OR_RETURN(Tensor tensor, Tensor::Allocate(dtype, Shape()));
  tensor.elements<Real>()[0] = value;
  return tensor;
}

// One that its op does not declare means nothing.
const tf::AttrValue& AttrOf(const Node& node, const std::string& name) {
  return node.schema()->FindAttr(name) != nullptr ? *node.FindAttr(name)
                                                  : tf::AttrValue::default_instance();
}

std::optional<Dims> KnownDims(Term term) {
  std::optional<Dims> dims = term.node->graph().ShapeOf(OutputOf(term)).dims;
  return dims && std::ranges::count(*dims, -1) == 0 ? dims : std::nullopt;
}

}  // namespace

Term TermWriter::Add(const char* op, const std::vector<Term>& inputs, const AttrMap& attrs) {
  if (!status_.ok()) return {this};
  std::vector<Output> operands;
  operands.reserve(inputs.size());
  std::string key = op;
  for (const Term& input : inputs) {
    operands.push_back(OutputOf(input));
    absl::StrAppend(&key, ",", input.node->id(), ":", input.index);
  }
  attrs.AppendKey(key += ';');
  Node*& node = added_[key];
  if (node == nullptr) {
    const StatusOr<Node*> added = AddOp(graph_, op, Cat(scope_, "/", op), operands, attrs);
    status_ = added.status();
    node = added.value_or(nullptr);
  }
  return {this, node};
}

Term TermWriter::Constant(StatusOr<Tensor> value) {
  status_.Update(value.status());
  if (!value.ok()) return {this};
  AttrMap attrs;
  attrs.Set("dtype", value->dtype());
  attrs.Set("value", *std::move(value));
  return Add("Const", {}, attrs);
}

DType Term::dtype() const { return node != nullptr ? OutputOf(*this).dtype() : DType::kInvalid; }
Term Term::output(int other) const { return {writer, node, other}; }

Term Op(const char* op, const std::vector<Term>& inputs, TermAttrs attrs) {
  AttrMap map;
  SetAttrs(attrs, map);
  return inputs.front().writer->Add(op, inputs, map);
}

Term Scalar(Term like, double value) {
  const DType dtype = like.dtype();
  if (dtype == DType::kFloat64) return like.writer->Constant(RealScalar(dtype, value));
  return Cast(like.writer->Constant(RealScalar(DType::kFloat32, static_cast<float>(value))), dtype);
}

Term Int(Term like, int value) {
  return like.writer->Constant(Tensor::FromInts(DType::kInt32, {}, {value}));
}

Term Ints(Term like, std::initializer_list<int64_t> values) {
  return like.writer->Constant(Tensor::FromInts(DType::kInt32, {std::ssize(values)}, values));
}

Term Cast(Term value, DType dtype) {
  return value.dtype() == dtype ? value : Op("Cast", {value}, {{"DstT", dtype}});
}

Term ShapeOf(Term value) {
  return Op(value.dtype() == DType::kResource ? "VariableShape" : "Shape", {value});
}

Term Reshape(Term value, Term shape) { return Op("Reshape", {value, shape}); }

Term Sum(Term value, Term axes, bool keep_dims) {
  return Op("Sum", {value, axes}, {{"keep_dims", keep_dims}});
}

Term SumToShape(Term value, Term shape) {
  return Reshape(Sum(value, Op("BroadcastGradientArgs", {shape, ShapeOf(value)})), shape);
}

Term Where(Term condition, Term value) {
  return Op("SelectV2", {condition, value, Scalar(value, 0)});
}

Term operator-(Term a) { return Op("Neg", {a}); }
Term operator+(Term a, Term b) { return Op("AddV2", {a, b}); }
Term operator-(Term a, Term b) { return Op("Sub", {a, b}); }
Term operator*(Term a, Term b) { return Op("Mul", {a, b}); }
Term operator/(Term a, Term b) { return Op("RealDiv", {a, b}); }
Term operator+(Term a, double b) { return a + Scalar(a, b); }
Term operator-(double a, Term b) { return Scalar(b, a) - b; }
Term operator*(Term a, double b) { return a * Scalar(a, b); }

Term Backward::dy(int output) const {
  return output_gradients[output] ? output_gradients[output] : Op("ZerosLike", {y.output(output)});
}

std::vector<Term> Backward::all_dy() const {
  std::vector<Term> all(output_gradients.size());
  for (int output = 0; output < all.size(); ++output) all[output] = dy(output);
  return all;
}

bool Backward::BoolAttr(const char* name) const { return AttrOf(*y.node, name).b(); }
int64_t Backward::IntAttr(const char* name) const { return AttrOf(*y.node, name).i(); }
std::string_view Backward::StringAttr(const char* name) const { return AttrOf(*y.node, name).s(); }

Term Backward::OpLike(const char* op, const std::vector<Term>& operands, TermAttrs attrs) const {
  AttrMap map;
  for (const AttrSchema& attr : OpRegistry::Global().Find(op)->attrs) {
    if (attr.type.kind == AttrKind::kType || attr.name == "N") continue;
    StatusOr<AttrValue> shared = AttrDecoder().Decode(AttrOf(*y.node, attr.name));
    if (shared.ok()) map.Set(attr.name, *std::move(shared));  // Otherwise the node lacks it.
  }
  SetAttrs(attrs, map);
  return y.writer->Add(op, operands, map);
}

Term Backward::Unbroadcast(Term gradient) const {
  const std::optional<Dims> dims = KnownDims(inputs[wrt]);
  const bool other_is_scalar = inputs.size() == 2 && KnownDims(inputs[1 - wrt]) == Dims();
  if (other_is_scalar || (dims && dims == KnownDims(y))) return gradient;
  return SumToShape(gradient, ShapeOf(inputs[wrt]));
}

bool Backward::IsZero(int input) const {
  const Node& node = *inputs[input].node;
  if (node.op() != "Const" || !kIndexTypes.contains(inputs[input].dtype())) return false;
  const StatusOr<AttrValue> attr = AttrDecoder().Decode(AttrOf(node, "value"));
  const Tensor* value = attr.ok() ? std::get_if<Tensor>(&*attr) : nullptr;
  return value != nullptr && value->dtype() == inputs[input].dtype() && value->ToInts() == Dims{0};
}

}  // namespace eagerd
