#include "runtime/cuda/libraries/cudnn_layers.h"

#include <algorithm>

namespace eagerd::cuda {
namespace {

using Ints = absl::InlinedVector<int, 5>;
using TensorDescriptor = LibraryObject<cudnnTensorDescriptor_t, cudnnStatus_t>;

// Some of these kernels lay the batch along a grid axis that ends here.
constexpr int64_t kLargestBatch = 65535;

// Dense images, whose channels cuDNN lists second wherever they lie.
StatusOr<TensorDescriptor> Describe(const CudnnApi& api, DType dtype, int64_t batch,
                                    int64_t channels, const Ints& spatial, bool channels_first) {
  Ints dims = {static_cast<int>(batch), static_cast<int>(channels)};
  dims.insert(dims.end(), spatial.begin(), spatial.end());
  Ints strides(dims.size());
  int stride = channels_first ? 1 : dims[1];
  for (size_t axis = dims.size() - 1; axis > 1; stride *= dims[axis--]) strides[axis] = stride;
  strides[1] = channels_first ? stride : 1;
  strides[0] = channels_first ? stride * dims[1] : stride;
  EAGERD_ASSIGN_OR_RETURN(
      TensorDescriptor descriptor,
      MakeLibraryObject(api, api.cudnnDestroyTensorDescriptor, api.cudnnCreateTensorDescriptor));
  EAGERD_RETURN_IF_ERROR(api.Check(
      api.cudnnSetTensorNdDescriptor(descriptor.get(), CudnnType(dtype),
                                     static_cast<int>(dims.size()), dims.data(), strides.data())));
  return descriptor;
}

// cuDNN pads both ends alike, so that must give the same windows.
bool PoolsAlike(const WindowAxis& axis) {
  const int64_t padded = axis.input + 2 * axis.pad_before;
  return std::max(padded, axis.stride) < kMostCudnnElements / 2 && padded >= axis.window &&
         axis.pad_before < axis.window && (padded - axis.window) / axis.stride + 1 == axis.output;
}

struct AveragePooling {
  static StatusOr<AveragePooling> Of(const CudnnApi& api, const WindowLayout& layout,
                                     const Tensor& input, const Tensor& output) {
    const DType dtype = input.dtype();
    if (!kFloatTypes.contains(dtype) || layout.batch > kLargestBatch ||
        std::max(input.num_elements(), output.num_elements()) > kMostCudnnElements ||
        !PoolsAlike(layout.depth) || !PoolsAlike(layout.height) || !PoolsAlike(layout.width)) {
      return Unimplemented("cuDNN does not take this pooling");
    }
    const auto spatial = [&](int64_t WindowAxis::*field) {
      Ints values = {static_cast<int>(layout.height.*field), static_cast<int>(layout.width.*field)};
      if (layout.depth != kFlatAxis) values.insert(values.begin(), layout.depth.*field);
      return values;
    };
    const auto images = [&](int64_t WindowAxis::*size) {
      return Describe(api, dtype, layout.batch, layout.in_channels, spatial(size),
                      /*channels_first=*/false);
    };
    EAGERD_ASSIGN_OR_RETURN(TensorDescriptor inputs, images(&WindowAxis::input));
    EAGERD_ASSIGN_OR_RETURN(TensorDescriptor outputs, images(&WindowAxis::output));
    EAGERD_ASSIGN_OR_RETURN(auto windows, MakeLibraryObject(api, api.cudnnDestroyPoolingDescriptor,
                                                            api.cudnnCreatePoolingDescriptor));
    const Ints sizes = spatial(&WindowAxis::window);
    EAGERD_RETURN_IF_ERROR(api.Check(api.cudnnSetPoolingNdDescriptor(
        windows.get(), CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING, CUDNN_PROPAGATE_NAN,
        static_cast<int>(sizes.size()), sizes.data(), spatial(&WindowAxis::pad_before).data(),
        spatial(&WindowAxis::stride).data())));
    return AveragePooling{std::move(windows), std::move(inputs), std::move(outputs)};
  }

  LibraryObject<cudnnPoolingDescriptor_t, cudnnStatus_t> windows;
  TensorDescriptor input, output;
};

// CUDNN_BATCHNORM_SPATIAL_PERSISTENT is quicker, but may overflow on finite input.
constexpr cudnnBatchNormMode_t kPerChannel = CUDNN_BATCHNORM_SPATIAL;

struct Normalization {
  static StatusOr<Normalization> Of(const CudnnApi& api, const BatchNormalization& norm,
                                    const Tensor& input) {
    constexpr DTypeSet kTypes = {DType::kFloat16, DType::kFloat32};
    // One value has no sample variance.
    if (!kTypes.contains(input.dtype()) || input.num_elements() > kMostCudnnElements ||
        norm.batch > kLargestBatch || norm.batch * norm.pixels == 1 || !(norm.epsilon > 0)) {
      return Unimplemented("cuDNN does not take this batch norm");
    }
    EAGERD_ASSIGN_OR_RETURN(TensorDescriptor images,
                            Describe(api, input.dtype(), norm.batch, norm.channels,
                                     {static_cast<int>(norm.pixels), 1}, norm.channels_first));
    EAGERD_ASSIGN_OR_RETURN(
        TensorDescriptor vectors,
        Describe(api, DType::kFloat32, 1, norm.channels, {1, 1}, /*channels_first=*/true));
    return Normalization{std::move(images), std::move(vectors)};
  }

