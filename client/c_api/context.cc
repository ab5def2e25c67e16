#include "client/c_api/objects.h"
#include "client/host/host.h"

namespace eagerd {
namespace {

// For the functions that have no status, and so can only ignore a null context.
template <typename Action>
void WithContext(TFE_Context* context, Action action) {
  if (context != nullptr) GuardQuietly([&] { action(*context->context); });
}

}  // namespace

TF_DeviceList* NewDeviceList(const Cluster& cluster) {
  auto list = std::make_unique<TF_DeviceList>();
  for (const DevicePtr& device : cluster.devices()) {
    const v1::DeviceInfo& info = device->info();
    list->entries.push_back({device->full_name, info.type(),
                             static_cast<int64_t>(info.memory_limit()), device->incarnation});
  }
  return list.release();
}

extern "C" {

TFE_ContextOptions* TFE_NewContextOptions() {
  return GuardPointer<TFE_ContextOptions>(nullptr, [] { return new TFE_ContextOptions; });
}

void TFE_ContextOptionsSetConfig(TFE_ContextOptions* options, const void* proto, size_t length,
                                 TF_Status* status) {
  Guard(status, [&] {
    EAGERD_REQUIRE_ARGUMENT(options);
    tf::ConfigProto config;
    EAGERD_RETURN_IF_ERROR(ParseMessage(proto, length, "ConfigProto", config));
    options->options.config = std::move(config);
    return OkStatus();
  });
}

void TFE_ContextOptionsSetAsync(TFE_ContextOptions* options, unsigned char enable) {
  if (options != nullptr) options->options.async = enable != 0;
}

void TFE_ContextOptionsSetDevicePlacementPolicy(TFE_ContextOptions* options,
                                                TFE_ContextDevicePlacementPolicy policy) {
  if (options != nullptr) options->options.policy = static_cast<CopyPolicy>(policy);
}

void TFE_DeleteContextOptions(TFE_ContextOptions* options) { delete options; }

TFE_Context* TFE_NewContext(const TFE_ContextOptions* options, TF_Status* status) {
  return GuardPointer<TFE_Context>(status, [&]() -> StatusOr<TFE_Context*> {
    EAGERD_REQUIRE_ARGUMENT(options);
    return new TFE_Context{Context::Create(options->options)};
  });
}

void TFE_DeleteContext(TFE_Context* context) {
  // Ops and handles may keep its sessions open, but nobody would serve their transfers.
  WithContext(context, [](Context& deleted) {
    deleted.host()->Close(Cancelled("the context has been deleted"));
  });
  delete context;
}

TF_DeviceList* TFE_ContextListDevices(TFE_Context* context, TF_Status* status) {
  return GuardPointer<TF_DeviceList>(status, [&]() -> StatusOr<TF_DeviceList*> {
    EAGERD_REQUIRE_ARGUMENT(context);
    EAGERD_ASSIGN_OR_RETURN(const std::shared_ptr<const Cluster> cluster,
                            context->context->cluster());
    return NewDeviceList(*cluster);
  });
}

void TFE_ContextClearCaches(TFE_Context* context) {
  WithContext(context, [](Context& self) { self.ClearCaches(); });
}

void TFE_ContextSetThreadLocalDevicePlacementPolicy(TFE_Context* context,
                                                    TFE_ContextDevicePlacementPolicy policy) {
  WithContext(context,
              [policy](Context& self) { self.SetThreadPolicy(static_cast<CopyPolicy>(policy)); });
}

TFE_ContextDevicePlacementPolicy TFE_ContextGetDevicePlacementPolicy(TFE_Context* context) {
  if (context == nullptr) return TFE_DEVICE_PLACEMENT_SILENT;
  return static_cast<TFE_ContextDevicePlacementPolicy>(context->context->thread_settings().policy);
}

void TFE_ContextStartStep(TFE_Context* context) {
  WithContext(context, [](Context& self) { self.StartStep(); });
}

void TFE_ContextEndStep(TFE_Context* context) {
  WithContext(context, [](Context& self) { self.EndStep(); });
}

void TFE_ContextEnableRunMetadata(TFE_Context* context) {
  WithContext(context, [](Context& self) { self.SetTracing(true); });
}

void TFE_ContextDisableRunMetadata(TFE_Context* context) {
  WithContext(context, [](Context& self) { self.SetTracing(false); });
}

void TFE_ContextExportRunMetadata(TFE_Context* context, TF_Buffer* output, TF_Status* status) {
  Guard(status, [&]() -> Status {
    EAGERD_REQUIRE_ARGUMENT(context);
    EAGERD_RETURN_IF_ERROR(RequireEmpty(output));  // Before the timings are taken, and so lost.
    EAGERD_ASSIGN_OR_RETURN(const tf::RunMetadata metadata, context->context->TakeRunMetadata());
    return FillBuffer(metadata, output);
  });
}

void TFE_ContextAddFunction(TFE_Context* context, TF_Function* function, TF_Status* status) {
  Guard(status, [&] {
    EAGERD_REQUIRE_ARGUMENT(context);
    EAGERD_REQUIRE_ARGUMENT(function);
    return context->context->AddFunction(function->def);
  });
}

void TFE_ContextAddFunctionDef(TFE_Context* context, const char* proto, size_t length,
                               TF_Status* status) {
  const std::unique_ptr<TF_Function> function(TF_FunctionImportFunctionDef(proto, length, status));
  if (function != nullptr) TFE_ContextAddFunction(context, function.get(), status);
}

void TFE_ContextRemoveFunction(TFE_Context* context, const char* name, TF_Status* status) {
  Guard(status, [&] {
    EAGERD_REQUIRE_ARGUMENT(context);
    EAGERD_REQUIRE_ARGUMENT(name);
    return context->context->RemoveFunction(name);
  });
}

unsigned char TFE_ContextHasFunction(TFE_Context* context, const char* name) {
  return context != nullptr && name != nullptr && context->context->HasFunction(name);
}

void TFE_ContextAsyncWait(TFE_Context* context, TF_Status* status) {
  Guard(status, [&] {
    EAGERD_REQUIRE_ARGUMENT(context);
    return context->context->AsyncWait();
  });
}

}  // extern "C"
}  // namespace eagerd
