#include <farmhash.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "absl/functional/function_ref.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "runtime/core/reals.h"
#include "runtime/device/kernel_registry.h"
#include "runtime/ops/element_text.h"
#include "runtime/ops/shape_inputs.h"

namespace eagerd {
namespace {

std::string_view StringAt(const Tensor& tensor, int64_t index) {
  return tensor.elements<const StringElement>()[index].view();
}

Status SetString(const KernelContext& context, size_t index, std::string_view text) {
  EAGERD_ASSIGN_OR_RETURN(context.output(0).elements<StringElement>()[index],
                          StringElement::Create(text, context.host().allocator()));
  return OkStatus();
}

// Visits the first input. Copies of a string share its bytes, so a small tensor can be long work.
Status ForEachString(const KernelContext& context,
                     absl::FunctionRef<Status(int64_t, std::string_view)> visit,
                     size_t work_per_byte = 1) {
  PeriodicCheck check(context.caller().cancellation);
  for (int64_t i = 0; i < context.input(0).num_elements(); ++i) {
    const std::string_view text = StringAt(context.input(0), i);
    EAGERD_RETURN_IF_ERROR(visit(i, text));
    EAGERD_RETURN_IF_ERROR(check.After(text.size() * work_per_byte + 1));
  }
  return OkStatus();
}

Status Join(KernelContext& context) {
  const auto& separator = context.attr<std::string>("separator");
  const auto output = context.output(0).elements<StringElement>();
  for (size_t i = 0; i < output.size(); ++i) {
    const auto part = [&](int input) {
      return StringAt(context.input(input), context.input(input).shape().rank() == 0 ? 0 : i);
    };
    size_t size = 0;
    for (int j = 0; j < context.num_inputs(); ++j)
      size += part(j).size() + (j > 0 ? separator.size() : 0);
    const auto append = [&](std::string& text) {
      for (int j = 0; j < context.num_inputs(); ++j) {
        if (j > 0) text += separator;
        text += part(j);
      }
    };
    EAGERD_ASSIGN_OR_RETURN(output[i],
                            StringElement::Build(size, context.host().allocator(), append));
  }
  return OkStatus();
}

Status RequireValid(const RE2& pattern) {
  if (pattern.ok()) return OkStatus();
  return InvalidArgument("the pattern ", Quoted(pattern.pattern()),
                         " is invalid: ", Quoted(pattern.error()));
}

// Sets its own output, so that a bad pattern is an error even if there is nothing to match.
Status FullMatch(KernelContext& context) {
  const RE2 pattern(context.attr<std::string>("pattern"), RE2::Quiet);
  EAGERD_RETURN_IF_ERROR(RequireValid(pattern));
  EAGERD_ASSIGN_OR_RETURN(const Tensor matches,
                          context.Allocate(DType::kBool, context.output_shape(0).dims()));
  context.SetOutput(0, matches);
  const auto match = [&](int64_t i, std::string_view subject) {
    matches.elements<bool>()[i] = RE2::FullMatch({subject.data(), subject.size()}, pattern);
    return OkStatus();
  };
  return ForEachString(context, match, pattern.ProgramSize());
}

// As RE2::GlobalReplace, which could neither be cancelled nor be kept within the memory limit.
StatusOr<std::string> Replaced(const KernelContext& context, const RE2& pattern,
                               std::string_view text) {
  static const LazyRE2 kCharacter = {R"((?s).|\C)"};
  const auto& rewrite = context.attr<std::string>("rewrite");
  const bool is_global = context.attr<bool>("replace_global");
  const re2::StringPiece subject(text.empty() ? "" : text.data(), text.size());
  std::array<re2::StringPiece, 10> groups;  // A rewrite names them by one digit.
  const int group_count = 1 + RE2::MaxSubmatch(rewrite);
  const size_t references = std::ranges::count(rewrite, '\\');
  PeriodicCheck check(context.caller().cancellation);
  std::string result;
  size_t copied = 0;
  for (size_t from = 0, matches = 0; is_global || matches == 0;) {
    if (!pattern.Match(subject, from, text.size(), RE2::UNANCHORED, groups.data(), group_count))
      break;
    EAGERD_RETURN_IF_ERROR(
        check.After((text.size() - from) * pattern.ProgramSize() + rewrite.size()));
    const size_t start = groups[0].data() - subject.data();
    // An empty match does not count where the last one ended.
    if (groups[0].empty() && matches > 0 && start == copied) {
      re2::StringPiece rest = subject.substr(start);
      if (!RE2::Consume(&rest, *kCharacter)) break;
      from = text.size() - rest.size();
      continue;
    }
    if (result.size() + rewrite.size() + references * groups[0].size() >
        context.FreeHostBytes() / 2) {
      return ResourceExhausted("out of CPU memory for a string with its replacements");
    }
    result += text.substr(copied, start - copied);
    pattern.Rewrite(&result, rewrite, groups.data(), group_count);
    from = copied = start + groups[0].size();
    ++matches;
  }
  result += text.substr(copied);
  return result;
}

// Sets its own output, as FullMatch does.
Status RegexReplace(KernelContext& context) {
  const RE2 pattern(context.attr<std::string>("pattern"), RE2::Quiet);
  EAGERD_RETURN_IF_ERROR(RequireValid(pattern));
  const auto& rewrite = context.attr<std::string>("rewrite");
  if (std::string error; !pattern.CheckRewriteString(rewrite, &error)) {
    return InvalidArgument("the rewrite ", Quoted(rewrite), " is invalid: ", error);
  }
  EAGERD_ASSIGN_OR_RETURN(Tensor output,
                          context.Allocate(DType::kString, context.output_shape(0).dims()));
  context.SetOutput(0, std::move(output));
  const auto replace = [&](int64_t i, std::string_view text) -> Status {
    EAGERD_ASSIGN_OR_RETURN(const std::string result, Replaced(context, pattern, text));
    return SetString(context, i, result);
  };
  return ForEachString(context, replace, pattern.ProgramSize());
}

Status Lower(KernelContext& context) {
  return ForEachString(context, [&](int64_t i, std::string_view text) -> Status {
    const auto append = [&](std::string& lower) { absl::AsciiStrToLower(&lower.append(text)); };
    EAGERD_ASSIGN_OR_RETURN(context.output(0).elements<StringElement>()[i],
                            StringElement::Build(text.size(), context.host().allocator(), append));
    return OkStatus();
  });
}

// With no separator, runs of whitespace part the tokens. After `most_splits`, the rest is one.
Status ForEachToken(std::string_view text, std::string_view separator, int64_t most_splits,
                    absl::FunctionRef<Status(std::string_view)> visit) {
  constexpr std::string_view kSpaces = " \t\n\v\f\r";
  const auto skip_spaces = [&] {
    text.remove_prefix(std::min(text.find_first_not_of(kSpaces), text.size()));
  };
  for (int64_t splits = 0; splits != most_splits; ++splits) {
    size_t end = 0;
    if (separator.empty()) {
      skip_spaces();
      if (text.empty()) return OkStatus();
      end = std::min(text.find_first_of(kSpaces), text.size());
    } else {
      // Unlike find, it takes linear time.
      const void* found =
          text.empty() ? nullptr
                       : memmem(text.data(), text.size(), separator.data(), separator.size());
      if (found == nullptr) break;
      end = static_cast<const char*>(found) - text.data();
    }
    EAGERD_RETURN_IF_ERROR(visit(text.substr(0, end)));
    text.remove_prefix(end + separator.size());
    if (separator.empty()) skip_spaces();
  }
  return visit(text);
}

Status Split(KernelContext& context) {
  const std::string_view separator = StringAt(context.input(1), 0);
  const auto most_splits = context.attr<int64_t>("maxsplit");
  const auto for_each = [&](absl::FunctionRef<Status(int64_t, int64_t, std::string_view)> visit) {
    return ForEachString(context, [&](int64_t row, std::string_view text) {
      int64_t column = 0;
      return ForEachToken(text, separator, most_splits,
                          [&](std::string_view token) { return visit(row, column++, token); });
    });
  };
  int64_t count = 0, width = 0;
  EAGERD_RETURN_IF_ERROR(for_each([&](int64_t, int64_t column, std::string_view) {
    ++count;
    width = std::max(width, column + 1);
    return OkStatus();
  }));
  EAGERD_ASSIGN_OR_RETURN(const Tensor indices, context.Allocate(DType::kInt64, {count, 2}));
  EAGERD_ASSIGN_OR_RETURN(const Tensor tokens, context.Allocate(DType::kString, {count}));
  EAGERD_ASSIGN_OR_RETURN(const Tensor shape, context.Allocate(DType::kInt64, {2}));
  shape.elements<int64_t>()[0] = context.input(0).num_elements();
  shape.elements<int64_t>()[1] = width;
  context.SetOutput(0, indices);
  context.SetOutput(1, tokens);
  context.SetOutput(2, shape);
  int64_t next = 0;
  return for_each([&](int64_t row, int64_t column, std::string_view token) -> Status {
    indices.elements<int64_t>()[2 * next] = row;
    indices.elements<int64_t>()[2 * next + 1] = column;
    EAGERD_ASSIGN_OR_RETURN(tokens.elements<StringElement>()[next++],
                            StringElement::Create(token, context.host().allocator()));
    return OkStatus();
  });
}

// The n-grams of one width in a row of tokens, which has `padding` pads at each end.
struct Windows {
  int64_t count() const { return std::max<int64_t>(end - begin + 2 * padding - width + 1, 0); }

