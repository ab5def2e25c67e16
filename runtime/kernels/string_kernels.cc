#include <farmhash.h>
#include <re2/re2.h>

#include <algorithm>
#include <bit>

#include "absl/functional/function_ref.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "runtime/core/reals.h"
#include "runtime/device/kernel_registry.h"
#include "runtime/ops/element_text.h"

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

// Sets its own output, so that a bad pattern is an error even if there is nothing to match.
Status FullMatch(KernelContext& context) {
  const auto& text = context.attr<std::string>("pattern");
  const RE2 pattern(text, RE2::Quiet);
  if (!pattern.ok()) {
    return InvalidArgument("the pattern ", Quoted(text), " is invalid: ", Quoted(pattern.error()));
  }
  EAGERD_ASSIGN_OR_RETURN(const Tensor matches,
                          context.Allocate(DType::kBool, context.output_shape(0).dims()));
  context.SetOutput(0, matches);
  const auto match = [&](int64_t i, std::string_view subject) {
    matches.elements<bool>()[i] = RE2::FullMatch({subject.data(), subject.size()}, pattern);
    return OkStatus();
  };
  return ForEachString(context, match, pattern.ProgramSize());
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
  kernels.Add("ShardedFilename", ShardedFilename).HostOnly();
  kernels.Add("AsString", AsString).HostOnly();
  kernels.Add("StringToNumber", ToNumber).HostOnly();
  kernels.Add("StringToHashBucketFast", ToHashBucket).HostOnly();
  kernels.Add("DecodeRaw", DecodeRaw).HostOnly();
}

}  // namespace eagerd
