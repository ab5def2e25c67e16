#include "tests/conformance/recording.h"

#include <zlib.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "absl/strings/escaping.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "tests/conformance/compare.h"
#include "tests/support/relocation.h"

namespace eagerd::conformance {
namespace {

using Json = nlohmann::json;

NLOHMANN_JSON_SERIALIZE_ENUM(Match, {{Match::kExact, "exact"},
                                     {Match::kClose, "close"},
                                     {Match::kSummed, "summed"},
                                     {Match::kShaped, "shaped"}})

std::string Decompress(const std::filesystem::path& path) {
  const std::unique_ptr<gzFile_s, decltype(&gzclose)> file(gzopen(path.c_str(), "rb"), gzclose);
  std::string text;
  std::string chunk(1 << 16, '\0');
  int size = 0;
  while ((size = gzread(file.get(), chunk.data(), chunk.size())) > 0) text.append(chunk, 0, size);
  if (size < 0) throw std::runtime_error("cannot read " + path.string());
  return text;
}

std::string ParseBytes(const Json& hex) { return absl::HexStringToBytes(hex.get<std::string>()); }

Dims ParseDims(const Json& json) { return {json.begin(), json.end()}; }

Tensor ParseTensor(const Json& json) {
  const Shape shape = Shape::Create(ParseDims(json.at("shape"))).value();
  Tensor tensor = Tensor::Allocate(json.at("dtype").get<DType>(), shape).value();
  const Json& data = json.at("data");
  if (tensor.dtype() == DType::kString) {
    for (int64_t i = 0; i < tensor.num_elements(); ++i) {
      tensor.elements<StringElement>()[i] = StringElement(ParseBytes(data.at(i)));
    }
  } else if (ParseBytes(data).copy(static_cast<char*>(tensor.data()), tensor.byte_size()) !=
             tensor.byte_size()) {
    throw std::runtime_error("a recorded tensor is too short");
  }
  return tensor;
}

template <typename Parse>
AttrValue ParseOneOrList(const Json& json, bool is_list, Parse parse) {
  if (!is_list) return parse(json);
  std::vector<decltype(parse(json))> list;
  for (const Json& item : json) list.push_back(parse(item));
  return list;
}

template <typename T>
T ParsePlain(const Json& json) {
  return json.get<T>();
}

AttrValue ParseAttr(const std::string& type, const Json& value) {
  const bool is_list = type.starts_with("list(");
  const auto is = [&](AttrKind kind) { return AttrType{kind, is_list}.ToString() == type; };
  if (is(AttrKind::kString)) return ParseOneOrList(value, is_list, ParsePlain<std::string>);
  if (is(AttrKind::kInt)) return ParseOneOrList(value, is_list, ParsePlain<int64_t>);
  if (is(AttrKind::kBool)) return ParseOneOrList(value, is_list, ParsePlain<bool>);
  if (is(AttrKind::kType)) return ParseOneOrList(value, is_list, ParsePlain<DType>);
  if (is(AttrKind::kFloat)) {
    return ParseOneOrList(value, is_list, [](const Json& text) {
      return static_cast<float>(std::stod(text.get<std::string>()));
    });
  }
  if (is(AttrKind::kShape)) {
    return ParseOneOrList(value, is_list, [](const Json& dims) {
      return dims.is_null() ? PartialShape() : PartialShape{ParseDims(dims)};
    });
  }
  if (is(AttrKind::kFunction)) {
    return ParseOneOrList(value, is_list,
                          [](const Json& name) { return FunctionRef{name.get<std::string>()}; });
  }
  if (type == "tensor") return ParseTensor(value);
  throw std::runtime_error("the replay cannot set an attribute of type " + type);
}

Input ParseInput(const Json& json) {
  if (json.contains("step")) return {.step = json.at("step"), .output = json.at("output")};
  return {ParseTensor(json)};
}

using Functions = std::map<std::string, std::shared_ptr<tf::FunctionDef>>;

Step ParseStep(const Json& json, const Functions& functions) {
  Step step = {.op = json.at("op"), .code = json.value("error", absl::StatusCode::kOk)};
  for (const auto& [name, attr] : json.at("attrs").items()) {
    step.attrs.Set(name, ParseAttr(attr.at("type"), attr.at("value")));
  }
  for (const Json& name : json.value("functions", Json::array())) {
    step.functions.push_back(functions.at(name));
  }
  for (const Json& inputs : json.at("inputs")) {
    Argument& arg = step.args.emplace_back(Argument{.is_list = inputs.is_array()});
    for (const Json& input : arg.is_list ? inputs : Json::array({inputs})) {
      arg.inputs.push_back(ParseInput(input));
    }
  }
  if (step.code != absl::StatusCode::kOk) return step;
  from_json(json.at("match"), step.match);
  for (const Json& output : json.at("outputs")) {
    step.outputs.push_back(
        {output.at("dtype").get<DType>(), ParseDims(output.value("shape", Json::array())),
         output.contains("data") ? ParseTensor(output) : Tensor(), !output.contains("shape")});
  }
  return step;
}

Recording ParseRecording(const std::string& text) {
  const std::vector<std::string> lines = absl::StrSplit(text, '\n', absl::SkipEmpty());
  Recording recording;
  const Json header = Json::parse(lines.at(0));
  for (const auto& [op, hex] : header.at("op_defs").items()) {
    if (!recording.op_defs[op].ParseFromString(ParseBytes(hex))) {
      throw std::runtime_error("the recorded signature of " + op + " is damaged");
    }
  }
  Functions functions;
  const Json definitions = header.value("functions", Json::object());
  for (const auto& [name, hex] : definitions.items()) {
    functions[name] = std::make_shared<tf::FunctionDef>();
    if (!functions[name]->ParseFromString(ParseBytes(hex))) {
      throw std::runtime_error("the recorded function " + name + " is damaged");
    }
  }
  for (size_t i = 1; i < lines.size(); ++i) {
    Case& steps = recording.cases.emplace_back();
    for (const Json& step : Json::parse(lines[i])) steps.push_back(ParseStep(step, functions));
  }
  return recording;
}

struct AttrPrinter {
  std::string operator()(DType dtype) const { return NameOf(dtype); }
  std::string operator()(const PartialShape& shape) const { return shape.ToString(); }
  std::string operator()(const Tensor& tensor) const { return ToString(tensor); }
  std::string operator()(const FunctionRef& function) const { return function.name; }
  template <typename T>
  std::string operator()(const T& value) const {
    return Cat(value);
  }
  template <typename T>
  std::string operator()(const std::vector<T>& list) const {
    std::vector<std::string> items;
    items.reserve(list.size());
    for (const T& item : list) items.push_back((*this)(item));
    return Cat("[", absl::StrJoin(items, ","), "]");
  }
};

}  // namespace

const std::map<std::string, Recording>& Recordings() {
  static const auto recordings = [] {
    std::map<std::string, Recording> by_family;
    const std::string folder = testing::Relocated("EAGERD_TEST_RECORDINGS", EAGERD_RECORDINGS);
    for (const auto& file : std::filesystem::directory_iterator(folder)) {
      by_family[file.path().stem().stem()] = ParseRecording(Decompress(file));
    }
    return by_family;
  }();
  return recordings;
}

std::vector<std::string> Families() {
  std::vector<std::string> families;
  for (const auto& [family, recording] : Recordings()) families.push_back(family);
  // It has only signatures, since TensorFlow cannot run its ops. tests/host_transfers does.
  std::erase(families, "host_transfer");
  return families;
}

Output Describe(const Case& steps, const Input& input) {
  if (!input.tensor.valid()) return steps.at(input.step).outputs.at(input.output);
  return {input.tensor.dtype(), input.tensor.shape().dims(), input.tensor};
}

std::string ToString(const Tensor& tensor) {
  constexpr int64_t kShown = 8;
  std::vector<std::string> elements;
  for (int64_t i = 0; i < tensor.num_elements() && i <= kShown; ++i) {
    elements.push_back(i < kShown ? ElementToString(tensor, i) : "...");
  }
  return Cat(NameOf(tensor.dtype()), tensor.shape().ToString(), "{", absl::StrJoin(elements, " "),
             "}");
}

std::string ToString(const Step& step) {
  std::vector<std::string> parts;
  for (const Argument& arg : step.args) {
    for (const Input& input : arg.inputs) {
      parts.push_back(input.tensor.valid() ? ToString(input.tensor)
                                           : Cat("step ", input.step, ":", input.output));
    }
  }
  for (const auto& [name, value] : step.attrs) {
    parts.push_back(Cat(name, "=", std::visit(AttrPrinter(), value)));
  }
  return Cat(step.op, "(", absl::StrJoin(parts, ", "), ")");
}

}  // namespace eagerd::conformance
