#include "eager.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { kKeepAliveSeconds = 60, kMaxTemporaries = 256, kMaxMessage = 1024 };

static TF_Status* status;
static TFE_Context* context;
static char device[256];
static Tensor temporaries[kMaxTemporaries];
static int temporary_count;

void fail(const char* what, const char* why) {
  fprintf(stderr, "%s: %s\n", what, why);
  exit(EXIT_FAILURE);
}

static void check(const char* what) {
  if (TF_GetCode(status) != TF_OK) fail(what, TF_Message(status));
}

/* A ServerDef is a protobuf message. This much of the format saves needing a protobuf library. */
typedef struct {
  char bytes[kMaxMessage];
  size_t size;
} Message;

static void add_field(Message* message, int number, const char* bytes, size_t size) {
  if (message->size + size + 3 > kMaxMessage) fail("ServerDef", "the address is too long");
  message->bytes[message->size++] = (char)(number << 3 | 2);
  if (size > 127) message->bytes[message->size++] = (char)(size | 128);
  message->bytes[message->size++] = (char)(size > 127 ? size >> 7 : size);
  memcpy(message->bytes + message->size, bytes, size);
  message->size += size;
}

static void add_job(Message* cluster, const char* name, const char* addresses) {
  Message job = {0};
  add_field(&job, 1, name, strlen(name));
  for (char number = 0; *addresses != '\0'; ++number) {
    const size_t length = strcspn(addresses, ",");
    Message task = {{1 << 3, number}, 2};
    add_field(&task, 2, addresses, length);
    add_field(&job, 2, task.bytes, task.size);
    addresses += length + (addresses[length] == ',');
  }
  add_field(cluster, 1, job.bytes, job.size);
}

/* cluster { job { name: "localhost" ... } job { name: "worker" ... } }
 * job_name: "localhost" protocol: "grpc" */
static void set_server_def(const char* worker_address) {
  Message cluster = {0};
  Message def = {0};
  add_job(&cluster, "localhost", "localhost:0");
  add_job(&cluster, "worker", worker_address);
  add_field(&def, 1, cluster.bytes, cluster.size);
  add_field(&def, 2, "localhost", strlen("localhost"));
  add_field(&def, 5, "grpc", strlen("grpc"));
  TFE_ContextSetServerDef(context, kKeepAliveSeconds, def.bytes, def.size, status);
  check("TFE_ContextSetServerDef");
}

/* The first GPU of the task if it has one, else its CPU. */
static void choose_device(const char* task) {
  device[0] = '\0';
  TF_DeviceList* devices = TFE_ContextListDevices(context, status);
  check("TFE_ContextListDevices");
  for (int i = 0; i < TF_DeviceListCount(devices); ++i) {
    const char* name = TF_DeviceListName(devices, i, status);
    if (strstr(name, task) == name && (device[0] == '\0' || strstr(name, "GPU:0") != NULL)) {
      snprintf(device, sizeof(device), "%s", name);
    }
  }
  TF_DeleteDeviceList(devices);
  if (device[0] == '\0') fail(task, "there is no such task");
}

void use_task(int task) {
  char name[64];
  snprintf(name, sizeof(name), "/job:worker/replica:0/task:%d/", task);
  choose_device(name);
}

TFE_Context* current_context(void) { return context; }

void open_context(const char* worker_address, bool async) {
  status = TF_NewStatus();
  TFE_ContextOptions* options = TFE_NewContextOptions();
  TFE_ContextOptionsSetAsync(options, async);
  context = TFE_NewContext(options, status);
  TFE_DeleteContextOptions(options);
  check("TFE_NewContext");
  if (worker_address != NULL) set_server_def(worker_address);
  choose_device(worker_address != NULL ? "/job:worker/replica:0/task:0/" : "/job:localhost/");
}

void close_context(void) {
  release_temporaries();
  TFE_DeleteContext(context);
  TF_DeleteStatus(status);
}

static Tensor temporary(Tensor tensor) {
  if (temporary_count == kMaxTemporaries) fail("temporaries", "too many are held at once");
  return temporaries[temporary_count++] = tensor;
}

void release_temporaries(void) {
  while (temporary_count > 0) TFE_DeleteTensorHandle(temporaries[--temporary_count]);
}

Tensor keep(Tensor tensor) {
  Tensor kept = TFE_TensorHandleCopySharingTensor(tensor, status);
  check("TFE_TensorHandleCopySharingTensor");
  return kept;
}

