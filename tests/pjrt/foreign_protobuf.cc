// Stands for a protobuf of another version: it has some of the names that ours has, and a call of
// any is fatal.
#include <cstdlib>

#pragma GCC visibility push(default)

// NOLINTBEGIN(misc-use-internal-linkage)
namespace google::protobuf {

void ShutdownProtobufLibrary() { std::abort(); }

class MessageLite {
 public:
  bool ParseFromArray(const void* data, int size);
};

bool MessageLite::ParseFromArray(const void* /*data*/, int /*size*/) { std::abort(); }

}  // namespace google::protobuf
// NOLINTEND(misc-use-internal-linkage)

#pragma GCC visibility pop
