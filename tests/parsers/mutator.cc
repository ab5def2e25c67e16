#include "tests/parsers/mutator.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <random>

#include "eagerd/v1/worker.pb.h"
#include "runtime/core/dtype.h"

namespace eagerd::parsers {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::Reflection;

constexpr int kSingular = -1;

// A field, or one element of it.
struct Place {
  const Reflection& reflection() const { return *owner->GetReflection(); }
  bool is_message() const { return field->cpp_type() == FieldDescriptor::CPPTYPE_MESSAGE; }
  Message& message() const {
    return *(index == kSingular ? reflection().MutableMessage(owner, field)
                                : reflection().MutableRepeatedMessage(owner, field, index));
  }

  Message* owner;
  const FieldDescriptor* field;
  int index = kSingular;
};

// Reflection has other methods for each type.
template <typename T, auto kGet, auto kGetAt, auto kSet, auto kSetAt, auto kAdd>
struct Access {
  static T Get(const Place& at) {
    return at.index == kSingular ? (at.reflection().*kGet)(*at.owner, at.field)
                                 : (at.reflection().*kGetAt)(*at.owner, at.field, at.index);
  }
  static void Set(const Place& at, const T& value) {
    at.index == kSingular ? (at.reflection().*kSet)(at.owner, at.field, value)
                          : (at.reflection().*kSetAt)(at.owner, at.field, at.index, value);
  }
  static void Add(const Place& at) { (at.reflection().*kAdd)(at.owner, at.field, T()); }
};

#define EAGERD_ACCESS(T, Name)                                                              \
  Access<T, &Reflection::Get##Name, &Reflection::GetRepeated##Name, &Reflection::Set##Name, \
         &Reflection::SetRepeated##Name, &Reflection::Add##Name>
using Strings = EAGERD_ACCESS(std::string, String);

template <typename Visitor>
void WithAccess(const FieldDescriptor& field, Visitor visit) {
  switch (field.cpp_type()) {
    case FieldDescriptor::CPPTYPE_INT32:
      return visit(EAGERD_ACCESS(int32_t, Int32)());
    case FieldDescriptor::CPPTYPE_INT64:
      return visit(EAGERD_ACCESS(int64_t, Int64)());
    case FieldDescriptor::CPPTYPE_UINT32:
      return visit(EAGERD_ACCESS(uint32_t, UInt32)());
    case FieldDescriptor::CPPTYPE_UINT64:
      return visit(EAGERD_ACCESS(uint64_t, UInt64)());
    case FieldDescriptor::CPPTYPE_FLOAT:
      return visit(EAGERD_ACCESS(float, Float)());
    case FieldDescriptor::CPPTYPE_DOUBLE:
      return visit(EAGERD_ACCESS(double, Double)());
    case FieldDescriptor::CPPTYPE_BOOL:
      return visit(EAGERD_ACCESS(bool, Bool)());
    case FieldDescriptor::CPPTYPE_ENUM:
      return visit(EAGERD_ACCESS(int, EnumValue)());
    default:
      return visit(Strings());
  }
}
#undef EAGERD_ACCESS

struct Places {
  explicit Places(Message& root) { Add(root); }

  void Add(Message& message) {
    const Reflection& reflection = *message.GetReflection();
    for (int i = 0; i < message.GetDescriptor()->field_count(); ++i) {
      const FieldDescriptor* field = message.GetDescriptor()->field(i);
      const int count = field->is_repeated() ? reflection.FieldSize(message, field)
                                             : reflection.HasField(message, field);
      const bool is_displaced =
          field->containing_oneof() && reflection.HasOneof(message, field->containing_oneof());
      if (count == 0 && !is_displaced) empty.push_back({&message, field});
      for (int index = 0; index < count; ++index) {
        const Place place = {&message, field, field->is_repeated() ? index : kSingular};
        filled.push_back(place);
        if (field->cpp_type() == FieldDescriptor::CPPTYPE_STRING) {
          strings.push_back(place);
        } else if (place.is_message()) {
          Add(place.message());
        } else {
          numbers.push_back(place);
        }
      }
    }
  }

  std::vector<Place> empty, filled, numbers, strings;
};

// A packed tensor whose bytes do not fit its shape would get no further than the front door.
void FitContent(Message& packed) {
  constexpr uint64_t kMostBytes = 1024;
  v1::Tensor tensor;
  tensor.ParseFromString(packed.SerializeAsString());
  const auto dtype = static_cast<DType>(tensor.dtype());
  if (!kPlainTypes.contains(dtype)) return;
  uint64_t size = SizeOf(dtype);
  for (const int64_t dim : tensor.shape()) size *= dim;
  if (size > kMostBytes) return;
  tensor.mutable_content()->resize(size);
  tensor.set_byte_size(size);
  packed.ParseFromString(tensor.SerializeAsString());
}

class Mutator {
 public:
  Mutator(Message& message, Message& donor, uint32_t seed, ByteMutator mutate_bytes)
      : own_(message), donated_(donor), random_(seed), mutate_bytes_(mutate_bytes) {}

  // Most changes leave the structure alone, since those get furthest.
  void MakeChange() {
    const int roll = Below(100);
    const std::vector<Place>& places = roll < 45   ? own_.numbers
                                       : roll < 60 ? own_.strings
                                       : roll < 85 ? own_.filled
                                                   : own_.empty;
    if (places.empty()) return;
    const Place at = places[Below(places.size())];
    if (&places == &own_.filled) {
      Rearrange(at);
    } else if (&places == &own_.empty) {
      Replace(Extend(at));
    } else {
      Alter(at);
    }
    if (at.owner->GetTypeName() == "eagerd.v1.Tensor" && Below(8) != 0) FitContent(*at.owner);
  }