  int64_t begin, end;  // The row's place among all tokens.
  int64_t width, padding;
};

Status ForEachWidth(const KernelContext& context, int64_t row,
                    absl::FunctionRef<Status(const Windows&)> visit) {
  // As in TensorFlow, a batch with no tokens has no n-grams of pads either.
  if (context.input(0).num_elements() == 0) return OkStatus();
  const int64_t begin = context.input(1).IntAt(row), end = context.input(1).IntAt(row + 1);
  const auto padding = context.attr<int64_t>("pad_width");
  bool is_short = begin < end;
  for (const int64_t width : context.attr<std::vector<int64_t>>("ngram_widths")) {
    const Windows windows = {begin, end, width,
                             padding < 0 ? width - 1 : std::min(padding, width - 1)};
    is_short = is_short && windows.count() == 0;
    EAGERD_RETURN_IF_ERROR(visit(windows));
  }
  if (!is_short || !context.attr<bool>("preserve_short_sequences")) return OkStatus();
  return visit({begin, end, end - begin + 2 * padding, padding});
}

StatusOr<StringElement> NGram(const KernelContext& context, const Windows& windows, int64_t number,
                              PeriodicCheck& check) {
  const auto& separator = context.attr<std::string>("separator");
  const auto& left_pad = context.attr<std::string>("left_pad");
  const auto& right_pad = context.attr<std::string>("right_pad");
  const auto part = [&](int64_t i) -> std::string_view {
    const int64_t token = windows.begin - windows.padding + number + i;
    if (token < windows.begin) return left_pad;
    return token < windows.end ? StringAt(context.input(0), token) : right_pad;
  };
  size_t size = separator.size() * (windows.width - 1);
  for (int64_t i = 0; i < windows.width; ++i) {
    size += part(i).size();
    EAGERD_RETURN_IF_ERROR(check.After(1));
  }
  return StringElement::Build(size, context.host().allocator(), [&](std::string& text) {
    for (int64_t i = 0; i < windows.width; ++i) {
      if (i > 0) text += separator;
      text += part(i);
    }
  });
}

Status NGrams(KernelContext& context) {
  const int64_t rows = context.input(1).num_elements() - 1;
  const bool is_narrow = context.output_dtype(1) == DType::kInt32;
  EAGERD_ASSIGN_OR_RETURN(const Tensor splits,
                          context.Allocate(context.output_dtype(1), {rows + 1}));
  PeriodicCheck check(context.caller().cancellation);
  int64_t count = 0;
  const auto add_up = [&](const Windows& windows) -> Status {
    EAGERD_ASSIGN_OR_RETURN(count, AddSizes(count, windows.count()));
    if (is_narrow && count > INT32_MAX) return InvalidArgument("too many n-grams for int32 splits");
    return check.After(1);
  };
  for (int64_t row = 0; row <= rows; ++row) {
    if (is_narrow) {
      splits.elements<int32_t>()[row] = static_cast<int32_t>(count);
    } else {
      splits.elements<int64_t>()[row] = count;
    }
    if (row < rows) EAGERD_RETURN_IF_ERROR(ForEachWidth(context, row, add_up));
  }

  EAGERD_ASSIGN_OR_RETURN(const Tensor ngrams, context.Allocate(DType::kString, {count}));
  StringElement* next = ngrams.elements<StringElement>().data();
  const auto write = [&](const Windows& windows) -> Status {
    for (int64_t i = 0; i < windows.count(); ++i) {
      EAGERD_ASSIGN_OR_RETURN(*next++, NGram(context, windows, i, check));
    }
    return check.After(1);
  };
  for (int64_t row = 0; row < rows; ++row)
    EAGERD_RETURN_IF_ERROR(ForEachWidth(context, row, write));
  context.SetOutput(0, ngrams);
  context.SetOutput(1, splits);
  return OkStatus();
}

Status ShardedFilename(KernelContext& context) {
  return SetString(
      context, 0,
      Cat(StringAt(context.input(0), 0),
          absl::StrFormat("-%05d-of-%05d", context.input(1).IntAt(0), context.input(2).IntAt(0))));
}

// Writes elements as AsString's attributes say, which are those of a conversion in C's printf.
class ElementFormat {
 public:
  explicit ElementFormat(const KernelContext& context)
      : tensor_(context.input(0)),
        width_(std::max<int64_t>(context.attr<int64_t>("width"), 0)),
        precision_(std::max<int64_t>(context.attr<int64_t>("precision"), -1)) {
    for (const char flag : {' ', '+', '-', '0', '#'}) {
      if (context.attr<std::string>("fill").starts_with(flag)) format_ += flag;
    }
    format_ += "*.*";
    format_ += Conversion(context);
  }

