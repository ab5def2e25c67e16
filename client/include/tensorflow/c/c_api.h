/* The TensorFlow C API, as libeagerd implements it.
 *
 * Throughout the API:
 *  - The caller owns what a function returns as a non-const pointer, unless its comment says
 *    otherwise, and frees it with the matching Delete function. Those all accept NULL.
 *  - A function that takes a TF_Status always sets it. On failure it returns NULL, -1 or 0.
 *  - Strings and arrays that are passed in are copied.
 *  - Nothing aborts or throws. */
#ifndef EAGERD_TENSORFLOW_C_C_API_H_
#define EAGERD_TENSORFLOW_C_C_API_H_

#include "tensorflow/c/c_api_api_def.h"
#include "tensorflow/c/c_api_function.h"
#include "tensorflow/c/c_api_graph.h"
#include "tensorflow/c/c_api_graph_attrs.h"
#include "tensorflow/c/c_api_graph_building.h"
#include "tensorflow/c/c_api_graph_generators.h"
#include "tensorflow/c/c_api_graph_import.h"
#include "tensorflow/c/c_api_session.h"
#include "tensorflow/c/c_api_unsupported.h"
#include "tensorflow/c/tf_attrtype.h"
#include "tensorflow/c/tf_buffer.h"
#include "tensorflow/c/tf_datatype.h"
#include "tensorflow/c/tf_status.h"
#include "tensorflow/c/tf_tensor.h"
#include "tensorflow/c/tf_tstring.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The TensorFlow release that the library follows, then its own: "2.19.1+eagerd.0.1.0". */
TF_CAPI_EXPORT const char* TF_Version(void);

typedef struct TF_StringView {
  const char* data;
  size_t len;
} TF_StringView;

/* Gives `to` the type, shape and elements of a serialised TensorProto. */
TF_CAPI_EXPORT void TF_TensorFromProto(const TF_Buffer* from, TF_Tensor* to, TF_Status* status);

/* A TF_DeviceList is a snapshot. Its strings live as long as it does. */
TF_CAPI_EXPORT void TF_DeleteDeviceList(TF_DeviceList* list);
TF_CAPI_EXPORT int TF_DeviceListCount(const TF_DeviceList* list);
TF_CAPI_EXPORT const char* TF_DeviceListName(const TF_DeviceList* list, int index,
                                             TF_Status* status);
/* "CPU" or "GPU". */
TF_CAPI_EXPORT const char* TF_DeviceListType(const TF_DeviceList* list, int index,
                                             TF_Status* status);
/* The most that the device's tensors may take. */
TF_CAPI_EXPORT int64_t TF_DeviceListMemoryBytes(const TF_DeviceList* list, int index,
                                                TF_Status* status);
/* A random number that changes when the device's worker restarts. */
TF_CAPI_EXPORT uint64_t TF_DeviceListIncarnation(const TF_DeviceList* list, int index,
                                                 TF_Status* status);

/* An OpList message of the built-in ops. */
TF_CAPI_EXPORT TF_Buffer* TF_GetAllOpList(void);
/* KernelList messages. The library has no kernels, so these describe the default worker of the
 * newest connected context, or else the worker that a new context would use. */
TF_CAPI_EXPORT TF_Buffer* TF_GetAllRegisteredKernels(TF_Status* status);
TF_CAPI_EXPORT TF_Buffer* TF_GetRegisteredKernelsForOp(const char* name, TF_Status* status);

#ifdef __cplusplus
}
#endif
#endif
