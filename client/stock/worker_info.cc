#include "client/stock/worker_info.h"

#include "runtime/core/attr_encoding.h"
#include "runtime/core/device_name.h"
#include "runtime/ops/op_def.h"
#include "runtime/ops/registry.h"

namespace eagerd::stock {

v1::WorkerInfo DescribeDevices(const std::vector<tf::DeviceAttributes>& devices) {
  v1::WorkerInfo info;
  for (const tf::DeviceAttributes& attributes : devices) {
    v1::DeviceInfo& device = *info.add_devices();
    device.set_type(attributes.device_type());
    device.set_index(DeviceName::Parse(attributes.name()).value_or(DeviceName()).index.value_or(0));
    device.set_description(attributes.physical_device_desc());
    device.set_memory_limit(attributes.memory_limit());
    device.set_incarnation(attributes.incarnation());
    const DTypeSet types =
        device.type() == "CPU" ? kAllTypes : kAllTypes - DTypeSet{DType::kString};
    for (const OpSchema& schema : OpRegistry::Global().schemas()) {
      if (schema.is_extension) continue;
      SchemaToKernelDef(
          schema, device.type(), [&](const AttrSchema& attr) { return attr.allowed_types & types; },
          *device.mutable_kernels()->add_kernel());
    }
  }
  return info;
}

}  // namespace eagerd::stock
