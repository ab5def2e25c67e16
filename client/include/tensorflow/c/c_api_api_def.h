/* Descriptions of ops, for programs that generate bindings. */
#ifndef EAGERD_TENSORFLOW_C_C_API_API_DEF_H_
#define EAGERD_TENSORFLOW_C_C_API_API_DEF_H_

#include "tensorflow/c/tf_buffer.h"
#include "tensorflow/c/tf_status.h"

#ifdef __cplusplus
extern "C" {
#endif

/* An ApiDef for each op of a list. Threads may share it. */
typedef struct TF_ApiDefMap TF_ApiDefMap;

/* From an OpList, such as TF_GetAllOpList gives. */
TF_CAPI_EXPORT TF_ApiDefMap* TF_NewApiDefMap(TF_Buffer* op_list, TF_Status* status);
TF_CAPI_EXPORT void TF_DeleteApiDefMap(TF_ApiDefMap* map);
/* Overrides fields with those of an ApiDefs message in protobuf's text format. Fails after the
 * first TF_ApiDefMapGet. */
TF_CAPI_EXPORT void TF_ApiDefMapPut(TF_ApiDefMap* map, const char* text, size_t length,
                                    TF_Status* status);
/* The op's ApiDef. NULL, with TF_OK, if the list has no such op. */
TF_CAPI_EXPORT TF_Buffer* TF_ApiDefMapGet(TF_ApiDefMap* map, const char* name, size_t length,
                                          TF_Status* status);

#ifdef __cplusplus
}
#endif
#endif
