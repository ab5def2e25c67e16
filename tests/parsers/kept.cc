#include "tests/parsers/kept.h"

#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/dynamic_message.h>
#include <google/protobuf/text_format.h>

#include <fstream>

#include "absl/strings/escaping.h"
#include "absl/strings/str_split.h"

namespace eagerd {

std::string_view ParserInputDescriptors();  // Embedded by the build.

namespace parsers {
namespace {

namespace protobuf = google::protobuf;

struct InputSchemas {
  InputSchemas() {
    protobuf::FileDescriptorSet files;
    files.ParseFromString(std::string(ParserInputDescriptors()));
    for (const protobuf::FileDescriptorProto& file : files.file()) pool.BuildFile(file);
  }

  protobuf::DescriptorPool pool;
  protobuf::DynamicMessageFactory factory;
};

std::string FromText(const Target& target, const std::string& text) {
  const auto message = NewMessage(target.message != nullptr ? target.message : "Plain");
  if (!protobuf::TextFormat::ParseFromString(text, message.get()))
    throw std::runtime_error("a kept input is malformed:\n" + text);
  if (target.message != nullptr) return message->SerializeAsString();
  return message->GetReflection()->GetString(*message, message->GetDescriptor()->field(0));
}

}  // namespace

std::unique_ptr<protobuf::Message> NewMessage(const char* name) {
  static auto* const schemas = new InputSchemas;
  const protobuf::Descriptor* type =
      schemas->pool.FindMessageTypeByName(Cat("eagerd.parsers.", name));
  return std::unique_ptr<protobuf::Message>(schemas->factory.GetPrototype(type)->New());
}

std::vector<KeptInput> KeptInputs(const std::string& target) {
  std::vector<KeptInput> kept;
  const std::string path = Cat(EAGERD_KEPT_INPUTS, "/", target, ".txt");
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with("## ")) {
      const std::pair<std::string, std::string> answer =
          absl::StrSplit(line.substr(3), absl::MaxSplits(' ', 1));
      kept.push_back({answer.first, answer.second});
    } else if (!kept.empty()) {
      kept.back().text += line + "\n";
    }
  }
  if (kept.empty()) throw std::runtime_error(path + " holds no input");
  for (KeptInput& each : kept) each.input = FromText(Targets().at(target), each.text);
  return kept;
}

std::string ToText(const Target& target, const std::string& input) {
  if (target.message == nullptr) return Cat("bytes: \"", absl::CEscape(input), "\"");
  const auto message = NewMessage(target.message);
  message->ParseFromString(input);
  return message->ShortDebugString();
}

}  // namespace parsers
}  // namespace eagerd
