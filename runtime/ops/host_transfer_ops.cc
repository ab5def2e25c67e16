// Exchanging tensors with the client's program. The executor runs these itself.
#include <algorithm>

#include "runtime/ops/host_transfer.h"
#include "runtime/ops/inference.h"
#include "runtime/ops/registry.h"

namespace eagerd {
namespace {

Status TransferShapes(InferenceContext& context) {
  EAGERD_ASSIGN_OR_RETURN(const HostTransfer transfer, HostTransfer::Of(context.op()));
  context.DeferToKernel();
  for (int i = 0; i < context.num_outputs(); ++i) {
    const std::optional<Dims>& dims = transfer.shapes[i].dims;
    if (dims && std::ranges::count(*dims, -1) == 0)
      EAGERD_RETURN_IF_ERROR(context.SetOutputDims(i, *dims));
  }
  return OkStatus();
}

void FinishHostSide(SchemaBuilder& op, bool takes_ordinal) {
  op.HostInput("dynamic_key", DType::kString).StringAttr("key");
  if (takes_ordinal) {
    op.HostInput("device_ordinal", DType::kInt64);
  } else {
    op.IntAttr("device_ordinal");
  }
  op.StringAttr("device_type", "TPU").Stateful().Infer(TransferShapes);
}

}  // namespace

void RegisterHostTransferOps(OpRegistry& ops) {
  ops.Add("XlaSendToHost")
      .Input("input", "Tinput")
      .TypeAttr("Tinput", kValueTypes)
      .StringAttr("key")
      .Stateful()
      .Infer(TransferShapes);
  ops.Add("XlaRecvFromHost")
      .Output("output", "Toutput")
      .TypeAttr("Toutput", kValueTypes)
      .Attr("shape", {AttrKind::kShape})
      .StringAttr("key")
      .Stateful()
      .Infer(TransferShapes);
  ops.Add("XlaHostCompute")
      .Input("inputs", "Tinputs")
      .Output("outputs", "Toutputs")
      .TypeListAttr("Tinputs", 0)
      .TypeListAttr("Toutputs", 0)
      .Attr("ancestors", {AttrKind::kString, true})
      .AtLeast(0)
      .Attr("shapes", {AttrKind::kShape, true})
      .AtLeast(0)
      .Attr("shape_inference_graph", {AttrKind::kFunction})
      .StringAttr("key")
      .StringAttr("send_key", "")
      .StringAttr("recv_key", "")
      .IntAttr("cost_estimate_ns", 1'000'000)
      .IntAttr("tpu_core", 0)
      .Stateful()
      .Infer(TransferShapes);
  for (const bool is_v2 : {false, true}) {
    FinishHostSide(ops.Add(is_v2 ? "_XlaRecvAtHostV2" : "_XlaRecvAtHost")
                       .Output("outputs", "Toutputs")
                       .TypeListAttr("Toutputs", 0),
                   is_v2);
    FinishHostSide(ops.Add(is_v2 ? "_XlaSendFromHostV2" : "_XlaSendFromHost")
                       .Input("inputs", "Tinputs")
                       .TypeListAttr("Tinputs", 0),
                   is_v2);
  }
}

}  // namespace eagerd
