/* A dense, row-major array in the memory of the program. */
#ifndef EAGERD_TENSORFLOW_C_TF_TENSOR_H_
#define EAGERD_TENSORFLOW_C_TF_TENSOR_H_

#include "tensorflow/c/tf_datatype.h"
#include "tensorflow/c/tf_status.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A TF_STRING tensor holds TF_TString elements. The program initialises and frees those of a
 * tensor that it makes; a tensor from TFE_TensorHandleResolve frees its own. */
typedef struct TF_Tensor TF_Tensor;

/* Wraps `data`, and calls `deallocator` once no tensor or handle uses it. Data that is not aligned
 * to 64 bytes is copied, and released at once. If the shape is invalid or needs more than `length`
 * bytes, the data is released and the result is NULL. */
TF_CAPI_EXPORT TF_Tensor* TF_NewTensor(
    TF_DataType dtype, const int64_t* dims, int num_dims, void* data, size_t length,
    void (*deallocator)(void* data, size_t length, void* argument), void* deallocator_argument);
/* A tensor with `length` aligned bytes to fill, or NULL. */
TF_CAPI_EXPORT TF_Tensor* TF_AllocateTensor(TF_DataType dtype, const int64_t* dims, int num_dims,
                                            size_t length);
/* `tensor` if it is the only user of memory that the library allocated; otherwise NULL. */
TF_CAPI_EXPORT TF_Tensor* TF_TensorMaybeMove(TF_Tensor* tensor);
TF_CAPI_EXPORT void TF_DeleteTensor(TF_Tensor* tensor);

TF_CAPI_EXPORT TF_DataType TF_TensorType(const TF_Tensor* tensor);
TF_CAPI_EXPORT int TF_NumDims(const TF_Tensor* tensor);
/* -1 if there is no such dimension. */
TF_CAPI_EXPORT int64_t TF_Dim(const TF_Tensor* tensor, int index);
TF_CAPI_EXPORT size_t TF_TensorByteSize(const TF_Tensor* tensor);
TF_CAPI_EXPORT void* TF_TensorData(const TF_Tensor* tensor);
TF_CAPI_EXPORT int64_t TF_TensorElementCount(const TF_Tensor* tensor);
TF_CAPI_EXPORT bool TF_TensorIsAligned(const TF_Tensor* tensor);

/* What data must be aligned to for TF_NewTensor not to copy it. */
TF_CAPI_EXPORT size_t TF_TensorDefaultAlignment(void);

/* Does nothing if the shape is invalid, or needs more bytes than the tensor has. */
TF_CAPI_EXPORT void TF_SetShape(TF_Tensor* tensor, const int64_t* dims, int num_dims);
/* Makes `to` share the bytes of `from`, under a type and shape that take as many. */
TF_CAPI_EXPORT void TF_TensorBitcastFrom(const TF_Tensor* from, TF_DataType dtype, TF_Tensor* to,
                                         const int64_t* dims, int num_dims, TF_Status* status);

#ifdef __cplusplus
}
#endif
#endif
