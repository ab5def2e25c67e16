// The parsers that scripts/fuzz-parsers fuzzes. See docs/sanitizers.md.
#pragma once

#include <chrono>
#include <map>
#include <string>
#include <vector>

#include "runtime/core/status.h"

namespace eagerd::parsers {

using Inputs = std::vector<std::string>;

struct Target {
  // Returns the product's first refusal, or OK. Throws if the product breaks a promise.
  Status (*run)(std::string_view input);
  // The message of inputs.proto that an input is, or null for plain bytes.
  const char* message = nullptr;
  // Inputs that the product accepts, beside those in kept/. May be null.
  Inputs (*make_seeds)() = nullptr;
};

// Those that are linked into this program, by name.
std::map<std::string, Target>& Targets();

struct Registration {
  Registration(const char* name, const Target& target) { Targets().emplace(name, target); }
};

// An input that runs for this long is cancelled.
inline std::chrono::milliseconds patience = std::chrono::minutes(1);

void Require(bool promise, std::string_view what);
// Returns `status`, unless it blames the product rather than the input.
Status RequireNotInternal(Status status);

// A Target::run for a function of a message.
template <typename Message, Status (*kRun)(const Message&)>
Status Parsed(std::string_view input) {
  Message message;
  if (!message.ParseFromArray(input.data(), static_cast<int>(input.size())))
    return InvalidArgument("the input is no ", message.GetTypeName());
  return kRun(message);
}

}  // namespace eagerd::parsers
