// The functions of XLA's PJRT C API, version 0.67.
#pragma once

#include <array>
#include <cstddef>

// In the order of the API's table, each with the least `struct_size` of its arguments.
#define EAGERD_PJRT_FUNCTIONS(X)                         \
  X(Error_Destroy, 24)                                   \
  X(Error_Message, 40)                                   \
  X(Error_GetCode, 28)                                   \
  X(Plugin_Initialize, 16)                               \
  X(Plugin_Attributes, 24)                               \
  X(Event_Destroy, 24)                                   \
  X(Event_IsReady, 25)                                   \
  X(Event_Error, 24)                                     \
  X(Event_Await, 24)                                     \
  X(Event_OnReady, 40)                                   \
  X(Client_Create, 88)                                   \
  X(Client_Destroy, 24)                                  \
  X(Client_PlatformName, 40)                             \
  X(Client_ProcessIndex, 28)                             \
  X(Client_PlatformVersion, 40)                          \
  X(Client_Devices, 40)                                  \
  X(Client_AddressableDevices, 40)                       \
  X(Client_LookupDevice, 40)                             \
  X(Client_LookupAddressableDevice, 40)                  \
  X(Client_AddressableMemories, 40)                      \
  X(Client_Compile, 56)                                  \
  X(Client_DefaultDeviceAssignment, 48)                  \
  X(Client_BufferFromHostBuffer, 120)                    \
  X(DeviceDescription_Id, 28)                            \
  X(DeviceDescription_ProcessIndex, 28)                  \
  X(DeviceDescription_Attributes, 40)                    \
  X(DeviceDescription_Kind, 40)                          \
  X(DeviceDescription_DebugString, 40)                   \
  X(DeviceDescription_ToString, 40)                      \
  X(Device_GetDescription, 32)                           \
  X(Device_IsAddressable, 25)                            \
  X(Device_LocalHardwareId, 28)                          \
  X(Device_AddressableMemories, 40)                      \
  X(Device_DefaultMemory, 32)                            \
  X(Device_MemoryStats, 185)                             \
  X(Memory_Id, 28)                                       \
  X(Memory_Kind, 40)                                     \
  X(Memory_DebugString, 40)                              \
  X(Memory_ToString, 40)                                 \
  X(Memory_AddressableByDevices, 40)                     \
  X(Executable_Destroy, 24)                              \
  X(Executable_Name, 40)                                 \
  X(Executable_NumReplicas, 32)                          \
  X(Executable_NumPartitions, 32)                        \
  X(Executable_NumOutputs, 32)                           \
  X(Executable_SizeOfGeneratedCodeInBytes, 32)           \
  X(Executable_GetCostAnalysis, 40)                      \
  X(Executable_OutputMemoryKinds, 48)                    \
  X(Executable_OptimizedProgram, 32)                     \
  X(Executable_Serialize, 56)                            \
  X(LoadedExecutable_Destroy, 24)                        \
  X(LoadedExecutable_GetExecutable, 32)                  \
  X(LoadedExecutable_AddressableDevices, 40)             \
  X(LoadedExecutable_Delete, 24)                         \
  X(LoadedExecutable_IsDeleted, 25)                      \
  X(LoadedExecutable_Execute, 80)                        \
  X(Executable_DeserializeAndLoad, 48)                   \
  X(LoadedExecutable_Fingerprint, 40)                    \
  X(Buffer_Destroy, 24)                                  \
  X(Buffer_ElementType, 28)                              \
  X(Buffer_Dimensions, 40)                               \
  X(Buffer_UnpaddedDimensions, 40)                       \
  X(Buffer_DynamicDimensionIndices, 40)                  \
  X(Buffer_GetMemoryLayout, 104)                         \
  X(Buffer_OnDeviceSizeInBytes, 32)                      \
  X(Buffer_Device, 32)                                   \
  X(Buffer_Memory, 32)                                   \
  X(Buffer_Delete, 24)                                   \
  X(Buffer_IsDeleted, 25)                                \
  X(Buffer_CopyToDevice, 40)                             \
  X(Buffer_ToHostBuffer, 56)                             \
  X(Buffer_IsOnCpu, 25)                                  \
  X(Buffer_ReadyEvent, 32)                               \
  X(Buffer_UnsafePointer, 32)                            \
  X(Buffer_IncreaseExternalReferenceCount, 24)           \
  X(Buffer_DecreaseExternalReferenceCount, 24)           \
  X(Buffer_OpaqueDeviceMemoryDataPointer, 32)            \
  X(CopyToDeviceStream_Destroy, 24)                      \
  X(CopyToDeviceStream_AddChunk, 40)                     \
  X(CopyToDeviceStream_TotalBytes, 32)                   \
  X(CopyToDeviceStream_GranuleSize, 32)                  \
  X(CopyToDeviceStream_CurrentBytes, 32)                 \
  X(TopologyDescription_Create, 56)                      \
  X(TopologyDescription_Destroy, 24)                     \
  X(TopologyDescription_PlatformName, 40)                \
  X(TopologyDescription_PlatformVersion, 40)             \
  X(TopologyDescription_GetDeviceDescriptions, 40)       \
  X(TopologyDescription_Serialize, 56)                   \
  X(TopologyDescription_Attributes, 40)                  \
  X(Compile, 64)                                         \
  X(Executable_OutputElementTypes, 40)                   \
  X(Executable_OutputDimensions, 48)                     \
  X(Buffer_CopyToMemory, 40)                             \
  X(Client_CreateViewOfDeviceBuffer, 112)                \
  X(Executable_Fingerprint, 40)                          \
  X(Client_TopologyDescription, 32)                      \
  X(Executable_GetCompiledMemoryStats, 104)              \
  X(Memory_Kind_Id, 28)                                  \
  X(ExecuteContext_Create, 24)                           \
  X(ExecuteContext_Destroy, 24)                          \
  X(Buffer_CopyRawToHost, 56)                            \
  X(AsyncHostToDeviceTransferManager_Destroy, 24)        \
  X(AsyncHostToDeviceTransferManager_TransferData, 72)   \
  X(Client_CreateBuffersForAsyncHostToDevice, 72)        \
  X(AsyncHostToDeviceTransferManager_RetrieveBuffer, 40) \
  X(AsyncHostToDeviceTransferManager_Device, 32)         \
  X(AsyncHostToDeviceTransferManager_BufferCount, 32)    \
  X(AsyncHostToDeviceTransferManager_BufferSize, 40)     \
  X(AsyncHostToDeviceTransferManager_SetBufferError, 48) \
  X(AsyncHostToDeviceTransferManager_AddMetadata, 40)    \
  X(Client_DmaMap, 40)                                   \
  X(Client_DmaUnmap, 32)

