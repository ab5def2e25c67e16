/* What libeagerd offers beyond TensorFlow's C API. */
#ifndef EAGERD_EAGERD_H_
#define EAGERD_EAGERD_H_

#include "tensorflow/c/c_api_macros.h"
#include "tensorflow/c/eager/c_api.h"
#include "tensorflow/c/tf_buffer.h"
#include "tensorflow/c/tf_status.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The library's own version, such as "0.1.0". TF_Version gives that of the API it implements. */
TF_CAPI_EXPORT const char* EAGERD_Version(void);

/* Turns a RunMetadata message, from TFE_ContextExportRunMetadata or TF_SessionRun, into JSON that
 * Perfetto opens. `output` must be empty. The text has no final NUL. */
TF_CAPI_EXPORT void EAGERD_RunMetadataToTrace(const TF_Buffer* run_metadata, TF_Buffer* output,
                                              TF_Status* status);

/* ---- Credentials ----

   New options take theirs from the EAGERD_TLS_* and EAGERD_TOKEN* variables. These functions
   replace them, for all workers of the contexts that are made from the options. They copy their
   arguments, and check the files; on failure they change nothing. */

/* Dials with TLS, trusting the authorities in `ca_file`; with NULL, dials in clear text. For mutual
   TLS, `cert_file` and `key_file` name the client's own; otherwise they are NULL. All are PEM
   files, read again for each new session. A worker's certificate must name `server_name`, or with
   NULL the host that is dialled. */
TF_CAPI_EXPORT void EAGERD_ContextOptionsSetTls(TFE_ContextOptions* options, const char* ca_file,
                                                const char* cert_file, const char* key_file,
                                                const char* server_name, TF_Status* status);
/* The bearer token to show, or NULL for none. Without TLS it goes only to this host. */
TF_CAPI_EXPORT void EAGERD_ContextOptionsSetToken(TFE_ContextOptions* options, const char* token,
                                                  TF_Status* status);
/* The same for the first token in a file, which is read again each time that it is shown. */
TF_CAPI_EXPORT void EAGERD_ContextOptionsSetTokenFile(TFE_ContextOptions* options, const char* path,
                                                      TF_Status* status);

/* ---- Host transfers ----

   XlaSendToHost, XlaRecvFromHost and XlaHostCompute exchange tensors with the program while they,
   or the functions that hold them, run. An EAGERD_Host is the program's side of that. Any thread
   may use it at any time, also while another waits in TFE_Execute or TF_SessionRun. */

typedef struct EAGERD_Host EAGERD_Host;

/* All hosts of one context, or of one session, share their keys and callbacks. A host may outlive
   it: once that is deleted or closed, which waits for a running callback, transfers fail with
   TF_CANCELLED, those that are waiting too. */
TF_CAPI_EXPORT EAGERD_Host* EAGERD_NewContextHost(TFE_Context* context, TF_Status* status);
TF_CAPI_EXPORT EAGERD_Host* EAGERD_NewSessionHost(TF_Session* session, TF_Status* status);
/* Leaves queued tensors and callbacks as they are. */
TF_CAPI_EXPORT void EAGERD_DeleteHost(EAGERD_Host* host);

/* A call fails with TF_DEADLINE_EXCEEDED once its `timeout_ms` has passed. A send has then sent
   nothing, and a receive taken nothing. */
#define EAGERD_NO_TIMEOUT (-1)

/* Queues a copy of `tensor` for the op that receives `key`. Waits while the key's queue is full.
   Output I of an XlaHostCompute has the key "KEY_htod_I"; "KEY" alone stands for the first. */
TF_CAPI_EXPORT void EAGERD_HostSend(EAGERD_Host* host, const char* key, const TF_Tensor* tensor,
                                    int64_t timeout_ms, TF_Status* status);
/* Waits for the next tensor that an op sends under `key`. The caller deletes it.
   Input I of an XlaHostCompute has the key "KEY_dtoh_I"; "KEY" alone stands for the first. */
TF_CAPI_EXPORT TF_Tensor* EAGERD_HostReceive(EAGERD_Host* host, const char* key, int64_t timeout_ms,
                                             TF_Status* status);
/* Once an op that has transfers fails, sends give its error, and so do receives that have taken all
   that it sent. This forgets that error, and drops every queued tensor, on the workers too. */
