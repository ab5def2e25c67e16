/* Reading the attributes of a graph's operations. One that is missing, or has another type, is an
 * error. No more than `capacity` elements of a list are written. */
#ifndef EAGERD_TENSORFLOW_C_C_API_GRAPH_ATTRS_H_
#define EAGERD_TENSORFLOW_C_C_API_GRAPH_ATTRS_H_

#include "tensorflow/c/c_api_graph.h"
#include "tensorflow/c/tf_attrtype.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct TF_AttrMetadata {
  unsigned char is_list;
  int64_t list_size; /* -1 unless it is a list. */
  TF_AttrType type;  /* Of the elements, for a list. */
  /* The bytes of all its strings, or the dimensions of all its shapes. -1 for other types, and for
   * a shape of unknown rank. */
  int64_t total_size;
} TF_AttrMetadata;

TF_CAPI_EXPORT TF_AttrMetadata TF_OperationGetAttrMetadata(TF_Operation* oper,
                                                           const char* attr_name,
                                                           TF_Status* status);

/* Attributes are numbered in the order of their names. A name is written with no NUL after it. */
TF_CAPI_EXPORT int TF_OperationGetNumAttrs(TF_Operation* oper);
TF_CAPI_EXPORT int TF_OperationGetAttrNameLength(TF_Operation* oper, int index);
TF_CAPI_EXPORT void TF_OperationGetAttrName(TF_Operation* oper, int index, char* output,
                                            TF_Status* status);

/* Writes up to `capacity` bytes, and no NUL. */
TF_CAPI_EXPORT void TF_OperationGetAttrString(TF_Operation* oper, const char* attr_name,
                                              void* value, size_t capacity, TF_Status* status);
/* `values` point into `storage`, which needs the metadata's total_size. */
TF_CAPI_EXPORT void TF_OperationGetAttrStringList(TF_Operation* oper, const char* attr_name,
                                                  void** values, size_t* lengths, int capacity,
                                                  void* storage, size_t storage_size,
                                                  TF_Status* status);
TF_CAPI_EXPORT void TF_OperationGetAttrInt(TF_Operation* oper, const char* attr_name,
                                           int64_t* value, TF_Status* status);
TF_CAPI_EXPORT void TF_OperationGetAttrIntList(TF_Operation* oper, const char* attr_name,
                                               int64_t* values, int capacity, TF_Status* status);
TF_CAPI_EXPORT void TF_OperationGetAttrFloat(TF_Operation* oper, const char* attr_name,
                                             float* value, TF_Status* status);
TF_CAPI_EXPORT void TF_OperationGetAttrFloatList(TF_Operation* oper, const char* attr_name,
                                                 float* values, int capacity, TF_Status* status);
TF_CAPI_EXPORT void TF_OperationGetAttrBool(TF_Operation* oper, const char* attr_name,
                                            unsigned char* value, TF_Status* status);
TF_CAPI_EXPORT void TF_OperationGetAttrBoolList(TF_Operation* oper, const char* attr_name,
                                                unsigned char* values, int capacity,
                                                TF_Status* status);
TF_CAPI_EXPORT void TF_OperationGetAttrType(TF_Operation* oper, const char* attr_name,
                                            TF_DataType* value, TF_Status* status);
TF_CAPI_EXPORT void TF_OperationGetAttrTypeList(TF_Operation* oper, const char* attr_name,
                                                TF_DataType* values, int capacity,
                                                TF_Status* status);

TF_CAPI_EXPORT void TF_OperationGetAttrShape(TF_Operation* oper, const char* attr_name,
                                             int64_t* dims, int capacity, TF_Status* status);
/* `dims` point into `storage`, which needs the metadata's total_size. An unknown rank is -1. */
TF_CAPI_EXPORT void TF_OperationGetAttrShapeList(TF_Operation* oper, const char* attr_name,
                                                 int64_t** dims, int* num_dims, int capacity,
                                                 int64_t* storage, int storage_size,
                                                 TF_Status* status);
/* Fills an empty buffer with a TensorShapeProto. */
TF_CAPI_EXPORT void TF_OperationGetAttrTensorShapeProto(TF_Operation* oper, const char* attr_name,
                                                        TF_Buffer* value, TF_Status* status);

/* The caller owns the buffers and tensors that these give. */
TF_CAPI_EXPORT void TF_OperationGetAttrTensorShapeProtoList(TF_Operation* oper,
                                                            const char* attr_name,
                                                            TF_Buffer** values, int capacity,
                                                            TF_Status* status);
TF_CAPI_EXPORT void TF_OperationGetAttrTensor(TF_Operation* oper, const char* attr_name,
                                              TF_Tensor** value, TF_Status* status);
TF_CAPI_EXPORT void TF_OperationGetAttrTensorList(TF_Operation* oper, const char* attr_name,
                                                  TF_Tensor** values, int capacity,
                                                  TF_Status* status);

/* Fills an empty buffer with an AttrValue, whatever the type. */
TF_CAPI_EXPORT void TF_OperationGetAttrValueProto(TF_Operation* oper, const char* attr_name,
                                                  TF_Buffer* output, TF_Status* status);

#ifdef __cplusplus
}
#endif
#endif