  std::string operator()(int64_t index) const {
    const DType dtype = tensor_.dtype();
    if (dtype == DType::kBool) return tensor_.IntAt(index) != 0 ? "true" : "false";
    if (dtype == DType::kVariant) return ElementText(tensor_, index);
    if (dtype == DType::kString) return Field(ToAbsl(StringAt(tensor_, index)));
    if (kSignedTypes.contains(dtype)) return Field(tensor_.IntAt(index));
    if (kUnsignedTypes.contains(dtype)) return Field(static_cast<uint64_t>(tensor_.IntAt(index)));
    if (kFloatTypes.contains(dtype)) return Field(RealAt(tensor_, index));
    return Cat("(", Field(RealAt(tensor_, 2 * index)), ",", Field(RealAt(tensor_, 2 * index + 1)),
               ")");
  }

 private:
  static char Conversion(const KernelContext& context) {
    const DType dtype = context.input(0).dtype();
    if (dtype == DType::kString) return 's';
    if (kIntegerTypes.contains(dtype)) return kSignedTypes.contains(dtype) ? 'd' : 'u';
    if (context.attr<bool>("shortest")) return 'g';
    return context.attr<bool>("scientific") ? 'e' : 'f';
  }

  template <typename T>
  std::string Field(const T& value) const {
    std::string text;
    const bool is_written = absl::FormatUntyped(
        &text, absl::UntypedFormatSpec(format_),
        {absl::FormatArg(width_), absl::FormatArg(precision_), absl::FormatArg(value)});
    if (!is_written) throw std::logic_error("the format does not fit the element");
    return text;
  }

