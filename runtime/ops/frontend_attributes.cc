#include "runtime/ops/frontend_attributes.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "eagerd/eagerd.h"

namespace eagerd {
namespace {

constexpr size_t kMaxNameBytes = 1024;

// Keeps the first fault that it meets. A faulty attribute reads as unset.
class Reader {
 public:
  explicit Reader(const AttrMap& attrs) : attrs_(attrs) {}

  const Status& status() const { return status_; }

  std::optional<std::string> Name(const char* attr) {
    return Read<std::string>(attr, Cat("a name of 1 to ", kMaxNameBytes, " bytes"),
                             [](const std::string& text, std::string& name) {
                               name = text;
                               return !text.empty() && text.size() <= kMaxNameBytes;
                             });
  }

  // `choices` are in the order of the enumerators.
  template <typename Enum>
  std::optional<Enum> Choice(const char* attr, std::initializer_list<const char*> choices) {
    return Read<Enum>(attr, Cat("one of: ", absl::StrJoin(choices, ", ")),
                      [&](const std::string& text, Enum& choice) {
                        const auto found = std::find(choices.begin(), choices.end(), text);
                        if (found == choices.end()) return false;
                        choice = static_cast<Enum>(found - choices.begin());
                        return true;
                      });
  }

  std::optional<int64_t> Integer(const char* attr, const char* accepts, bool (*is_valid)(int64_t)) {
    return Read<int64_t>(attr, accepts, [&](const std::string& text, int64_t& number) {
      return absl::SimpleAtoi(text, &number) && is_valid(number);
    });
  }

  std::optional<float> Real(const char* attr) {
    return Read<float>(attr, "a finite number", [](const std::string& text, float& number) {
      return absl::SimpleAtof(text, &number) && std::isfinite(number);
    });
  }

 private:
  template <typename T, typename Parser>
  std::optional<T> Read(const char* attr, const std::string& accepts, Parser parse) {
    constexpr size_t kShownBytes = 64;
    const AttrValue* const value = attrs_.Find(attr);
    if (value == nullptr) return std::nullopt;
    const auto* const text = std::get_if<std::string>(value);
    if (T parsed{}; text != nullptr && parse(*text, parsed)) return parsed;
    const std::string found =
        text != nullptr ? Cat("is \"", absl::CHexEscape(text->substr(0, kShownBytes)), "\"")
                        : Cat("has type ", TypeOf(*value).ToString());
    status_.Update(InvalidArgument("attribute '", attr, "' ", found,
                                   ", but must be a string that is ", accepts));
    return std::nullopt;
  }

