#include "client/graph/export.h"

#include <google/protobuf/io/coded_stream.h>

namespace eagerd {

Status ExportGraph(const Graph& graph, absl::FunctionRef<StatusOr<void*>(size_t)> allocate) {
  using google::protobuf::io::CodedOutputStream;
  constexpr uint8_t kLengthDelimited = 2;
  constexpr uint8_t kNodeTag = tf::GraphDef::kNodeFieldNumber << 3 | kLengthDelimited;

  tf::GraphDef rest;
  *rest.mutable_library() = graph.library().ToProto();
  *rest.mutable_versions() = graph.versions();
  size_t size = rest.ByteSizeLong();
  for (int id = 0; id < graph.num_nodes(); ++id) {
    const size_t length = graph.node(id)->def().ByteSizeLong();
    size += sizeof(kNodeTag) + CodedOutputStream::VarintSize64(length) + length;
  }
  EAGERD_ASSIGN_OR_RETURN(void* memory, allocate(size));
  auto* next = static_cast<uint8_t*>(memory);
  for (int id = 0; id < graph.num_nodes(); ++id) {
    const tf::NodeDef& def = graph.node(id)->def();
    *next++ = kNodeTag;
    next = CodedOutputStream::WriteVarint32ToArray(def.GetCachedSize(), next);
    next = def.SerializeWithCachedSizesToArray(next);
  }
  rest.SerializeWithCachedSizesToArray(next);
  return OkStatus();
}

}  // namespace eagerd
