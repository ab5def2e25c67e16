/* Sessions, which run graphs on a worker. Threads may share a session. */
#ifndef EAGERD_TENSORFLOW_C_C_API_SESSION_H_
#define EAGERD_TENSORFLOW_C_C_API_SESSION_H_

#include "tensorflow/c/c_api_graph.h"

#ifdef __cplusplus
extern "C" {
#endif

/* c_api.h has its functions. */
typedef struct TF_DeviceList TF_DeviceList;
typedef struct TF_SessionOptions TF_SessionOptions;
typedef struct TF_Session TF_Session;

TF_CAPI_EXPORT TF_SessionOptions* TF_NewSessionOptions(void);
TF_CAPI_EXPORT void TF_DeleteSessionOptions(TF_SessionOptions* options);
/* "grpc://HOST:PORT" picks the worker. With "", it is the default worker. */
TF_CAPI_EXPORT void TF_SetTarget(TF_SessionOptions* options, const char* target);
/* From a serialised ConfigProto. */
TF_CAPI_EXPORT void TF_SetConfig(TF_SessionOptions* options, const void* proto, size_t length,
                                 TF_Status* status);

/* The session keeps `graph` alive, and sees the operations that are added to it later. */
TF_CAPI_EXPORT TF_Session* TF_NewSession(TF_Graph* graph, const TF_SessionOptions* options,
                                         TF_Status* status);
/* Reads the model with exactly these tags from this machine into `graph`, and gives its variables
 * their values. `meta_graph_def` is NULL, or an empty buffer for the MetaGraphDef. */
TF_CAPI_EXPORT TF_Session* TF_LoadSessionFromSavedModel(const TF_SessionOptions* options,
                                                        const TF_Buffer* run_options,
                                                        const char* export_dir,
                                                        const char* const* tags, int num_tags,
                                                        TF_Graph* graph, TF_Buffer* meta_graph_def,
                                                        TF_Status* status);
/* Cancels its runs, and later ones fail. The session must still be deleted. */
TF_CAPI_EXPORT void TF_CloseSession(TF_Session* session, TF_Status* status);
TF_CAPI_EXPORT void TF_DeleteSession(TF_Session* session, TF_Status* status);

/* Computes `outputs` and runs `targets`, with `input_values` in place of `inputs`. The caller owns
 * `output_values`, which are all NULL on failure. `run_options` is NULL or holds a RunOptions;
 * `run_metadata` is NULL, or an empty buffer for a RunMetadata. */
TF_CAPI_EXPORT void TF_SessionRun(TF_Session* session, const TF_Buffer* run_options,
                                  const TF_Output* inputs, TF_Tensor* const* input_values,
                                  int num_inputs, const TF_Output* outputs,
                                  TF_Tensor** output_values, int num_outputs,
                                  const TF_Operation* const* targets, int num_targets,
                                  TF_Buffer* run_metadata, TF_Status* status);
/* Never needed, since each run sees the whole graph. */
TF_CAPI_EXPORT void TF_ExtendSession(TF_Session* session, TF_Status* status);
TF_CAPI_EXPORT TF_DeviceList* TF_SessionListDevices(TF_Session* session, TF_Status* status);

/* The sessions that came before TF_Session. Each has a graph of its own, which TF_ExtendGraph adds
 * the nodes of a GraphDef to, and TF_Run takes names such as "node:0". */
typedef struct TF_DeprecatedSession TF_DeprecatedSession;

TF_CAPI_EXPORT TF_DeprecatedSession* TF_NewDeprecatedSession(const TF_SessionOptions* options,
                                                             TF_Status* status);
TF_CAPI_EXPORT void TF_CloseDeprecatedSession(TF_DeprecatedSession* session, TF_Status* status);
TF_CAPI_EXPORT void TF_DeleteDeprecatedSession(TF_DeprecatedSession* session, TF_Status* status);
TF_CAPI_EXPORT TF_DeviceList* TF_DeprecatedSessionListDevices(TF_DeprecatedSession* session,
                                                              TF_Status* status);
TF_CAPI_EXPORT void TF_ExtendGraph(TF_DeprecatedSession* session, const void* proto, size_t length,
                                   TF_Status* status);
TF_CAPI_EXPORT void TF_Run(TF_DeprecatedSession* session, const TF_Buffer* run_options,
                           const char** input_names, TF_Tensor** inputs, int num_inputs,
                           const char** output_names, TF_Tensor** outputs, int num_outputs,
                           const char** target_names, int num_targets, TF_Buffer* run_metadata,
                           TF_Status* status);

#ifdef __cplusplus
}
#endif
#endif