  TensorDescriptor images, vectors;
};

}  // namespace

Status PoolAverages(CudnnHandle& cudnn, const WindowLayout& layout, const Tensor& input,
                    const Tensor& output) {
  const CudnnApi& api = cudnn.api();
  EAGERD_ASSIGN_OR_RETURN(const auto pooling, AveragePooling::Of(api, layout, input, output));
  return cudnn.Use([&](cudnnHandle_t handle) {
    return api.Check(api.cudnnPoolingForward(handle, pooling.windows.get(), OneFor(input.dtype()),
                                             pooling.input.get(), input.data(), kZeroFactor,
                                             pooling.output.get(), output.data()));
  });
}

Status PoolAveragesGradient(CudnnHandle& cudnn, const WindowLayout& layout,
                            const Tensor& output_gradient, const Tensor& input_gradient) {
  const CudnnApi& api = cudnn.api();
  EAGERD_ASSIGN_OR_RETURN(const auto pooling,
                          AveragePooling::Of(api, layout, input_gradient, output_gradient));
  // An average's gradient needs neither its input nor its output, so their gradients stand in.
  return cudnn.Use([&](cudnnHandle_t handle) {
    return api.Check(api.cudnnPoolingBackward(
        handle, pooling.windows.get(), OneFor(input_gradient.dtype()), pooling.output.get(),
        output_gradient.data(), pooling.output.get(), output_gradient.data(), pooling.input.get(),
        input_gradient.data(), kZeroFactor, pooling.input.get(), input_gradient.data()));
  });
}

Status NormalizeChannels(CudnnHandle& cudnn, const BatchNormalization& norm, const Tensor& input,
                         const Tensor& offset, const Tensor& output) {
  const CudnnApi& api = cudnn.api();
  EAGERD_ASSIGN_OR_RETURN(const auto shapes, Normalization::Of(api, norm, input));
  const void* const one = OneFor(input.dtype());
  if (!norm.is_training) {
    return cudnn.Use([&](cudnnHandle_t handle) {
      return api.Check(api.cudnnBatchNormalizationForwardInference(
          handle, kPerChannel, one, kZeroFactor, shapes.images.get(), input.data(),
          shapes.images.get(), output.data(), shapes.vectors.get(), norm.scale.data(),
          offset.data(), norm.mean.data(), norm.variance.data(), norm.epsilon));
    });
  }
  // The moments are taken as running averages in which the batch has all the weight, since what
  // cuDNN saves instead has epsilon added, which swamps a small variance. The old values are still
  // multiplied by their weight of 0, so they must be finite.
  const PluginHost& host = cudnn.host();
  EAGERD_RETURN_IF_ERROR(host.FillZero(norm.mean));
  EAGERD_RETURN_IF_ERROR(host.FillZero(norm.variance));
  EAGERD_RETURN_IF_ERROR(cudnn.Use([&](cudnnHandle_t handle) {
    return api.Check(api.cudnnBatchNormalizationForwardTraining(
        handle, kPerChannel, one, kZeroFactor, shapes.images.get(), input.data(),
        shapes.images.get(), output.data(), shapes.vectors.get(), norm.scale.data(), offset.data(),
        /*exponentialAverageFactor=*/1, norm.mean.data(), norm.variance.data(), norm.epsilon,
        nullptr, nullptr));
  }));
  const auto count = static_cast<double>(norm.batch * norm.pixels);
  return host.Map(norm.variance, norm.variance,
                  [&](Value of_sample) { return of_sample * ((count - 1) / count); });
}

Status NormalizeChannelsGradient(CudnnHandle& cudnn, const BatchNormalization& norm,
                                 const Tensor& input, const Tensor& output_gradient,
                                 const Tensor& input_gradient, const Tensor& scale_gradient,
                                 const Tensor& offset_gradient) {
  if (!norm.is_training) return Unimplemented("cuDNN has only the gradient of training");
  const CudnnApi& api = cudnn.api();
  const PluginHost& host = cudnn.host();
  EAGERD_ASSIGN_OR_RETURN(const auto shapes, Normalization::Of(api, norm, input));
  EAGERD_ASSIGN_OR_RETURN(const Tensor inverse, host.Allocate(DType::kFloat32, {norm.channels}));
  EAGERD_RETURN_IF_ERROR(host.Map(inverse, norm.variance,
                                  [&](Value variance) { return Rsqrt(variance + norm.epsilon); }));
  const void* const one = OneFor(input.dtype());
  return cudnn.Use([&](cudnnHandle_t handle) {
    return api.Check(api.cudnnBatchNormalizationBackward(
        handle, kPerChannel, one, kZeroFactor, one, kZeroFactor, shapes.images.get(), input.data(),
        shapes.images.get(), output_gradient.data(), shapes.images.get(), input_gradient.data(),
        shapes.vectors.get(), norm.scale.data(), scale_gradient.data(), offset_gradient.data(),
        norm.epsilon, norm.mean.data(), inverse.data()));
  });
}

}  // namespace eagerd::cuda
