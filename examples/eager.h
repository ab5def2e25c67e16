/* A few shorthands over the TensorFlow C API. They work with libeagerd and with libtensorflow, and
 * end the program on any error. */
#ifndef EAGERD_EXAMPLES_EAGER_H_
#define EAGERD_EXAMPLES_EAGER_H_

#include <stdbool.h>

#include "tensorflow/c/eager/c_api.h"

typedef TFE_TensorHandle* Tensor;

/* Connects by a ServerDef whose /job:worker is at `worker_address`, where all ops then run. Commas
 * separate the addresses of several tasks. With NULL, no ServerDef is set. */
void open_context(const char* worker_address, bool async);
void close_context(void);
TFE_Context* current_context(void);
/* Later ops run on that task of /job:worker. */
void use_task(int task);

/* Every Tensor below is a temporary, which release_temporaries deletes. `keep` gives a reference
 * that lasts until the caller deletes it. */
void release_temporaries(void);
Tensor keep(Tensor tensor);

Tensor from_tensor(TF_Tensor* tensor);
Tensor from_array(TF_DataType dtype, int rank, const int64_t* dims, const void* data);
Tensor float_scalar(float value);
Tensor int_scalar(int32_t value);
Tensor int_vector(int length, const int32_t* values);
#define INTS(...) \
  int_vector(sizeof((int32_t[]){__VA_ARGS__}) / sizeof(int32_t), (int32_t[]){__VA_ARGS__})

/* OP("MatMul", a, b) makes an op, whose attributes may then be set. */
TFE_Op* new_op(const char* name, const Tensor* inputs_then_null);
#define OP(name, ...) new_op(name, (Tensor[]){__VA_ARGS__, NULL})
TFE_Op* with_type(TFE_Op* op, const char* attr, TF_DataType dtype);
TFE_Op* with_flag(TFE_Op* op, const char* attr);
TFE_Op* with_input_list(TFE_Op* op, Tensor* inputs, int count);

/* These execute and delete the op. `run` returns its only output, and `apply` is for an op that
 * has none: on a worker, libtensorflow insists on the right count. */
void run_into(TFE_Op* op, Tensor* outputs, int count);
Tensor run(TFE_Op* op);
void apply(TFE_Op* op);
#define RUN(name, ...) run(OP(name, __VA_ARGS__))

/* A float variable. Not a temporary. */
Tensor new_variable(Tensor initial_value);
Tensor read_variable(Tensor variable);

Tensor copy_to_worker(Tensor tensor);
/* These wait for the value. The caller deletes the TF_Tensor. */
TF_Tensor* fetch(Tensor tensor);
float fetch_float(Tensor scalar);
const char* device_of(Tensor tensor);

double seconds_now(void);
_Noreturn void fail(const char* what, const char* why);

#endif
