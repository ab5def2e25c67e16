// The DNN plugin "cudnn". What cuDNN does not take runs as in "direct". So does max pooling, since
// cuDNN does not say where a tie's gradient goes, or what becomes of a window with no finite value.
#include "runtime/cuda/libraries/cudnn_convolution.h"
#include "runtime/cuda/libraries/cudnn_layers.h"
#include "runtime/cuda/libraries/direct_dnn.h"
#include "runtime/cuda/libraries/plugins.h"

namespace eagerd::cuda {
namespace {

class CudnnPlugin final : public DirectDnn {
 public:
  CudnnPlugin(const PluginHost& host, const CudnnApi& api,
              LibraryObject<cudnnHandle_t, cudnnStatus_t> handle)
      : DirectDnn(host), cudnn_(host, api, std::move(handle)), convolution_(cudnn_) {}

  StatusOr<bool> ConvolveWithEpilogue(const WindowLayout& layout, const Tensor& input,
                                      const Tensor& filter, const Epilogue& epilogue,
                                      const Tensor& output) override {
    EAGERD_ASSIGN_OR_RETURN(const bool is_done, DirectDnn::ConvolveWithEpilogue(
                                                    layout, input, filter, epilogue, output));
    // Of the engines that fuse a ReLU, only the one of last resort promises to keep a NaN.
    if (is_done || epilogue.activation != Activation::kNone) return is_done;
    return WasTaken(convolution_.Run({ConvolutionPass::kOutput, layout, input, filter, output},
                                     &epilogue.bias));
  }

  Status Pool(Pooling pooling, const WindowLayout& layout, const Tensor& input,
              const Tensor& output) override {
    if (pooling == Pooling::kAverage) {
      Status status = PoolAverages(cudnn_, layout, input, output);
      if (!absl::IsUnimplemented(status)) return status;
    }
    return DirectDnn::Pool(pooling, layout, input, output);
  }

  Status PoolGradient(Pooling pooling, const WindowLayout& layout, const Tensor& input,
                      const Tensor& output_gradient, const Tensor& input_gradient) override {
    if (pooling == Pooling::kAverage) {
      Status status = PoolAveragesGradient(cudnn_, layout, output_gradient, input_gradient);
      if (!absl::IsUnimplemented(status)) return status;
    }
    return DirectDnn::PoolGradient(pooling, layout, input, output_gradient, input_gradient);
  }

  StatusOr<bool> NormalizeBatch(const BatchNormalization& norm, const Tensor& input,
                                const Tensor& offset, const Tensor& output) override {
    return WasTaken(NormalizeChannels(cudnn_, norm, input, offset, output));
  }

  StatusOr<bool> NormalizeBatchGradient(const BatchNormalization& norm, const Tensor& input,
                                        const Tensor& output_gradient, const Tensor& input_gradient,
                                        const Tensor& scale_gradient,
                                        const Tensor& offset_gradient) override {
    return WasTaken(NormalizeChannelsGradient(cudnn_, norm, input, output_gradient, input_gradient,
                                              scale_gradient, offset_gradient));
  }

 private:
  Status Slide(const ConvolutionCall& call) override {
    Status status = convolution_.Run(call);
    return absl::IsUnimplemented(status) ? DirectDnn::Slide(call) : status;
  }

  CudnnHandle cudnn_;
  CudnnConvolution convolution_;
};

}  // namespace

StatusOr<std::unique_ptr<Plugin>> CreateCudnnPlugin(const PluginHost& host) {
  EAGERD_ASSIGN_OR_RETURN(const CudnnApi api, CudnnApi::Load(host.gpu.driver().major_version));
  EAGERD_RETURN_IF_ERROR(host.gpu.MakeCurrent());
  EAGERD_ASSIGN_OR_RETURN(auto handle, MakeLibraryObject(api, api.cudnnDestroy, api.cudnnCreate));
  return std::make_unique<CudnnPlugin>(host, api, std::move(handle));
}

}  // namespace eagerd::cuda
