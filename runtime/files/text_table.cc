#include "runtime/files/text_table.h"

#include <unordered_map>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "runtime/core/tensor_encoding.h"

namespace eagerd {
namespace {

// In place of a column's number.
constexpr int64_t kLineNumber = -1;
constexpr int64_t kWholeLine = -2;

constexpr int64_t kAllLines = -1;
constexpr size_t kBytesPerKnownKey = 64;
constexpr size_t kLongestQuote = 60;

std::string Quote(std::string_view text) {
  return Cat("'", absl::Utf8SafeCHexEscape(ToAbsl(text.substr(0, kLongestQuote))), "'");
}

// Takes the next line, without its ending. Nothing if there is no more.
std::optional<std::string_view> TakeLine(std::string_view& text) {
  const size_t end = text.find('\n');
  std::string_view line = text.substr(0, end);
  text.remove_prefix(end == std::string_view::npos ? text.size() : end + 1);
  if (line.ends_with('\r')) line.remove_suffix(1);
  if (line.empty() && end == std::string_view::npos) return std::nullopt;
  return line;
}

std::optional<std::string_view> FieldOf(std::string_view line, char delimiter, int64_t column) {
  for (; column > 0; --column) {
    const size_t end = line.find(delimiter);
    if (end == std::string_view::npos) return std::nullopt;
    line.remove_prefix(end + 1);
  }
  return line.substr(0, line.find(delimiter));
}

std::string_view BytesAt(const Tensor& tensor, int64_t index) {
  if (tensor.dtype() == DType::kString) return tensor.elements<StringElement>()[index].view();
  const size_t size = SizeOf(tensor.dtype());
  return {static_cast<const char*>(tensor.data()) + index * size, size};
}

// The keys or the values.
struct Column {
  static Status Check(const char* role, int64_t source, DType dtype) {
    const bool is_text_or_integer = dtype == DType::kString || kIndexTypes.contains(dtype);
    const bool is_real = dtype == DType::kFloat32 || dtype == DType::kFloat64;
    if (source == kLineNumber ? dtype == DType::kInt64
                              : is_text_or_integer || (is_real && source != kWholeLine)) {
      return OkStatus();
    }
    const char* what = source == kLineNumber  ? "line numbers"
                       : source == kWholeLine ? "whole lines"
                                              : "fields";
    return InvalidArgument("a table's ", role, " of type ", NameOf(dtype), " cannot be ", what);
  }

  Status Set(int64_t entry, std::string_view line, int64_t line_number) const {
    if (source == kLineNumber) {
      tensor.elements<uint64_t>()[entry] = static_cast<uint64_t>(line_number) + offset;
      return OkStatus();
    }
    const std::optional<std::string_view> field =
        source == kWholeLine ? line : FieldOf(line, delimiter, source);
    if (!field) return InvalidArgument("it has no column ", source);
    if (tensor.dtype() == DType::kString) {
      EAGERD_ASSIGN_OR_RETURN(tensor.elements<StringElement>()[entry],
                              StringElement::Create(*field, allocator));
    } else if (!SetNumber(entry, ToAbsl(*field))) {
      return InvalidArgument(Quote(*field), " is no ", NameOf(tensor.dtype()));
    }
    return OkStatus();
  }

  bool SetNumber(int64_t entry, absl::string_view text) const {
    switch (tensor.dtype()) {
      case DType::kInt32:
        if (!absl::SimpleAtoi(text, &tensor.elements<int32_t>()[entry])) return false;
        // TensorFlow adds it to these and to line numbers, but not to int64 fields.
        tensor.elements<uint32_t>()[entry] += static_cast<uint32_t>(offset);
        return true;
      case DType::kInt64:
        return absl::SimpleAtoi(text, &tensor.elements<int64_t>()[entry]);
      case DType::kFloat32:
        return absl::SimpleAtof(text, &tensor.elements<float>()[entry]);
      default:
        return absl::SimpleAtod(text, &tensor.elements<double>()[entry]);
    }
  }

