#include "runner/npy.h"

#include <re2/re2.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "runner/files.h"
#include "runtime/ops/element_text.h"

namespace eagerd {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr size_t kHeaderAlignment = 64;

// With the size of an element, the letter makes NumPy's name for the type.
constexpr std::pair<char, DTypeSet> kTypeLetters[] = {
    {'b', {DType::kBool}},     {'i', kSignedTypes},
    {'u', kUnsignedTypes},     {'c', kComplexTypes},
    {'V', {DType::kBfloat16}}, {'f', kFloatTypes - DTypeSet{DType::kBfloat16}}};

struct Header {
  DType dtype = DType::kInvalid;
  size_t element_size = 0;
  size_t word_size = 1;  // The byte order applies to each number or character of an element.
  bool is_big_endian = false;
  bool is_fortran_order = false;
  Shape shape;
};

Status ParseType(const std::string& text, Header& header) {
  std::string order;
  char letter = 0;
  int size = 0;
  if (RE2::FullMatch(text, R"(([<>|=]?)([a-zA-Z])([1-9]\d*))", &order, &letter, &size)) {
    header.is_big_endian = order == ">";
    header.element_size = size;
    if (letter == 'S' || letter == 'U') {
      header.dtype = DType::kString;
      header.word_size = letter == 'U' ? sizeof(char32_t) : 1;
      header.element_size *= header.word_size;
      return OkStatus();
    }
    header.word_size = letter == 'c' ? size / 2 : size;
    for (const auto& [known, dtypes] : kTypeLetters) {
      for (const DType dtype : dtypes.ToVector()) {
        if (known == letter && SizeOf(dtype) == size) header.dtype = dtype;
      }
    }
    if (header.dtype != DType::kInvalid) return OkStatus();
  }
  if (text == "|O") {
    return InvalidArgument("it holds pickled Python objects; save strings with dtype 'S' or 'U'");
  }
  return InvalidArgument("no tensor has its dtype, ", Quoted(text));
}

// The text is a Python dictionary.
StatusOr<Header> ParseHeader(const std::string& text) {
  const auto find = [&](const char* key, const char* pattern, std::string& value) {
    return RE2::PartialMatch(text, Cat("['\"]", key, R"(['"]\s*:\s*)", pattern), &value);
  };
  std::string type, order, sizes;
  if (find("descr", R"((\[))", type)) return InvalidArgument("it holds a structured array");
  if (!find("descr", R"(['"]([^'"]*)['"])", type) || !find("shape", R"(\(([^)]*)\))", sizes) ||
      !find("fortran_order", "(True|False)", order)) {
    return InvalidArgument("its header is damaged: ", Quoted(text));
  }
  Header header = {.is_fortran_order = order == "True"};
  EAGERD_RETURN_IF_ERROR(ParseType(type, header));
  Dims dims;
  // Python 2 put an L after each size.
  for (const auto size : absl::StrSplit(sizes, absl::ByAnyChar(",L"), absl::SkipWhitespace())) {
    if (!absl::SimpleAtoi(size, &dims.emplace_back())) {
      return InvalidArgument("its shape is damaged: ", Quoted(sizes));
    }
  }
  EAGERD_ASSIGN_OR_RETURN(header.shape, Shape::Create(dims));
  return header;
}

// Removes the header from the front of `bytes`.
StatusOr<Header> TakeHeader(std::string_view& bytes) {
  if (bytes.starts_with("PK")) return InvalidArgument("it is an .npz archive, not an .npy file");
  if (!bytes.starts_with(kMagic)) return InvalidArgument("it is not an .npy file");
  Status cut_short = InvalidArgument("it ends within its header");
  bytes.remove_prefix(kMagic.size());
  if (bytes.size() < 2 + sizeof(uint32_t)) return cut_short;
  const int version = static_cast<uint8_t>(bytes[0]);
  if (version < 1 || version > 3) return InvalidArgument("its version, ", version, ", is unknown");
  const size_t length_size = version == 1 ? sizeof(uint16_t) : sizeof(uint32_t);
  uint32_t length = 0;
  std::memcpy(&length, &bytes[2], length_size);
  bytes.remove_prefix(2 + length_size);
  if (bytes.size() < length) return cut_short;
  const std::string text(bytes.substr(0, length));
  bytes.remove_prefix(length);
  return ParseHeader(text);
}

StatusOr<std::string> Utf32ToUtf8(std::string_view words) {
  std::string text;
  for (size_t at = 0; at < words.size(); at += sizeof(uint32_t)) {
    uint32_t code = 0;
    std::memcpy(&code, &words[at], sizeof code);
    if (code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF)) {
      return InvalidArgument("a string holds 0x", absl::Hex(code), ", which is no character");
    }
    constexpr std::array<uint32_t, 4> kLeadBits = {0, 0xC0, 0xE0, 0xF0};
    int rest = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    text += static_cast<char>(kLeadBits[rest] | code >> (6 * rest));
    while (rest-- > 0) text += static_cast<char>(0x80 | (code >> (6 * rest) & 0x3F));
  }
  return text;
}

// The elements in row-major order, and in this machine's byte order.
std::string Normalize(const Header& header, std::string_view data) {
  std::string result(data);
  const size_t size = header.element_size;
  const int64_t count = header.shape.num_elements();
  for (int64_t index = 0; header.is_fortran_order && index < count; ++index) {
    int64_t source = 0, rest = index;
    for (int axis = header.shape.rank() - 1; axis >= 0; --axis) {
      source = source * header.shape.dim(axis) + rest % header.shape.dim(axis);
      rest /= header.shape.dim(axis);
    }
    std::memcpy(&result[index * size], &data[source * size], size);
  }
  for (size_t at = 0; header.is_big_endian && at < result.size(); at += header.word_size) {
    std::reverse(result.data() + at, result.data() + at + header.word_size);
  }
  return result;
}

StatusOr<Tensor> Decode(std::string_view bytes) {
  EAGERD_ASSIGN_OR_RETURN(const Header header, TakeHeader(bytes));
  const size_t size = header.element_size;
  const int64_t count = header.shape.num_elements();
  if (bytes.size() / size < count) {
    return InvalidArgument("it ends after ", bytes.size() / size, " of its ", count, " elements");
  }
  const std::string data = Normalize(header, bytes.substr(0, count * size));
  EAGERD_ASSIGN_OR_RETURN(Tensor tensor, Tensor::Allocate(header.dtype, header.shape));
  if (header.dtype != DType::kString) {
    std::ranges::copy(data, static_cast<char*>(tensor.data()));
    return tensor;
  }
  for (int64_t index = 0; index < count; ++index) {
    std::string text = data.substr(index * size, size);
    if (header.word_size > 1) {
      EAGERD_ASSIGN_OR_RETURN(text, Utf32ToUtf8(text));
    }
    text.resize(text.find_last_not_of('\0') + 1);
    tensor.elements<StringElement>()[index] = StringElement(text);
  }
  return tensor;
}

// Version 1 has room for the longest shape.
std::string EncodeHeader(std::string_view type, const Shape& shape) {
  std::string text = Cat("{'descr': '", type, "', 'fortran_order': False, 'shape': (");
  for (const int64_t size : shape.dims()) text += Cat(size, ", ");
  text += "), }";
  std::string header = Cat(kMagic, std::string_view("\1\0", 2));
  while ((header.size() + sizeof(uint16_t) + text.size() + 1) % kHeaderAlignment != 0) text += ' ';
  text += '\n';
  header += {static_cast<char>(text.size() % 256), static_cast<char>(text.size() / 256)};
  return header + text;
}

Status WriteStrings(const Tensor& tensor, const std::filesystem::path& path) {
  size_t width = 1;
  for (const StringElement& element : tensor.elements<StringElement>()) {
    if (element.view().ends_with('\0')) {
      return InvalidArgument("cannot write ", path.string(), ": NumPy would drop the NUL that ",
                             Quoted(element.view()), " ends with");
    }
    width = std::max(width, element.view().size());
  }
  std::string data;
  for (const StringElement& element : tensor.elements<StringElement>()) {
    data.append(element.view()).append(width - element.view().size(), '\0');
  }
  return WriteFile(path, {EncodeHeader(Cat("|S", width), tensor.shape()), data});
}

}  // namespace

StatusOr<Tensor> ReadNpy(const std::filesystem::path& path) {
  EAGERD_ASSIGN_OR_RETURN(const std::string bytes, ReadFile(path));
  StatusOr<Tensor> tensor = Decode(bytes);
  if (!tensor.ok()) return Annotate(tensor.status(), Cat("cannot read ", path.string()));
  return tensor;
}

Status WriteNpy(const Tensor& tensor, const std::filesystem::path& path) {
  if (tensor.dtype() == DType::kString) return WriteStrings(tensor, path);
  for (const auto& [letter, dtypes] : kTypeLetters) {
    if (!dtypes.contains(tensor.dtype())) continue;
    const std::string type = Cat("<", std::string_view(&letter, 1), SizeOf(tensor.dtype()));
    return WriteFile(path, {EncodeHeader(type, tensor.shape()),
                            {static_cast<const char*>(tensor.data()), tensor.byte_size()}});
  }
  return InvalidArgument("cannot write ", path.string(), ": NumPy has no ", NameOf(tensor.dtype()));
}

}  // namespace eagerd