TF_CAPI_EXPORT void EAGERD_HostReset(EAGERD_Host* host, int64_t timeout_ms, TF_Status* status);

/* Serves one run of an op, which waits for it. `inputs` are the op's, and are deleted on return.
   It sets each of `outputs` to a new tensor, which the library deletes, or else sets `status` to
   the error that the op is to fail with.

   Callbacks run one at a time, on a thread of the library's. They may use tensors and statuses,
   delete things, cancel ops and set callbacks. Whatever would wait for a worker, such as
   TFE_Execute or EAGERD_HostSend, fails there with TF_FAILED_PRECONDITION. */
typedef void (*EAGERD_HostCallback)(void* user_data, const char* key, TF_Tensor* const* inputs,
                                    int num_inputs, TF_Tensor** outputs, int num_outputs,
                                    TF_Status* status);
/* Sets the callback for the ops whose EAGERD_XLA_HOST_TRANSFER_HANDLER_NAME is `handler_name`, or
   with NULL removes it. Unless a callback calls this, the old one has finished on return. */
TF_CAPI_EXPORT void EAGERD_HostSetCallback(EAGERD_Host* host, const char* handler_name,
                                           EAGERD_HostCallback callback, void* user_data,
                                           TF_Status* status);

/* ---- XLA's frontend attributes ----

   String attributes of an eager op or of a function's node, numbers included. A value that is not
   listed here is TF_INVALID_ARGUMENT. */

/* The key that pairs a transfer with its host side, and the handler that serves it. */
#define EAGERD_XLA_HOST_TRANSFER_RENDEZVOUS "_xla_host_transfer_rendezvous"
#define EAGERD_XLA_HOST_TRANSFER_HANDLER_NAME "_xla_host_transfer_handler_name"
#define EAGERD_XLA_HANDLER_TF_RENDEZVOUS "tf_rendezvous" /* The default. */

/* Where an op or a whole call runs. */
#define EAGERD_XLA_COMPUTE_TYPE "_xla_compute_type"
#define EAGERD_XLA_COMPUTE_TYPE_HOST "host"     /* On its worker's CPU. */
#define EAGERD_XLA_COMPUTE_TYPE_DENSE "dense"   /* On its device. */
#define EAGERD_XLA_COMPUTE_TYPE_SPARSE "sparse" /* On the device that holds its table. */

/* Where its results live. */
#define EAGERD_XLA_BUFFER_PLACEMENT "_xla_buffer_placement"
#define EAGERD_XLA_BUFFER_PLACEMENT_DEVICE "device"
#define EAGERD_XLA_BUFFER_PLACEMENT_PINNED_HOST "pinned_host"
#define EAGERD_XLA_BUFFER_PLACEMENT_UNPINNED_HOST "unpinned_host"
#define EAGERD_XLA_BUFFER_PLACEMENT_ARG "arg" /* Where its first input lives. */

/* How the ShardedEmbedding ops map ids to shards. */
#define EAGERD_XLA_SHARDING_STRATEGY "_xla_sharding_strategy"
#define EAGERD_XLA_SHARDING_STRATEGY_MOD "mod" /* The default. */
#define EAGERD_XLA_SHARDING_STRATEGY_DIV "div"
/* The id that marks an unused slot: an integer, by default 2147483647. */
#define EAGERD_XLA_PAD_VALUE "_xla_pad_value"
/* Positive integers. */
#define EAGERD_XLA_MAX_IDS_PER_PARTITION "_xla_max_ids_per_partition"
#define EAGERD_XLA_MAX_UNIQUE_IDS_PER_PARTITION "_xla_max_unique_ids_per_partition"
/* Two finite numbers, the first below the second, and an integer from 2 up, or 0 for off. */
#define EAGERD_XLA_QUANTIZATION_LOW_VALUE "_xla_quantization_low_value"
#define EAGERD_XLA_QUANTIZATION_HIGH_VALUE "_xla_quantization_high_value"
#define EAGERD_XLA_QUANTIZATION_NUM_BUCKETS_VALUE "_xla_quantization_num_buckets_value"
/* Names the table in errors, metrics and traces. */
#define EAGERD_XLA_TABLE_ID "_xla_table_id"

#ifdef __cplusplus
}
#endif
#endif