  int64_t source;
  char delimiter;
  uint64_t offset;
  Allocator& allocator;
  Tensor tensor;
};

// Up to `wanted` of them, and there must be that many.
StatusOr<int64_t> CountLines(std::string_view text, int64_t wanted, PeriodicCheck& check) {
  int64_t count = 0;
  while (count != wanted) {
    const std::optional<std::string_view> line = TakeLine(text);
    if (!line) break;
    if (line->empty()) return InvalidArgument("line ", count + 1, " is empty");
    EAGERD_RETURN_IF_ERROR(check.After(line->size()));
    ++count;
  }
  if (wanted != kAllLines && count < wanted) {
    return InvalidArgument("it has ", count, " lines, but vocab_size is ", wanted);
  }
  if (count == 0) return OutOfRange("it gives the table no entry");
  return count;
}

StatusOr<TextTable> Parse(const checkpoint::InputFile& file, const AttrMap& format, DType key_dtype,
                          DType value_dtype, checkpoint::ReadBudget& budget) {
  const auto number = [&](const char* name) { return std::get<int64_t>(*format.Find(name)); };
  const auto& delimiter = std::get<std::string>(*format.Find("delimiter"));
  if (delimiter.size() != 1) return InvalidArgument("the delimiter must be one byte");
  EAGERD_RETURN_IF_ERROR(Column::Check("keys", number("key_index"), key_dtype));
  EAGERD_RETURN_IF_ERROR(Column::Check("values", number("value_index"), value_dtype));

  Allocator& allocator = budget.allocator();
  EAGERD_RETURN_IF_ERROR(budget.Spend(file.size()));
  EAGERD_ASSIGN_OR_RETURN(const Tensor content, AllocateBytes(file.size(), allocator));
  EAGERD_RETURN_IF_ERROR(file.Read(0, file.size(), static_cast<char*>(content.data())));
  std::string_view text(static_cast<const char*>(content.data()), file.size());
  PeriodicCheck check(budget.cancellation());
  EAGERD_ASSIGN_OR_RETURN(const int64_t lines, CountLines(text, number("vocab_size"), check));
  EAGERD_RETURN_IF_ERROR(budget.Spend(lines * kBytesPerKnownKey));

  const auto offset = static_cast<uint64_t>(number("offset"));
  Column keys = {number("key_index"), delimiter[0], offset, allocator};
  Column values = {number("value_index"), delimiter[0], offset, allocator};
  EAGERD_ASSIGN_OR_RETURN(Shape shape, Shape::Create({lines}));
  EAGERD_ASSIGN_OR_RETURN(keys.tensor, Tensor::Allocate(key_dtype, shape, allocator));
  EAGERD_ASSIGN_OR_RETURN(values.tensor, Tensor::Allocate(value_dtype, shape, allocator));
  std::unordered_map<std::string_view, int64_t> entries;
  for (int64_t i = 0; i < lines; ++i) {
    const std::string_view line = TakeLine(text).value_or("");
    const auto entry = static_cast<int64_t>(entries.size());
    Status status = keys.Set(entry, line, i);
    status.Update(values.Set(entry, line, i));
    if (!status.ok()) return Annotate(status, Cat("line ", i + 1));
    const int64_t first = entries.try_emplace(BytesAt(keys.tensor, entry), entry).first->second;
    if (BytesAt(values.tensor, first) != BytesAt(values.tensor, entry)) {
      return FailedPrecondition("line ", i + 1, ", ", Quote(line),
                                ", gives an earlier key another value");
    }
    EAGERD_RETURN_IF_ERROR(check.After(line.size()));
  }
  EAGERD_ASSIGN_OR_RETURN(shape, Shape::Create({static_cast<int64_t>(entries.size())}));
  return TextTable{{key_dtype, shape, keys.tensor.buffer()},
                   {value_dtype, shape, values.tensor.buffer()}};
}

}  // namespace

StatusOr<TextTable> ReadTextTable(const checkpoint::InputFile& file, const AttrMap& format,
                                  DType key_dtype, DType value_dtype,
                                  checkpoint::ReadBudget& budget) {
  StatusOr<TextTable> table = Parse(file, format, key_dtype, value_dtype, budget);
  if (!table.ok()) return Annotate(table.status(), file.name());
  return table;
}

}  // namespace eagerd
