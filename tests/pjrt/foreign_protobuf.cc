// Stands for a protobuf of another version: it has some of the names that ours has, and a call of
// any is fatal.
#include <google/protobuf/message_lite.h>

#include <cstdlib>

namespace google::protobuf {

void ShutdownProtobufLibrary() { std::abort(); }

uint8_t* MessageLite::SerializeWithCachedSizesToArray(uint8_t* /*target*/) const { std::abort(); }

}  // namespace google::protobuf
