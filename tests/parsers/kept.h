// Inputs as text: the files in kept/, which hold seeds and each input that once broke the product.
#pragma once

#include <google/protobuf/message.h>

#include <memory>

#include "tests/parsers/target.h"

namespace eagerd::parsers {

// In a file, each starts with a line "## CODE part of the message", which is the answer that it
// must get. Protobuf's text format follows.
struct KeptInput {
  std::string code;
  std::string part_of_message;
  std::string text;
  std::string input;
};

// Throws if the target has no file, or a faulty one.
std::vector<KeptInput> KeptInputs(const std::string& target);
std::string ToText(const Target& target, const std::string& input);

// An empty message of inputs.proto, with the reflection that the generated classes lack.
std::unique_ptr<google::protobuf::Message> NewMessage(const char* name);

}  // namespace eagerd::parsers
