/* Serves a SavedModel through the C API, as a program written for libtensorflow would.
 *
 *   infer MODEL_DIR FEED FETCH INPUTS OUTPUTS RUNS DIM...
 *
 * The file INPUTS holds the raw elements of some inputs of shape DIM..., which the runs take in
 * turn. Each run appends its output to the file OUTPUTS, and prints the seconds that it took.
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "tensorflow/c/c_api.h"

enum { kModel = 1, kFeed, kFetch, kInputs, kOutputs, kRuns, kFirstDim, kMaxRank = 8 };

static void require(int holds, const char* subject, const char* problem) {
  if (holds) return;
  fprintf(stderr, "%s: %s\n", subject, problem);
  exit(EXIT_FAILURE);
}

static void require_ok(const TF_Status* status, const char* subject) {
  require(TF_GetCode(status) == TF_OK, subject, TF_Message(status));
}

static double seconds_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static TF_Output first_output_of(TF_Graph* graph, const char* name) {
  TF_Operation* operation = TF_GraphOperationByName(graph, name);
  require(operation != NULL, name, "the graph has no such operation");
  return (TF_Output){operation, 0};
}

static TF_Tensor* allocate(TF_DataType type, int rank, char** dim_texts) {
  int64_t dims[kMaxRank];
  size_t bytes = TF_DataTypeSize(type);
  for (int axis = 0; axis < rank; ++axis) {
    dims[axis] = strtoll(dim_texts[axis], NULL, 10);
    bytes *= (size_t)dims[axis];
  }
  return TF_AllocateTensor(type, dims, rank, bytes);
}

/* Starts again at the end of the file. */
static void read_next(FILE* file, TF_Tensor* tensor) {
  if (fread(TF_TensorData(tensor), TF_TensorByteSize(tensor), 1, file) == 1) return;
  require(fseek(file, 0, SEEK_SET) == 0 &&
              fread(TF_TensorData(tensor), TF_TensorByteSize(tensor), 1, file) == 1,
          "INPUTS", "it holds less than one input");
}

int main(int argc, char** argv) {
  require(argc >= kFirstDim && argc <= kFirstDim + kMaxRank, "usage",
          "infer MODEL_DIR FEED FETCH INPUTS OUTPUTS RUNS DIM...");
  FILE* inputs = fopen(argv[kInputs], "rb");
  require(inputs != NULL, argv[kInputs], "cannot read it");
  FILE* outputs = fopen(argv[kOutputs], "wb");
  require(outputs != NULL, argv[kOutputs], "cannot write it");

  TF_Status* status = TF_NewStatus();
  TF_Graph* graph = TF_NewGraph();
  TF_SessionOptions* options = TF_NewSessionOptions();
  const char* tag = "serve";
  TF_Session* session =
      TF_LoadSessionFromSavedModel(options, NULL, argv[kModel], &tag, 1, graph, NULL, status);
  require_ok(status, argv[kModel]);
  const TF_Output feed = first_output_of(graph, argv[kFeed]);
  const TF_Output fetch = first_output_of(graph, argv[kFetch]);

  for (long runs = strtol(argv[kRuns], NULL, 10); runs > 0; --runs) {
    TF_Tensor* input = allocate(TF_OperationOutputType(feed), argc - kFirstDim, argv + kFirstDim);
    read_next(inputs, input);
    TF_Tensor* output = NULL;
    const double start = seconds_now();
    TF_SessionRun(session, NULL, &feed, &input, 1, &fetch, &output, 1, NULL, 0, NULL, status);
    const double seconds = seconds_now() - start;
    require_ok(status, "TF_SessionRun");
    printf("%.9g\n", seconds);
    require(fwrite(TF_TensorData(output), TF_TensorByteSize(output), 1, outputs) == 1,
            argv[kOutputs], "cannot write it");
    TF_DeleteTensor(output);
    TF_DeleteTensor(input);
  }

  TF_CloseSession(session, status);
  require_ok(status, "TF_CloseSession");
  TF_DeleteSession(session, status);
  TF_DeleteSessionOptions(options);
  TF_DeleteGraph(graph);
  TF_DeleteStatus(status);
  fclose(inputs);
  require(fclose(outputs) == 0, argv[kOutputs], "cannot write it");
  return EXIT_SUCCESS;
}
