// The arguments of the PJRT functions that eagerd serves or calls. The client library fills them
// in, and the worker passes them to a plugin. tests/pjrt checks them against XLA's header.
#pragma once

#include "wire/pjrt/c_types.h"

namespace eagerd::pjrt::c {

// Starts the struct that the function `name` takes. Next comes the object that it acts on, if any.
#define EAGERD_PJRT_ARGUMENTS(name)                     \
  static constexpr Function kFunction = Function::name; \
  EAGERD_PJRT_HEADER

// Errors and the plugin.

struct Error_Destroy {
  EAGERD_PJRT_ARGUMENTS(Error_Destroy);
  Error* error;
};
struct Error_Message {
  EAGERD_PJRT_ARGUMENTS(Error_Message);
  const Error* error;
  const char* message;
  size_t message_size;
};
struct Error_GetCode {
  EAGERD_PJRT_ARGUMENTS(Error_GetCode);
  const Error* error;
  int code;
};
struct Plugin_Initialize {
  EAGERD_PJRT_ARGUMENTS(Plugin_Initialize);
};
struct Plugin_Attributes {
  EAGERD_PJRT_ARGUMENTS(Plugin_Attributes);
  const NamedValue* attributes;
  size_t num_attributes;
};

// Events. A callback owns the error that it is given.

struct Event_Destroy {
  EAGERD_PJRT_ARGUMENTS(Event_Destroy);
  Event* event;
};
struct Event_IsReady {
  EAGERD_PJRT_ARGUMENTS(Event_IsReady);
  Event* event;
  bool is_ready;
};
struct Event_Error {
  EAGERD_PJRT_ARGUMENTS(Event_Error);
  Event* event;
};
struct Event_Await {
  EAGERD_PJRT_ARGUMENTS(Event_Await);
  Event* event;
};
struct Event_OnReady {
  EAGERD_PJRT_ARGUMENTS(Event_OnReady);
  Event* event;
  void (*callback)(Error* error, void* user_arg);
  void* user_arg;
};

// Clients.

struct Client_Create {
  EAGERD_PJRT_ARGUMENTS(Client_Create);
  const NamedValue* create_options;
  size_t num_options;
  void* kv_get_callback;
  void* kv_get_user_arg;
  void* kv_put_callback;
  void* kv_put_user_arg;
  Client* client;
  void* kv_try_get_callback;
  void* kv_try_get_user_arg;
};
struct Client_Destroy {
  EAGERD_PJRT_ARGUMENTS(Client_Destroy);
  Client* client;
};
struct Client_PlatformName {
  EAGERD_PJRT_ARGUMENTS(Client_PlatformName);
  Client* client;
  const char* platform_name;
  size_t platform_name_size;
};
struct Client_ProcessIndex {
  EAGERD_PJRT_ARGUMENTS(Client_ProcessIndex);
  Client* client;
  int process_index;
};
struct Client_PlatformVersion {
  EAGERD_PJRT_ARGUMENTS(Client_PlatformVersion);
  Client* client;
  const char* platform_version;
  size_t platform_version_size;
};
struct Client_Devices {
  EAGERD_PJRT_ARGUMENTS(Client_Devices);
  Client* client;
  Device* const* devices;
  size_t num_devices;
};
struct Client_AddressableDevices {
  EAGERD_PJRT_ARGUMENTS(Client_AddressableDevices);
  Client* client;
  Device* const* addressable_devices;
  size_t num_addressable_devices;
};
struct Client_LookupDevice {
  EAGERD_PJRT_ARGUMENTS(Client_LookupDevice);
  Client* client;
  int id;
  Device* device;
};
struct Client_LookupAddressableDevice {
  EAGERD_PJRT_ARGUMENTS(Client_LookupAddressableDevice);
  Client* client;
  int local_hardware_id;
  Device* addressable_device;
};
struct Client_AddressableMemories {
  EAGERD_PJRT_ARGUMENTS(Client_AddressableMemories);
  Client* client;
  Memory* const* addressable_memories;
  size_t num_addressable_memories;
};
struct Client_Compile {
  EAGERD_PJRT_ARGUMENTS(Client_Compile);
  Client* client;
  const Program* program;
  const char* compile_options;
  size_t compile_options_size;
  LoadedExecutable* executable;
};
struct Client_DefaultDeviceAssignment {
  EAGERD_PJRT_ARGUMENTS(Client_DefaultDeviceAssignment);
  Client* client;
  int num_replicas;
  int num_partitions;
  size_t default_assignment_size;
  int* default_assignment;
};
struct Client_BufferFromHostBuffer {
  EAGERD_PJRT_ARGUMENTS(Client_BufferFromHostBuffer);
  Client* client;
  const void* data;
  int type;
  const int64_t* dims;
  size_t num_dims;
  const int64_t* byte_strides;
  size_t num_byte_strides;
  int host_buffer_semantics;
  Device* device;
  Memory* memory;
  const MemoryLayout* device_layout;
  Event* done_with_host_buffer;
  Buffer* buffer;
};

// Devices and memories.

struct DeviceDescription_Id {
  EAGERD_PJRT_ARGUMENTS(DeviceDescription_Id);
  DeviceDescription* device_description;
  int id;
};
struct DeviceDescription_ProcessIndex {
  EAGERD_PJRT_ARGUMENTS(DeviceDescription_ProcessIndex);
  DeviceDescription* device_description;
  int process_index;
};
struct DeviceDescription_Attributes {
  EAGERD_PJRT_ARGUMENTS(DeviceDescription_Attributes);
  DeviceDescription* device_description;
  size_t num_attributes;
  const NamedValue* attributes;
};
struct DeviceDescription_Kind {
  EAGERD_PJRT_ARGUMENTS(DeviceDescription_Kind);
  DeviceDescription* device_description;
  const char* device_kind;
  size_t device_kind_size;
};
struct DeviceDescription_DebugString {
  EAGERD_PJRT_ARGUMENTS(DeviceDescription_DebugString);
  DeviceDescription* device_description;
  const char* debug_string;
  size_t debug_string_size;
};
struct DeviceDescription_ToString {
  EAGERD_PJRT_ARGUMENTS(DeviceDescription_ToString);
  DeviceDescription* device_description;
  const char* to_string;
  size_t to_string_size;
};
struct Device_GetDescription {
  EAGERD_PJRT_ARGUMENTS(Device_GetDescription);
  Device* device;
  DeviceDescription* device_description;
};
struct Device_IsAddressable {
  EAGERD_PJRT_ARGUMENTS(Device_IsAddressable);
  Device* device;
  bool is_addressable;
};
struct Device_LocalHardwareId {
  EAGERD_PJRT_ARGUMENTS(Device_LocalHardwareId);
  Device* device;
  int local_hardware_id;
};
struct Device_AddressableMemories {
  EAGERD_PJRT_ARGUMENTS(Device_AddressableMemories);
  Device* device;
  Memory* const* memories;
  size_t num_memories;
};
struct Device_DefaultMemory {
  EAGERD_PJRT_ARGUMENTS(Device_DefaultMemory);
  Device* device;
  Memory* memory;
};
struct Device_MemoryStats {
  EAGERD_PJRT_ARGUMENTS(Device_MemoryStats);
  Device* device;
  int64_t bytes_in_use;
  std::array<OptionalFigure, 10> figures;
};
struct Memory_Id {
  EAGERD_PJRT_ARGUMENTS(Memory_Id);
  Memory* memory;
  int id;
};
struct Memory_Kind {
  EAGERD_PJRT_ARGUMENTS(Memory_Kind);
  Memory* memory;
  const char* kind;
  size_t kind_size;
};
struct Memory_Kind_Id {
  EAGERD_PJRT_ARGUMENTS(Memory_Kind_Id);
  Memory* memory;
  int kind_id;
};
struct Memory_DebugString {
  EAGERD_PJRT_ARGUMENTS(Memory_DebugString);
  Memory* memory;
  const char* debug_string;
  size_t debug_string_size;
};
struct Memory_ToString {
  EAGERD_PJRT_ARGUMENTS(Memory_ToString);
  Memory* memory;
  const char* to_string;
  size_t to_string_size;
};
struct Memory_AddressableByDevices {
  EAGERD_PJRT_ARGUMENTS(Memory_AddressableByDevices);
  Memory* memory;
  Device* const* devices;
  size_t num_devices;
};

// Executables.

struct Executable_Destroy {
  EAGERD_PJRT_ARGUMENTS(Executable_Destroy);
  Executable* executable;
};
struct Executable_Name {
  EAGERD_PJRT_ARGUMENTS(Executable_Name);
  Executable* executable;
  const char* executable_name;
  size_t executable_name_size;
};
struct Executable_NumReplicas {
  EAGERD_PJRT_ARGUMENTS(Executable_NumReplicas);
  Executable* executable;
  size_t num_replicas;
};
struct Executable_NumPartitions {
  EAGERD_PJRT_ARGUMENTS(Executable_NumPartitions);
  Executable* executable;
  size_t num_partitions;
};
struct Executable_NumOutputs {
  EAGERD_PJRT_ARGUMENTS(Executable_NumOutputs);
  Executable* executable;
  size_t num_outputs;
};
struct Executable_SizeOfGeneratedCodeInBytes {
  EAGERD_PJRT_ARGUMENTS(Executable_SizeOfGeneratedCodeInBytes);
  Executable* executable;
  int64_t size_in_bytes;
};
struct Executable_Fingerprint {
  EAGERD_PJRT_ARGUMENTS(Executable_Fingerprint);
  Executable* executable;
  const char* executable_fingerprint;
  size_t executable_fingerprint_size;
};
struct Executable_GetCostAnalysis {
  EAGERD_PJRT_ARGUMENTS(Executable_GetCostAnalysis);
  Executable* executable;
  size_t num_properties;
  const NamedValue* properties;
};
struct Executable_GetCompiledMemoryStats {
  EAGERD_PJRT_ARGUMENTS(Executable_GetCompiledMemoryStats);
  Executable* executable;
  std::array<int64_t, 10> figures;
};
struct Executable_OutputElementTypes {
  EAGERD_PJRT_ARGUMENTS(Executable_OutputElementTypes);
  Executable* executable;
  const int* output_types;
  size_t num_output_types;
};
struct Executable_OutputDimensions {
  EAGERD_PJRT_ARGUMENTS(Executable_OutputDimensions);
  Executable* executable;
  size_t num_outputs;
  const int64_t* dims;
  const size_t* dim_sizes;
};
struct Executable_OutputMemoryKinds {
  EAGERD_PJRT_ARGUMENTS(Executable_OutputMemoryKinds);
  Executable* executable;
  size_t num_outputs;
  const char* const* memory_kinds;
  const size_t* memory_kind_sizes;
};
struct Executable_OptimizedProgram {
  EAGERD_PJRT_ARGUMENTS(Executable_OptimizedProgram);
  Executable* executable;
  Program* program;
};
struct LoadedExecutable_Destroy {
  EAGERD_PJRT_ARGUMENTS(LoadedExecutable_Destroy);
  LoadedExecutable* executable;
};
struct LoadedExecutable_GetExecutable {
  EAGERD_PJRT_ARGUMENTS(LoadedExecutable_GetExecutable);
  LoadedExecutable* loaded_executable;
  Executable* executable;
};
struct LoadedExecutable_AddressableDevices {
  EAGERD_PJRT_ARGUMENTS(LoadedExecutable_AddressableDevices);
  LoadedExecutable* executable;
  Device* const* addressable_devices;
  size_t num_addressable_devices;
};
struct LoadedExecutable_Delete {
  EAGERD_PJRT_ARGUMENTS(LoadedExecutable_Delete);
  LoadedExecutable* executable;
};
struct LoadedExecutable_IsDeleted {
  EAGERD_PJRT_ARGUMENTS(LoadedExecutable_IsDeleted);
  LoadedExecutable* executable;
  bool is_deleted;
};
struct LoadedExecutable_Fingerprint {
  EAGERD_PJRT_ARGUMENTS(LoadedExecutable_Fingerprint);
  LoadedExecutable* executable;
  const char* executable_fingerprint;
  size_t executable_fingerprint_size;
};
struct LoadedExecutable_Execute {
  EAGERD_PJRT_ARGUMENTS(LoadedExecutable_Execute);
  LoadedExecutable* executable;
  const ExecuteOptions* options;
  Buffer* const* const* argument_lists;
  size_t num_devices;
  size_t num_args;
  Buffer** const* output_lists;
  Event** device_complete_events;
  Device* execute_device;
};

// Buffers.

struct Buffer_Destroy {
  EAGERD_PJRT_ARGUMENTS(Buffer_Destroy);
  Buffer* buffer;
};
struct Buffer_ElementType {
  EAGERD_PJRT_ARGUMENTS(Buffer_ElementType);
  Buffer* buffer;
  int type;
};
struct Buffer_Dimensions {
  EAGERD_PJRT_ARGUMENTS(Buffer_Dimensions);
  Buffer* buffer;
  const int64_t* dims;
  size_t num_dims;
};
struct Buffer_UnpaddedDimensions {
  EAGERD_PJRT_ARGUMENTS(Buffer_UnpaddedDimensions);
  Buffer* buffer;
  const int64_t* unpadded_dims;
  size_t num_dims;
};
struct Buffer_DynamicDimensionIndices {
  EAGERD_PJRT_ARGUMENTS(Buffer_DynamicDimensionIndices);
  Buffer* buffer;
  const size_t* dynamic_dim_indices;
  size_t num_dynamic_dims;
};
struct Buffer_GetMemoryLayout {
  EAGERD_PJRT_ARGUMENTS(Buffer_GetMemoryLayout);
  Buffer* buffer;
  MemoryLayout layout;
};
struct Buffer_OnDeviceSizeInBytes {
  EAGERD_PJRT_ARGUMENTS(Buffer_OnDeviceSizeInBytes);
  Buffer* buffer;
  size_t on_device_size_in_bytes;
};
struct Buffer_Device {
  EAGERD_PJRT_ARGUMENTS(Buffer_Device);
  Buffer* buffer;
  Device* device;
};
struct Buffer_Memory {
  EAGERD_PJRT_ARGUMENTS(Buffer_Memory);
  Buffer* buffer;
  Memory* memory;
};
struct Buffer_Delete {
  EAGERD_PJRT_ARGUMENTS(Buffer_Delete);
  Buffer* buffer;
};
struct Buffer_IsDeleted {
  EAGERD_PJRT_ARGUMENTS(Buffer_IsDeleted);
  Buffer* buffer;
  bool is_deleted;
};
struct Buffer_IsOnCpu {
  EAGERD_PJRT_ARGUMENTS(Buffer_IsOnCpu);
  Buffer* buffer;
  bool is_on_cpu;
};
struct Buffer_ReadyEvent {
  EAGERD_PJRT_ARGUMENTS(Buffer_ReadyEvent);
  Buffer* buffer;
  Event* event;
};
struct Buffer_CopyToDevice {
  EAGERD_PJRT_ARGUMENTS(Buffer_CopyToDevice);
  Buffer* buffer;
  Device* dst_device;
  Buffer* dst_buffer;
};
struct Buffer_CopyToMemory {
  EAGERD_PJRT_ARGUMENTS(Buffer_CopyToMemory);
  Buffer* buffer;
  Memory* dst_memory;
  Buffer* dst_buffer;
};
struct Buffer_ToHostBuffer {
  EAGERD_PJRT_ARGUMENTS(Buffer_ToHostBuffer);
  Buffer* src;
  const MemoryLayout* host_layout;
  void* dst;
  size_t dst_size;
  Event* event;
};

// The layouts extension.

struct Layouts_MemoryLayout_Destroy {
  EAGERD_PJRT_ARGUMENTS(Layouts_MemoryLayout_Destroy);
  LayoutText* layout;
};
struct Layouts_MemoryLayout_Serialize {
  EAGERD_PJRT_ARGUMENTS(Layouts_MemoryLayout_Serialize);
  LayoutText* layout;
  const char* serialized_bytes;
  size_t serialized_bytes_size;
  LayoutText* serialized_layout;
  void (*serialized_layout_deleter)(LayoutText* serialized_layout);
};
struct Layouts_PJRT_Client_GetDefaultLayout {
  EAGERD_PJRT_ARGUMENTS(Layouts_PJRT_Client_GetDefaultLayout);
  Client* client;
  int type;
  const int64_t* dims;
  size_t num_dims;
  LayoutText* layout;
};
struct Layouts_PJRT_Buffer_MemoryLayout {
  EAGERD_PJRT_ARGUMENTS(Layouts_PJRT_Buffer_MemoryLayout);
  Buffer* buffer;
  LayoutText* layout;
};

#undef EAGERD_PJRT_ARGUMENTS

}  // namespace eagerd::pjrt::c
