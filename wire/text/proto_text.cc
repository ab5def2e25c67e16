#include "wire/text/proto_text.h"

#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/dynamic_message.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/text_format.h>
#include <google/protobuf/util/json_util.h>

#include <memory>

#include "absl/strings/match.h"

namespace eagerd {

std::string_view ProtoDescriptors();  // Embedded by the build.

namespace {

namespace protobuf = ::google::protobuf;

// A message of the same type that has reflection.
std::unique_ptr<protobuf::Message> NewTwin(const protobuf::MessageLite& message) {
  struct Schemas {
    Schemas() {
      protobuf::FileDescriptorSet files;
      files.ParseFromArray(ProtoDescriptors().data(), static_cast<int>(ProtoDescriptors().size()));
      for (const protobuf::FileDescriptorProto& file : files.file()) pool.BuildFile(file);
    }
    protobuf::DescriptorPool pool;
    protobuf::DynamicMessageFactory factory;
  };
  static auto* const schemas = new Schemas;
  const protobuf::Descriptor* type = schemas->pool.FindMessageTypeByName(message.GetTypeName());
  return std::unique_ptr<protobuf::Message>(schemas->factory.GetPrototype(type)->New());
}

class FirstError final : public protobuf::io::ErrorCollector {
 public:
  void AddError(int line, int column, const std::string& message) override {
    status.Update(InvalidArgument("line ", line + 1, ", column ", column + 1, ": ", message));
  }
  // Unknown fields arrive here, in a message that names their parent's type.
  void AddWarning(int line, int column, const std::string& message) override {
    if (!absl::StrContains(message, "tf.ConfigProto\"") &&
        !absl::StrContains(message, "tf.ClusterDeviceFilters\"")) {
      AddError(line, column, message);
    }
  }

  Status status;
};

Status CopyFromTwin(const protobuf::Message& twin, protobuf::MessageLite& message) {
  return message.ParseFromString(twin.SerializeAsString())
             ? OkStatus()
             : InvalidArgument("a string is not UTF-8");
}

}  // namespace

Status ParseTextProto(const std::string& text, protobuf::MessageLite& message) {
  const std::unique_ptr<protobuf::Message> twin = NewTwin(message);
  FirstError errors;
  protobuf::TextFormat::Parser parser;
  parser.RecordErrorsTo(&errors);
  parser.AllowUnknownField(true);
  parser.SetRecursionLimit(100);
  if (!parser.ParseFromString(text, twin.get()))
    errors.status.Update(InvalidArgument("malformed text"));
  EAGERD_RETURN_IF_ERROR(errors.status);
  return CopyFromTwin(*twin, message);
}

Status ParseJsonProto(const std::string& json, protobuf::MessageLite& message) {
  const std::unique_ptr<protobuf::Message> twin = NewTwin(message);
  const auto status = protobuf::util::JsonStringToMessage(json, twin.get());
  if (!status.ok()) return InvalidArgument(status.message().ToString());
  return CopyFromTwin(*twin, message);
}

}  // namespace eagerd
