#include "wire/pjrt/messages.h"

namespace eagerd::pjrt {

bool HasReply(const pb::Command& command) {
  return command.has_compile() || command.has_poll() || command.has_device_memory_stats() ||
         command.has_program_memory_stats() || command.has_cost_analysis();
}

void EncodeValues(const c::NamedValue* values, size_t count, NamedValues& encoded) {
  for (size_t i = 0; i < count; ++i) {
    const c::NamedValue& value = values[i];
    pb::NamedValue out;
    out.set_name(value.name, value.name_size);
    switch (value.type) {
      case c::NamedValue::kString:
        out.set_text(std::string(value.string_value, value.value_size));
        break;
      case c::NamedValue::kInt64:
        out.set_integer(value.int64_value);
        break;
      case c::NamedValue::kInt64List:
        out.mutable_integers()->mutable_values()->Add(value.int64_array_value,
                                                      value.int64_array_value + value.value_size);
        break;
      case c::NamedValue::kFloat:
        out.set_real(value.float_value);
        break;
      case c::NamedValue::kBool:
        out.set_flag(value.bool_value);
        break;
    }
    if (out.value_case() != pb::NamedValue::VALUE_NOT_SET) encoded.Add(std::move(out));
  }
}

std::vector<c::NamedValue> ViewValues(const NamedValues& values) {
  std::vector<c::NamedValue> views;
  for (const pb::NamedValue& value : values) {
    c::NamedValue view = {.struct_size = sizeof(c::NamedValue),
                          .name = value.name().data(),
                          .name_size = value.name().size(),
                          .value_size = 1};
    switch (value.value_case()) {
      case pb::NamedValue::kText:
        view.type = c::NamedValue::kString;
        view.string_value = value.text().data();
        view.value_size = value.text().size();
        break;
      case pb::NamedValue::kInteger:
        view.type = c::NamedValue::kInt64;
        view.int64_value = value.integer();
        break;
      case pb::NamedValue::kIntegers:
        view.type = c::NamedValue::kInt64List;
        view.int64_array_value = value.integers().values().data();
        view.value_size = value.integers().values_size();
        break;
      case pb::NamedValue::kReal:
        view.type = c::NamedValue::kFloat;
        view.float_value = value.real();
        break;
      case pb::NamedValue::kFlag:
        view.type = c::NamedValue::kBool;
        view.bool_value = value.flag();
        break;
      case pb::NamedValue::VALUE_NOT_SET:
        continue;
    }
    views.push_back(view);
  }
  return views;
}

Status CheckPlatform(const pb::Platform& platform) {
  bool is_whole = !platform.devices().empty();
  for (const pb::Platform::Device& device : platform.devices())
    is_whole = is_whole && device.default_memory() < platform.memories_size();
  for (const pb::Platform::Memory& memory : platform.memories())
    is_whole = is_whole && memory.device() < platform.devices_size();
  return is_whole ? OkStatus() : Internal("the PJRT plugin has no device, or one with no memory");
}

uint32_t MemoryOf(const pb::Platform& platform, uint32_t device, const std::string& kind) {
  const uint32_t usual = platform.devices(device).default_memory();
  if (platform.memories(usual).kind() == kind) return usual;
  for (int i = 0; i < platform.memories_size(); ++i) {
    if (platform.memories(i).device() == device && platform.memories(i).kind() == kind) return i;
  }
  return usual;
}

}  // namespace eagerd::pjrt