Tensor from_tensor(TF_Tensor* tensor) {
  Tensor handle = TFE_NewTensorHandle(tensor, status);
  check("TFE_NewTensorHandle");
  return temporary(handle);
}

Tensor from_array(TF_DataType dtype, int rank, const int64_t* dims, const void* data) {
  size_t size = TF_DataTypeSize(dtype);
  for (int axis = 0; axis < rank; ++axis) size *= (size_t)dims[axis];
  TF_Tensor* tensor = TF_AllocateTensor(dtype, dims, rank, size);
  if (tensor == NULL) fail("TF_AllocateTensor", "out of memory");
  memcpy(TF_TensorData(tensor), data, size);
  Tensor handle = from_tensor(tensor);
  TF_DeleteTensor(tensor);
  return handle;
}

Tensor float_scalar(float value) { return from_array(TF_FLOAT, 0, NULL, &value); }

Tensor int_scalar(int32_t value) { return from_array(TF_INT32, 0, NULL, &value); }

Tensor int_vector(int length, const int32_t* values) {
  return from_array(TF_INT32, 1, (int64_t[]){length}, values);
}

TFE_Op* new_op(const char* name, const Tensor* inputs_then_null) {
  TFE_Op* op = TFE_NewOp(context, name, status);
  check(name);
  TFE_OpSetDevice(op, device, status);
  check(name);
  for (; *inputs_then_null != NULL; ++inputs_then_null) {
    TFE_OpAddInput(op, *inputs_then_null, status);
    check(name);
  }
  return op;
}

TFE_Op* with_type(TFE_Op* op, const char* attr, TF_DataType dtype) {
  TFE_OpSetAttrType(op, attr, dtype);
  return op;
}

TFE_Op* with_flag(TFE_Op* op, const char* attr) {
  TFE_OpSetAttrBool(op, attr, true);
  return op;
}

TFE_Op* with_input_list(TFE_Op* op, Tensor* inputs, int count) {
  TFE_OpAddInputList(op, inputs, count, status);
  check("TFE_OpAddInputList");
  return op;
}

void run_into(TFE_Op* op, Tensor* outputs, int count) {
  TFE_Execute(op, outputs, &count, status);
  check("TFE_Execute");
  TFE_DeleteOp(op);
  for (int i = 0; i < count; ++i) temporary(outputs[i]);
}

Tensor run(TFE_Op* op) {
  Tensor output = NULL;
  run_into(op, &output, 1);
  return output;
}

void apply(TFE_Op* op) { run_into(op, NULL, 0); }

Tensor new_variable(Tensor initial_value) {
  /* TensorFlow's name for a variable that has no name. */
  static const char kAnonymous[] = "cd2c89b7-88b7-44c8-ad83-06c2a9158347";
  TFE_Op* op = with_type(OP("VarHandleOp", NULL), "dtype", TF_FLOAT);
  TFE_OpSetAttrString(op, "shared_name", kAnonymous, strlen(kAnonymous));
  TFE_OpSetAttrShape(op, "shape", NULL, -1, status);
  check("TFE_OpSetAttrShape");
  Tensor variable = run(op);
  apply(with_type(OP("AssignVariableOp", variable, initial_value), "dtype", TF_FLOAT));
  return keep(variable);
}

Tensor read_variable(Tensor variable) {
  return run(with_type(OP("ReadVariableOp", variable), "dtype", TF_FLOAT));
}

Tensor copy_to_worker(Tensor tensor) {
  Tensor copy = TFE_TensorHandleCopyToDevice(tensor, context, device, status);
  check("TFE_TensorHandleCopyToDevice");
  return temporary(copy);
}

TF_Tensor* fetch(Tensor tensor) {
  TF_Tensor* value = TFE_TensorHandleResolve(tensor, status);
  check("TFE_TensorHandleResolve");
  return value;
}

float fetch_float(Tensor scalar) {
  TF_Tensor* tensor = fetch(scalar);
  const float value = *(const float*)TF_TensorData(tensor);
  TF_DeleteTensor(tensor);
  return value;
}

const char* device_of(Tensor tensor) {
  const char* name = TFE_TensorHandleDeviceName(tensor, status);
  check("TFE_TensorHandleDeviceName");
  return name;
}

double seconds_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}
