/* What the library exports only so that bindings link. Each function that takes a status sets it
 * to TF_UNIMPLEMENTED, with the reason. The others do nothing. */
#ifndef EAGERD_TENSORFLOW_C_C_API_UNSUPPORTED_H_
#define EAGERD_TENSORFLOW_C_C_API_UNSUPPORTED_H_

#include "tensorflow/c/c_api_graph_import.h"
#include "tensorflow/c/c_api_session.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Partial runs. */
TF_CAPI_EXPORT void TF_SessionPRunSetup(TF_Session* session, const TF_Output* inputs,
                                        int num_inputs, const TF_Output* outputs, int num_outputs,
                                        const TF_Operation* const* targets, int num_targets,
                                        const char** handle, TF_Status* status);
TF_CAPI_EXPORT void TF_SessionPRun(TF_Session* session, const char* handle, const TF_Output* inputs,
                                   TF_Tensor* const* input_values, int num_inputs,
                                   const TF_Output* outputs, TF_Tensor** output_values,
                                   int num_outputs, const TF_Operation* const* targets,
                                   int num_targets, TF_Status* status);
TF_CAPI_EXPORT void TF_DeletePRunHandle(const char* handle);
TF_CAPI_EXPORT void TF_PRunSetup(TF_DeprecatedSession* session, const char** input_names,
                                 int num_inputs, const char** output_names, int num_outputs,
                                 const char** target_names, int num_targets, const char** handle,
                                 TF_Status* status);
TF_CAPI_EXPORT void TF_PRun(TF_DeprecatedSession* session, const char* handle,
                            const char** input_names, TF_Tensor** inputs, int num_inputs,
                            const char** output_names, TF_Tensor** outputs, int num_outputs,
                            const char** target_names, int num_targets, TF_Status* status);

TF_CAPI_EXPORT void TF_Reset(const TF_SessionOptions* options, const char** containers,
                             int num_containers, TF_Status* status);

/* Plugins. */
typedef struct TF_Library TF_Library;

TF_CAPI_EXPORT TF_Library* TF_LoadLibrary(const char* filename, TF_Status* status);
TF_CAPI_EXPORT TF_Buffer TF_GetOpList(TF_Library* library);
TF_CAPI_EXPORT void TF_DeleteLibraryHandle(TF_Library* library);
TF_CAPI_EXPORT void TF_RegisterFilesystemPlugin(const char* filename, TF_Status* status);
TF_CAPI_EXPORT TF_Library* TF_LoadPluggableDeviceLibrary(const char* filename, TF_Status* status);
TF_CAPI_EXPORT void TF_DeletePluggableDeviceLibraryHandle(TF_Library* library);

/* A server inside the program. */
typedef struct TF_Server TF_Server;

TF_CAPI_EXPORT TF_Server* TF_NewServer(const void* proto, size_t length, TF_Status* status);
TF_CAPI_EXPORT void TF_ServerStart(TF_Server* server, TF_Status* status);
TF_CAPI_EXPORT void TF_ServerStop(TF_Server* server, TF_Status* status);
TF_CAPI_EXPORT void TF_ServerJoin(TF_Server* server, TF_Status* status);
TF_CAPI_EXPORT const char* TF_ServerTarget(TF_Server* server);
TF_CAPI_EXPORT void TF_DeleteServer(TF_Server* server);

/* Hooks into TensorFlow's own internals. */
TF_CAPI_EXPORT TF_ImportGraphDefResults* TF_GraphImportGraphDefWithResultsNoSerialization(
    TF_Graph* graph, const TF_Buffer* graph_def, const TF_ImportGraphDefOptions* options,
    TF_Status* status);
TF_CAPI_EXPORT void TF_SetFullType(TF_Graph* graph, TF_Operation* oper, const TF_Buffer* full_type);
TF_CAPI_EXPORT void TF_SetRequireShapeInferenceFns(TF_Graph* graph, bool require);
TF_CAPI_EXPORT void TF_RegisterLogListener(void (*listener)(const char*));

#ifdef __cplusplus
}
#endif
#endif
