// The table that GetPjrtApi returns, and the objects that cross it. These files only translate.
#pragma once

#include <cstring>
#include <type_traits>

#include "client/pjrt/events.h"
#include "wire/pjrt/c_api.h"

namespace eagerd::pjrt {

class Client;

struct c::Error {
  Status status;
};

struct c::Event {
  // Both are null if `known` is the outcome.
  std::shared_ptr<EventQueue> queue;
  std::shared_ptr<Completion> completion;
  // JAX puts a callback on every launch, and seldom waits for that.
  bool is_launch = false;
  Status known;
};

struct c::Client {
  std::shared_ptr<pjrt::Client> client;
};

// Null for OK.
c::Error* NewError(const Status& status) noexcept;

// Before a body runs, the size of its struct has been checked, and so has the object that it acts
// on. A body returns a Status or nothing, and may throw.
class Table {
 public:
  struct Entry {
    Status (*body)(void* arguments) = nullptr;  // Null if the function is not supported.
    bool needs_object = false;
  };

  template <typename Arguments, typename Body>
  void Define(Body body) {
    DefineWithoutObject<Arguments>(body);
    entries_[static_cast<size_t>(Arguments::kFunction)].needs_object = true;
  }

  // For a function that has no object, or takes null for it.
  template <typename Arguments, typename Body>
  void DefineWithoutObject(Body /*stateless*/) {
    entries_[static_cast<size_t>(Arguments::kFunction)].body = [](void* untyped) {
      auto& arguments = *static_cast<Arguments*>(untyped);
      if constexpr (std::is_void_v<decltype(Body()(arguments))>) {
        Body()(arguments);
        return OkStatus();
      } else {
        return Body()(arguments);
      }
    };
  }

  const Entry& operator[](size_t function) const { return entries_[function]; }

 private:
  std::array<Entry, c::kFunctions.size()> entries_;
};

void DefineEventFunctions(Table& table);
void DefineClientFunctions(Table& table);
void DefineDeviceFunctions(Table& table);
void DefineBufferFunctions(Table& table);
void DefineExecutableFunctions(Table& table);

// For a struct inside the arguments.
Status CheckStructSize(std::string_view name, size_t given, size_t needed);

// Points a pair of outputs at a string or a vector.
template <typename Container, typename Pointer>
void Expose(const Container& container, Pointer& data, size_t& size) {
  data = container.data();
  size = container.size();
}

// For a struct that is all outputs: a newer caller reads those that we do not know.
template <typename Arguments>
void ClearNewerFields(Arguments& arguments) {
  if (arguments.struct_size <= sizeof(arguments)) return;
  std::memset(reinterpret_cast<char*>(&arguments) + sizeof(arguments), 0,
              arguments.struct_size - sizeof(arguments));
}

}  // namespace eagerd::pjrt
