// Changes a message field by field, so that it still parses and mostly still makes sense.
#pragma once

#include <google/protobuf/message.h>

#include <cstdint>
#include <string>

namespace eagerd::parsers {

using ByteMutator = void (*)(std::string& bytes);

// Makes one change, which may copy a part of `donor`: another message of the same type.
void Mutate(google::protobuf::Message& message, const google::protobuf::Message& donor,
            uint32_t seed, ByteMutator mutate_bytes);

}  // namespace eagerd::parsers
