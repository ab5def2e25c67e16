#include "runtime/ops/embedding_table.h"

#include <google/protobuf/stubs/common.h>

#include "absl/strings/escaping.h"
#include "runtime/ops/frontend_attributes.h"

namespace eagerd {
namespace {

// An error repeats the name, and must fit in a gRPC trailer.
constexpr size_t kShownBytes = 128;

bool ContinuesCharacter(char byte) { return (static_cast<uint8_t>(byte) & 0xC0) == 0x80; }

}  // namespace

std::string TableNameOf(const BoundOp& op) {
  std::string name = FrontendAttributes::Of(op).table_id.value_or("");
  const bool is_text = google::protobuf::internal::IsStructurallyValidUTF8(name);
  if (name.size() > kShownBytes) {
    size_t end = kShownBytes;
    while (is_text && ContinuesCharacter(name[end])) --end;
    name.resize(end);
    name += "...";
  }
  return is_text ? absl::Utf8SafeCHexEscape(name) : absl::CHexEscape(name);
}

Status BlameTable(const Status& status, const BoundOp& op) {
  if (status.ok()) return status;
  const std::string name = TableNameOf(op);
  return name.empty() ? status : Annotate(status, Cat("table '", name, "'"));
}

}  // namespace eagerd