 private:
  int Below(size_t bound) { return static_cast<int>(random_() % bound); }

  void Rearrange(const Place& at) {
    const Reflection& reflection = at.reflection();
    const int choice = Below(4);
    if (choice == 0 || (choice > 1 && at.index == kSingular)) return Replace(at);
    if (at.index == kSingular) return reflection.ClearField(at.owner, at.field);
    const int size = reflection.FieldSize(*at.owner, at.field);
    const auto swap = [&](int i, int j) { reflection.SwapElements(at.owner, at.field, i, j); };
    if (choice == 1) {
      for (int i = at.index; i + 1 < size; ++i) swap(i, i + 1);
      reflection.RemoveLast(at.owner, at.field);
    } else if (choice == 2) {
      swap(at.index, Below(size));
    } else {
      Replace(Extend(at));
      for (int i = size; i > at.index; --i) swap(i, i - 1);
    }
  }

  static Place Extend(Place at) {
    if (!at.field->is_repeated()) return at;
    at.index = at.reflection().FieldSize(*at.owner, at.field);
    if (at.is_message()) {
      at.reflection().AddMessage(at.owner, at.field);
    } else {
      WithAccess(*at.field, [&](auto access) { access.Add(at); });
    }
    return at;
  }

  // With a value that the donor has in a place of the same kind, if there is one.
  void Replace(const Place& at) {
    std::vector<Place> alike;
    std::ranges::copy_if(donated_.filled, std::back_inserter(alike), [&](const Place& other) {
      return at.is_message() ? other.field->message_type() == at.field->message_type()
                             : other.field == at.field;
    });
    if (alike.empty()) return at.is_message() ? at.message().Clear() : Alter(at);
    const Place& from = alike[Below(alike.size())];
    if (at.is_message()) return at.message().CopyFrom(from.message());
    WithAccess(*at.field, [&](auto access) { access.Set(at, access.Get(from)); });
  }

  void Alter(const Place& at) {
    if (const auto* values = at.field->enum_type(); values != nullptr && Below(8) != 0) {
      const int value = values->value(Below(values->value_count()))->number();
      return at.index == kSingular
                 ? at.reflection().SetEnumValue(at.owner, at.field, value)
                 : at.reflection().SetRepeatedEnumValue(at.owner, at.field, at.index, value);
    }
    WithAccess(*at.field, [&](auto access) { access.Set(at, Altered(access.Get(at))); });
    if (at.field->type() != FieldDescriptor::TYPE_STRING) return;
    std::string text = Strings::Get(at);  // Protobuf refuses what is not UTF-8.
    for (char& c : text) c &= 0x7f;
    Strings::Set(at, text);
  }

  static bool Altered(bool value) { return !value; }

  template <std::integral T>
  T Altered(T value) {
    using Limits = std::numeric_limits<T>;
    const uint64_t nudge = Below(5) - 2;
    const std::array<uint64_t, 8> choices = {
        0,
        nudge,
        value + nudge,
        value + nudge,
        random_() % 40,
        (uint64_t{1} << Below(Limits::digits)) + nudge / 2 % 2,
        -(uint64_t{1} << Below(Limits::digits)),
        static_cast<uint64_t>(Below(2) == 0 ? Limits::min() : Limits::max()) + Below(2) * nudge};
    return static_cast<T>(choices[Below(choices.size())]);
  }

  template <std::floating_point T>
  T Altered(T value) {
    using Limits = std::numeric_limits<T>;
    const std::array<T, 10> choices = {0,
                                       value + 1,
                                       value / 2,
                                       3e9F,
                                       1e19F,
                                       Limits::max(),
                                       T(0.5),
                                       Limits::infinity(),
                                       Limits::quiet_NaN(),
                                       Limits::denorm_min()};
    return choices[Below(choices.size())] * (Below(3) == 0 ? -1 : 1);
  }

  std::string Altered(std::string bytes) {
    const int choice = Below(4);
    if (choice == 0 && !donated_.strings.empty())
      return Strings::Get(donated_.strings[Below(donated_.strings.size())]);
    if (choice == 1 && bytes.size() >= sizeof(int64_t)) return WithAlteredElement<int64_t>(bytes);
    if (choice == 2 && bytes.size() >= sizeof(int32_t)) return WithAlteredElement<int32_t>(bytes);
    mutate_bytes_(bytes);
    return bytes;
  }

  template <typename T>
  std::string WithAlteredElement(std::string bytes) {
    char* const element = &bytes[Below(bytes.size() / sizeof(T)) * sizeof(T)];
    T value = 0;
    std::memcpy(&value, element, sizeof(T));
    value = Altered(value);
    std::memcpy(element, &value, sizeof(T));
    return bytes;
  }

  const Places own_;
  const Places donated_;
  std::mt19937 random_;
  const ByteMutator mutate_bytes_;
};

}  // namespace

void Mutate(Message& message, const Message& donor, uint32_t seed, ByteMutator mutate_bytes) {
  const std::unique_ptr<Message> copy(donor.New());  // The donor may be `message` itself.
  copy->CopyFrom(donor);
  Mutator(message, *copy, seed, mutate_bytes).MakeChange();
}

}  // namespace eagerd::parsers
