#include "client/pjrt/c_api/table.h"

#include "client/c_api/boundary.h"

namespace eagerd::pjrt {
namespace {

// What every struct of arguments starts with.
struct Prefix {
  size_t struct_size;
  void* extension_start;
  void* object;
};

// For when there is no memory to make one. It is never deleted.
c::Error& OutOfMemory() {
  static c::Error error = {Status(absl::StatusCode::kResourceExhausted, {})};
  return error;
}

void DefineErrorFunctions(Table& table) {
  table.DefineWithoutObject<c::Error_Destroy>([](auto& call) {
    if (call.error != &OutOfMemory()) delete call.error;
  });
  table.Define<c::Error_Message>([](auto& call) {
    const absl::string_view message = call.error->status.message();
    Expose(message.empty() ? "" : message, call.message, call.message_size);
  });
  table.Define<c::Error_GetCode>(
      [](auto& call) { call.code = static_cast<int>(call.error->status.code()); });
}

const Table& TheTable() {
  static const Table table = [] {
    Table all;
    for (const auto define :
         {DefineErrorFunctions, DefineEventFunctions, DefineClientFunctions, DefineDeviceFunctions,
          DefineBufferFunctions, DefineExecutableFunctions}) {
      define(all);
    }
    return all;
  }();
  return table;
}

Status Run(size_t function, void* arguments) {
  const auto& [name, least_size] = c::kFunctions[function];
  if (arguments == nullptr) return InvalidArgument(name, " was given NULL");
  size_t size = 0;
  std::memcpy(&size, arguments, sizeof(size));
  if (size < least_size) return CheckStructSize(Cat(name, "_Args"), size, least_size);
  const Table::Entry& entry = TheTable()[function];
  if (entry.body == nullptr)
    return Unimplemented(name, " is not supported by eagerd, whose devices are another process's");
  if (entry.needs_object) {
    Prefix prefix;
    std::memcpy(&prefix, arguments, sizeof(prefix));
    if (prefix.object == nullptr) return InvalidArgument("the object of ", name, " is NULL");
  }
  return entry.body(arguments);
}

c::Error* Dispatch(size_t function, void* arguments) noexcept {
  Status status;
  try {
    status = Run(function, arguments);
  } catch (...) {
    status = CurrentException();
  }
  const auto which = static_cast<c::Function>(function);
  const bool returns_nothing =
      which == c::Function::Error_Destroy || which == c::Function::Error_Message;
  return returns_nothing ? nullptr : NewError(status);
}

template <size_t kFirst, size_t... kOffsets>
std::array<c::EntryPoint, sizeof...(kOffsets)> EntryPoints(std::index_sequence<kOffsets...>) {
  return {[](void* arguments) { return Dispatch(kFirst + kOffsets, arguments); }...};
}

// JAX looks at some entries of later versions without a glance at the table's size.
struct PaddedApi {
  c::Api api;
  std::array<c::EntryPoint, 256> later_functions;
};

PaddedApi MakeApi() {
  static c::LayoutsExtension layouts = {
      sizeof(layouts), c::LayoutsExtension::kType, nullptr,
      EntryPoints<c::kCoreFunctions>(std::make_index_sequence<c::kLayoutFunctions>())};
  PaddedApi padded = {{sizeof(c::Api),
                       &layouts,
                       {sizeof(c::ApiVersion), nullptr, c::kMajorVersion, c::kMinorVersion},
                       EntryPoints<0>(std::make_index_sequence<c::kCoreFunctions>())}};
  padded.later_functions.fill([](void*) {
    return NewError(CatchExceptions([] {
      return Unimplemented("eagerd has only the functions of PJRT ", c::kMajorVersion, ".",
                           c::kMinorVersion);
    }));
  });
  return padded;
}

}  // namespace

c::Error* NewError(const Status& status) noexcept {
  if (status.ok()) return nullptr;
  auto* error = new (std::nothrow) c::Error{status};
  return error != nullptr ? error : &OutOfMemory();
}

Status CheckStructSize(std::string_view name, size_t given, size_t needed) {
  if (given >= needed) return OkStatus();
  return InvalidArgument(name, " has struct_size ", given, ", and eagerd needs at least ", needed);
}

}  // namespace eagerd::pjrt

extern "C" const eagerd::pjrt::c::Api* GetPjrtApi() {
  static const eagerd::pjrt::PaddedApi padded = eagerd::pjrt::MakeApi();
  return &padded.api;
}