// Those of the layouts extension, in the order of its table.
#define EAGERD_PJRT_LAYOUT_FUNCTIONS(X)       \
  X(Layouts_MemoryLayout_Destroy, 24)         \
  X(Layouts_MemoryLayout_Serialize, 56)       \
  X(Layouts_PJRT_Client_GetDefaultLayout, 56) \
  X(Layouts_PJRT_Buffer_MemoryLayout, 32)

namespace eagerd::pjrt::c {

#define EAGERD_PJRT_ENUMERATOR(name, size) name,
enum class Function {
  EAGERD_PJRT_FUNCTIONS(EAGERD_PJRT_ENUMERATOR) EAGERD_PJRT_LAYOUT_FUNCTIONS(EAGERD_PJRT_ENUMERATOR)
};
#undef EAGERD_PJRT_ENUMERATOR

struct FunctionInfo {
  const char* name;
  size_t struct_size;
};

#define EAGERD_PJRT_INFO(name, size) FunctionInfo{"PJRT_" #name, size},
// By Function.
inline constexpr std::array kFunctions = {EAGERD_PJRT_FUNCTIONS(EAGERD_PJRT_INFO)
                                              EAGERD_PJRT_LAYOUT_FUNCTIONS(EAGERD_PJRT_INFO)};
#undef EAGERD_PJRT_INFO

inline constexpr size_t kCoreFunctions =
    static_cast<size_t>(Function::Layouts_MemoryLayout_Destroy);
inline constexpr size_t kLayoutFunctions = kFunctions.size() - kCoreFunctions;

}  // namespace eagerd::pjrt::c