  const Tensor& tensor_;
  const int width_;
  const int precision_;
  std::string format_ = "%";  // Made of our own characters alone.
};

Status AsString(KernelContext& context) {
  if (context.input(0).dtype() == DType::kString && context.attr<int64_t>("width") <= 0) {
    return context.stream().Copy(context.input(0), context.output(0));
  }
  const ElementFormat format(context);
  for (int64_t i = 0; i < context.output(0).num_elements(); ++i) {
    EAGERD_RETURN_IF_ERROR(SetString(context, i, format(i)));
  }
  return OkStatus();
}

bool ParseElement(absl::string_view text, const Tensor& numbers, int64_t index) {
  switch (numbers.dtype()) {
    case DType::kFloat32:
      return absl::SimpleAtof(text, &numbers.elements<float>()[index]);
    case DType::kFloat64:
      return absl::SimpleAtod(text, &numbers.elements<double>()[index]);
    case DType::kInt32:
      return absl::SimpleAtoi(text, &numbers.elements<int32_t>()[index]);
    case DType::kInt64:
      return absl::SimpleAtoi(text, &numbers.elements<int64_t>()[index]);
    case DType::kUint32:
      return absl::SimpleAtoi(text, &numbers.elements<uint32_t>()[index]);
    default:
      return absl::SimpleAtoi(text, &numbers.elements<uint64_t>()[index]);
  }
}

Status ToNumber(KernelContext& context) {
  return ForEachString(context, [&](int64_t i, std::string_view text) {
    if (ParseElement(ToAbsl(text), context.output(0), i)) return OkStatus();
    return InvalidArgument("element ", i, ", ", Quoted(text), ", is not a number of type ",
                           NameOf(context.output_dtype(0)));
  });
}

Status ToHashBucket(KernelContext& context) {
  const uint64_t buckets = context.attr<int64_t>("num_buckets");
  return ForEachString(context, [&](int64_t i, std::string_view text) {
    context.output(0).elements<int64_t>()[i] =
        util::Fingerprint64(text.data(), text.size()) % buckets;
    return OkStatus();
  });
}

Status DecodeRaw(KernelContext& context) {
  const Tensor& output = context.output(0);
  char* const begin = static_cast<char*>(output.data());
  char* end = begin;
  for (const StringElement& bytes : context.input(0).elements<const StringElement>()) {
    end = std::ranges::copy(bytes.view(), end).out;
  }
  if (output.dtype() == DType::kBool) {
    std::transform(begin, end, begin, [](char byte) { return byte != 0; });
  }
  if (context.attr<bool>("little_endian") != (std::endian::native == std::endian::little)) {
    const size_t word = SizeOf(output.dtype()) / (kComplexTypes.contains(output.dtype()) ? 2 : 1);
    for (char* next = begin; next != end; next += word) std::reverse(next, next + word);
  }
  return OkStatus();
}

}  // namespace

void RegisterStringKernels(KernelRegistry& kernels) {
  kernels.Add("StringJoin", Join).HostOnly();
  kernels.Add("StaticRegexFullMatch", FullMatch).SetsOwnOutputs().HostOnly();
  kernels.Add("StaticRegexReplace", RegexReplace).SetsOwnOutputs().HostOnly();
  kernels.Add("StringLower", Lower).HostOnly();
  kernels.Add("StringSplitV2", Split).SetsOwnOutputs().HostOnly();
  kernels.Add("StringNGrams", NGrams).SetsOwnOutputs().HostOnly();
  kernels.Add("ShardedFilename", ShardedFilename).HostOnly();
  kernels.Add("AsString", AsString).HostOnly();
  kernels.Add("StringToNumber", ToNumber).HostOnly();
  kernels.Add("StringToHashBucketFast", ToHashBucket).HostOnly();
  kernels.Add("DecodeRaw", DecodeRaw).HostOnly();
}

}  // namespace eagerd
