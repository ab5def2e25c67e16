// Versions, registries and device lists.
#include "client/c_api/objects.h"
#include "eagerd/eagerd.h"
#include "runtime/core/version.h"
#include "runtime/ops/op_def.h"
#include "runtime/ops/registry.h"

namespace eagerd {
namespace {

template <typename T, typename Field>
T DeviceField(const TF_DeviceList* list, int index, TF_Status* status, T on_failure, Field field) {
  return Guard(status, on_failure, [&]() -> StatusOr<T> {
    EAGERD_REQUIRE_ARGUMENT(list);
    if (index < 0 || index >= TF_DeviceListCount(list)) {
      return InvalidArgument("device index ", index, " is out of bounds: there are ",
                             list->entries.size());
    }
    return field(list->entries[index]);
  });
}

}  // namespace

extern "C" {

const char* EAGERD_Version() { return EAGERD_VERSION; }

const char* TF_Version() { return "2.19.1+eagerd." EAGERD_VERSION; }

TF_Buffer* TF_GetAllOpList() {
  return GuardPointer<TF_Buffer>(nullptr, [] {
    tf::OpList list;
    for (const OpSchema& schema : OpRegistry::Global().schemas())
      SchemaToOpDef(schema, *list.add_op());
    std::sort(list.mutable_op()->pointer_begin(), list.mutable_op()->pointer_end(),
              [](const tf::OpDef* a, const tf::OpDef* b) { return a->name() < b->name(); });
    return NewBuffer(list);
  });
}

TF_Buffer* TF_GetAllRegisteredKernels(TF_Status* status) {
  return GuardPointer<TF_Buffer>(status, []() -> StatusOr<TF_Buffer*> {
    EAGERD_ASSIGN_OR_RETURN(const tf::KernelList kernels, DefaultWorkerKernels());
    return NewBuffer(kernels);
  });
}

TF_Buffer* TF_GetRegisteredKernelsForOp(const char* name, TF_Status* status) {
  return GuardPointer<TF_Buffer>(status, [&]() -> StatusOr<TF_Buffer*> {
    EAGERD_REQUIRE_ARGUMENT(name);
    EAGERD_ASSIGN_OR_RETURN(const tf::KernelList kernels, DefaultWorkerKernels());
    tf::KernelList matching;
    for (const tf::KernelDef& kernel : kernels.kernel()) {
      if (kernel.op() == name) *matching.add_kernel() = kernel;
    }
    return NewBuffer(matching);
  });
}

void TF_DeleteDeviceList(TF_DeviceList* list) { delete list; }

int TF_DeviceListCount(const TF_DeviceList* list) {
  return list != nullptr ? static_cast<int>(list->entries.size()) : 0;
}

const char* TF_DeviceListName(const TF_DeviceList* list, int index, TF_Status* status) {
  return DeviceField<const char*>(list, index, status, nullptr,
                                  [](const auto& device) { return device.name.c_str(); });
}

const char* TF_DeviceListType(const TF_DeviceList* list, int index, TF_Status* status) {
  return DeviceField<const char*>(list, index, status, nullptr,
                                  [](const auto& device) { return device.type.c_str(); });
}

int64_t TF_DeviceListMemoryBytes(const TF_DeviceList* list, int index, TF_Status* status) {
  return DeviceField<int64_t>(list, index, status, -1,
                              [](const auto& device) { return device.memory_bytes; });
}

uint64_t TF_DeviceListIncarnation(const TF_DeviceList* list, int index, TF_Status* status) {
  return DeviceField<uint64_t>(list, index, status, 0,
                               [](const auto& device) { return device.incarnation; });
}

}  // extern "C"
}  // namespace eagerd
