// libFuzzer's entry points. It leaves alone the flags that start with two dashes:
//
//   --target=NAME         Without it, this lists the targets.
//   --write-seeds=FOLDER  Instead of fuzzing.
//   --show=FILE           Prints an input as kept/ would hold it.
#include <google/protobuf/stubs/logging.h>

#include <fstream>
#include <iostream>
#include <sstream>

#include "tests/parsers/kept.h"
#include "tests/parsers/mutator.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t capacity);

namespace eagerd::parsers {
namespace {

const Target* target = nullptr;

std::string FlagValue(char** arguments, std::string_view prefix) {
  for (; *arguments != nullptr; ++arguments) {
    if (std::string_view(*arguments).starts_with(prefix)) return *arguments + prefix.size();
  }
  return "";
}

void WriteSeeds(const std::string& name, const std::string& folder) {
  Inputs seeds = target->make_seeds != nullptr ? target->make_seeds() : Inputs();
  for (const KeptInput& kept : KeptInputs(name)) seeds.push_back(kept.input);
  for (size_t i = 0; i < seeds.size(); ++i) std::ofstream(Cat(folder, "/seed-", i)) << seeds[i];
}

// Returns whether to go on and fuzz.
bool Start(char** arguments) {
  const std::string name = FlagValue(arguments, "--target=");
  if (name.empty()) {
    for (const auto& [known, unused] : Targets()) std::cout << known << "\n";
    return false;
  }
  target = &Targets().at(name);
  if (const std::string folder = FlagValue(arguments, "--write-seeds="); !folder.empty()) {
    WriteSeeds(name, folder);
    return false;
  }
  if (const std::string path = FlagValue(arguments, "--show="); !path.empty()) {
    std::cout << ToText(*target, (std::ostringstream() << std::ifstream(path).rdbuf()).str())
              << "\n";
    return false;
  }
  google::protobuf::SetLogHandler([](auto level, const char*, int, const std::string& message) {
    if (level == google::protobuf::LOGLEVEL_FATAL) std::cerr << message << "\n";
  });
  patience = std::chrono::milliseconds(300);
  return true;
}

void MutateBytes(std::string& bytes) {
  const size_t size = bytes.size();
  bytes.resize(size + 16);
  bytes.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(bytes.data()), size, bytes.size()));
}

// Returns the size of what it leaves in `out`, or 0.
size_t MutateMessage(absl::Span<const uint8_t> input, absl::Span<const uint8_t> donor,
                     absl::Span<uint8_t> out, unsigned seed) {
  const auto message = NewMessage(target->message);
  const auto other = NewMessage(target->message);
  message->ParseFromArray(input.data(), input.size());
  other->ParseFromArray(donor.data(), donor.size());
  Mutate(*message, *other, seed, MutateBytes);
  const std::string bytes = message->SerializeAsString();
  return bytes.size() > out.size() ? 0
                                   : bytes.copy(reinterpret_cast<char*>(out.data()), out.size());
}

}  // namespace

#pragma GCC visibility push(default)

extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** arguments) {
  if (!Start(*arguments)) std::exit(EXIT_SUCCESS);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  target->run({reinterpret_cast<const char*>(data), size}).IgnoreError();
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t capacity,
                                          unsigned seed) {
  if (target->message == nullptr) return LLVMFuzzerMutate(data, size, capacity);
  return MutateMessage({data, size}, {data, size}, {data, capacity}, seed);
}

extern "C" size_t LLVMFuzzerCustomCrossOver(const uint8_t* data, size_t size, const uint8_t* donor,
                                            size_t donor_size, uint8_t* out, size_t capacity,
                                            unsigned seed) {
  if (target->message == nullptr) return 0;  // LLVMFuzzerMutate does that too.
  return MutateMessage({data, size}, {donor, donor_size}, {out, capacity}, seed);
}

#pragma GCC visibility pop

}  // namespace eagerd::parsers
