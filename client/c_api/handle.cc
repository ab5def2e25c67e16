#include "client/c_api/objects.h"

struct TFE_TensorDebugInfo {
  eagerd::Shape shape;
};

namespace eagerd {
namespace {

// Runs `body`, which returns a StatusOr<T>, on a handle that is not null.
template <typename T, typename Body>
T WithHandle(TFE_TensorHandle* handle, TF_Status* status, T on_failure, Body body) {
  return Guard(status, on_failure, [&]() -> StatusOr<T> {
    if (handle == nullptr) return InvalidArgument("Invalid handle");
    return body(*Unwrap(handle));
  });
}

template <typename T, typename Body>
T WithShape(TFE_TensorHandle* handle, TF_Status* status, T on_failure, Body body) {
  return WithHandle(handle, status, on_failure, [&](TensorHandle& self) -> StatusOr<T> {
    EAGERD_ASSIGN_OR_RETURN(const Shape* shape, self.shape());
    return body(*shape);
  });
}

}  // namespace

StatusOr<HandlePtr> HandleOf(const TF_Tensor& tensor) {
  if (TensorHandle* resource = ResourceOf(tensor)) return resource->Share();
  EAGERD_ASSIGN_OR_RETURN(Tensor value, ImportTensor(tensor));
  return TensorHandle::OnHost(std::move(value));
}

StatusOr<TF_Tensor*> ResolveHandle(TensorHandle& handle) {
  if (handle.dtype() == DType::kResource) {
    EAGERD_ASSIGN_OR_RETURN(const Shape* shape, handle.shape());
    return ExportResource(handle.Share(), *shape);
  }
  EAGERD_ASSIGN_OR_RETURN(const Tensor value, handle.Resolve());
  return ExportTensor(value);
}

extern "C" {

TFE_TensorHandle* TFE_NewTensorHandle(const TF_Tensor* tensor, TF_Status* status) {
  return GuardPointer<TFE_TensorHandle>(status, [&]() -> StatusOr<TFE_TensorHandle*> {
    EAGERD_REQUIRE_ARGUMENT(tensor);
    EAGERD_ASSIGN_OR_RETURN(HandlePtr handle, HandleOf(*tensor));
    return Wrap(handle.release());
  });
}

void TFE_DeleteTensorHandle(TFE_TensorHandle* handle) { const HandlePtr reference(Unwrap(handle)); }

TFE_TensorHandle* TFE_TensorHandleCopySharingTensor(TFE_TensorHandle* handle, TF_Status* status) {
  return WithHandle<TFE_TensorHandle*>(
      handle, status, nullptr, [](TensorHandle& self) { return Wrap(self.Share().release()); });
}

TFE_TensorHandle* TFE_TensorHandleCopyToDevice(TFE_TensorHandle* handle, TFE_Context* context,
                                               const char* device_name, TF_Status* status) {
  return WithHandle<TFE_TensorHandle*>(
      handle, status, nullptr, [&](TensorHandle& self) -> StatusOr<TFE_TensorHandle*> {
        EAGERD_REQUIRE_ARGUMENT(context);
        EAGERD_ASSIGN_OR_RETURN(const DeviceName name,
                                DeviceName::Parse(device_name != nullptr ? device_name : ""));
        EAGERD_ASSIGN_OR_RETURN(const std::shared_ptr<const Cluster> cluster,
                                context->context->cluster());
        EAGERD_ASSIGN_OR_RETURN(const DevicePtr device, cluster->FindDevice(name));
        EAGERD_ASSIGN_OR_RETURN(HandlePtr copy, self.CopyTo(device));
        return Wrap(copy.release());
      });
}

TF_Tensor* TFE_TensorHandleResolve(TFE_TensorHandle* handle, TF_Status* status) {
  return WithHandle<TF_Tensor*>(handle, status, nullptr, ResolveHandle);
}

TF_DataType TFE_TensorHandleDataType(TFE_TensorHandle* handle) {
  return static_cast<TF_DataType>(handle != nullptr ? Unwrap(handle)->dtype() : DType::kInvalid);
}

int TFE_TensorHandleNumDims(TFE_TensorHandle* handle, TF_Status* status) {
  return WithShape(handle, status, -1, [](const Shape& shape) { return shape.rank(); });
}

int64_t TFE_TensorHandleDim(TFE_TensorHandle* handle, int index, TF_Status* status) {
  return WithShape<int64_t>(handle, status, -1, [index](const Shape& shape) -> StatusOr<int64_t> {
    if (index < 0 || index >= shape.rank())
      return InvalidArgument("shape ", shape.ToString(), " has no dimension ", index);
    return shape.dim(index);
  });
}

int64_t TFE_TensorHandleNumElements(TFE_TensorHandle* handle, TF_Status* status) {
  return WithShape<int64_t>(handle, status, -1,
                            [](const Shape& shape) { return shape.num_elements(); });
}

const char* TFE_TensorHandleDeviceName(TFE_TensorHandle* handle, TF_Status* status) {
  return WithHandle<const char*>(
      handle, status, nullptr, [](TensorHandle& self) { return self.device()->full_name.c_str(); });
}

const char* TFE_TensorHandleBackingDeviceName(TFE_TensorHandle* handle, TF_Status* status) {
  return WithHandle<const char*>(handle, status, nullptr,
                                 [](TensorHandle& self) { return self.BackingDeviceName(); });
}

TFE_TensorDebugInfo* TFE_TensorHandleTensorDebugInfo(TFE_TensorHandle* handle, TF_Status* status) {
  return WithShape<TFE_TensorDebugInfo*>(
      handle, status, nullptr, [](const Shape& shape) { return new TFE_TensorDebugInfo{shape}; });
}

int TFE_TensorDebugInfoOnDeviceNumDims(TFE_TensorDebugInfo* info) {
  return info != nullptr ? info->shape.rank() : -1;
}

int64_t TFE_TensorDebugInfoOnDeviceDim(TFE_TensorDebugInfo* info, int index) {
  return index >= 0 && index < TFE_TensorDebugInfoOnDeviceNumDims(info) ? info->shape.dim(index)
                                                                        : -1;
}

void TFE_DeleteTensorDebugInfo(TFE_TensorDebugInfo* info) { delete info; }

}  // extern "C"
}  // namespace eagerd