  const AttrMap& attrs_;
  Status status_;
};

StatusOr<std::optional<Quantization>> ReadQuantization(Reader& reader) {
  const std::optional<float> low = reader.Real(EAGERD_XLA_QUANTIZATION_LOW_VALUE);
  const std::optional<float> high = reader.Real(EAGERD_XLA_QUANTIZATION_HIGH_VALUE);
  const std::optional<int64_t> buckets =
      reader.Integer(EAGERD_XLA_QUANTIZATION_NUM_BUCKETS_VALUE, "0 or an integer from 2 up",
                     [](int64_t count) { return count == 0 || count >= 2; });
  EAGERD_RETURN_IF_ERROR(reader.status());
  if (buckets == 0 || !(low || high || buckets)) return std::nullopt;
  if (!low || !high || !buckets) {
    return InvalidArgument("quantization needs all three of '" EAGERD_XLA_QUANTIZATION_LOW_VALUE
                           "', '" EAGERD_XLA_QUANTIZATION_HIGH_VALUE
                           "' and '" EAGERD_XLA_QUANTIZATION_NUM_BUCKETS_VALUE "'");
  }
  if (!std::isnormal((*high - *low) / static_cast<float>(*buckets - 1)) || *low > *high) {
    return InvalidArgument("attribute '" EAGERD_XLA_QUANTIZATION_HIGH_VALUE "' is ", *high,
                           ", but must be above '" EAGERD_XLA_QUANTIZATION_LOW_VALUE "', ", *low,
                           ", with steps between them that float32 can hold");
  }
  return Quantization{*low, *high, *buckets};
}

}  // namespace

StatusOr<FrontendAttributes> FrontendAttributes::Parse(const AttrMap& attrs) {
  FrontendAttributes parsed;
  const auto is_xla = [](const AttrMap::Entry& attr) { return IsFrontendAttribute(attr.first); };
  if (std::ranges::none_of(attrs, is_xla)) return parsed;

  Reader reader(attrs);
  parsed.rendezvous = reader.Name(EAGERD_XLA_HOST_TRANSFER_RENDEZVOUS);
  parsed.handler = reader.Name(EAGERD_XLA_HOST_TRANSFER_HANDLER_NAME);
  if (parsed.handler == EAGERD_XLA_HANDLER_TF_RENDEZVOUS) parsed.handler.reset();

  parsed.compute_type = reader.Choice<ComputeUnit>(
      EAGERD_XLA_COMPUTE_TYPE, {EAGERD_XLA_COMPUTE_TYPE_HOST, EAGERD_XLA_COMPUTE_TYPE_DENSE,
                                EAGERD_XLA_COMPUTE_TYPE_SPARSE});
  parsed.buffer_placement = reader.Choice<BufferPlacement>(
      EAGERD_XLA_BUFFER_PLACEMENT,
      {EAGERD_XLA_BUFFER_PLACEMENT_DEVICE, EAGERD_XLA_BUFFER_PLACEMENT_PINNED_HOST,
       EAGERD_XLA_BUFFER_PLACEMENT_UNPINNED_HOST, EAGERD_XLA_BUFFER_PLACEMENT_ARG});

  parsed.sharding_strategy = reader
                                 .Choice<ShardingStrategy>(EAGERD_XLA_SHARDING_STRATEGY,
                                                           {EAGERD_XLA_SHARDING_STRATEGY_MOD,
                                                            EAGERD_XLA_SHARDING_STRATEGY_DIV})
                                 .value_or(parsed.sharding_strategy);
  parsed.pad_value =
      reader.Integer(EAGERD_XLA_PAD_VALUE, "an integer", [](int64_t) { return true; })
          .value_or(parsed.pad_value);
  const auto limit = [&](const char* attr) {
    return reader.Integer(attr, "a positive integer", [](int64_t count) { return count > 0; });
  };
  parsed.max_ids_per_partition = limit(EAGERD_XLA_MAX_IDS_PER_PARTITION);
  parsed.max_unique_ids_per_partition = limit(EAGERD_XLA_MAX_UNIQUE_IDS_PER_PARTITION);
  parsed.table_id = reader.Name(EAGERD_XLA_TABLE_ID);
  EAGERD_ASSIGN_OR_RETURN(parsed.quantization, ReadQuantization(reader));
  return parsed;
}

Status CheckFrontendAttributes(const BoundOp& op) {
  EAGERD_ASSIGN_OR_RETURN(const FrontendAttributes parsed, FrontendAttributes::Parse(op.attrs()));
  if (parsed.buffer_placement != BufferPlacement::kArg || !op.inputs().empty()) return OkStatus();
  return InvalidArgument(
      "attribute '" EAGERD_XLA_BUFFER_PLACEMENT "' is \"" EAGERD_XLA_BUFFER_PLACEMENT_ARG
      "\", but for an op with no input must be one of: " EAGERD_XLA_BUFFER_PLACEMENT_DEVICE
      ", " EAGERD_XLA_BUFFER_PLACEMENT_PINNED_HOST ", " EAGERD_XLA_BUFFER_PLACEMENT_UNPINNED_HOST);
}

void SetComputeOnHost(AttrMap& attrs) {
  attrs.Set(EAGERD_XLA_COMPUTE_TYPE, std::string(EAGERD_XLA_COMPUTE_TYPE_HOST));
}

bool MayComputeOnHost(const BoundOp& op) {
  const auto is_resource = [](const Operand& operand) {
    return operand.arg->type.fixed == DType::kResource;
  };
  return op.is_call() || (std::ranges::none_of(op.inputs(), is_resource) &&
                          std::ranges::none_of(op.outputs(), is_resource));
}

int TableInputOf(const BoundOp& op) {
  const std::vector<Operand>& inputs = op.inputs();
  const auto resource = std::ranges::find(inputs, DType::kResource, &Operand::dtype);
  if (resource != inputs.end()) return static_cast<int>(resource - inputs.begin());
  return inputs.empty() ? -1 : 0;
}

}  // namespace eagerd
