/* Calls that add many operations to a graph at once: loops and gradients. */
#ifndef EAGERD_TENSORFLOW_C_C_API_GRAPH_GENERATORS_H_
#define EAGERD_TENSORFLOW_C_C_API_GRAPH_GENERATORS_H_

#include "tensorflow/c/c_api_graph.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A loop in the making. Build the condition and the body in their graphs, from their `ninputs`
 * inputs each, and then set `cond_output`, `body_outputs` and `name`. */
typedef struct TF_WhileParams {
  const int ninputs;
  TF_Graph* const cond_graph;
  const TF_Output* const cond_inputs;
  TF_Output cond_output; /* A bool scalar. */
  TF_Graph* const body_graph;
  const TF_Output* const body_inputs;
  TF_Output* const body_outputs;
  const char* name; /* The prefix of the loop's operations. */
} TF_WhileParams;

/* `inputs` are the first values of the loop's variables. After a success, call one of the next two,
 * which free all that the parameters hold. */
TF_CAPI_EXPORT TF_WhileParams TF_NewWhile(TF_Graph* graph, TF_Output* inputs, int ninputs,
                                          TF_Status* status);
/* Adds the loop, and writes the `ninputs` last values to `outputs`. */
TF_CAPI_EXPORT void TF_FinishWhile(const TF_WhileParams* params, TF_Status* status,
                                   TF_Output* outputs);
TF_CAPI_EXPORT void TF_AbortWhile(const TF_WhileParams* params);

/* Adds the derivative of the sum of all `y` by each `x`, and writes these `nx` outputs to `dy`.
 * `dx` is NULL, or holds `ny` tensors that weight the elements of `y`. */
TF_CAPI_EXPORT void TF_AddGradients(TF_Graph* graph, TF_Output* y, int ny, TF_Output* x, int nx,
                                    TF_Output* dx, TF_Status* status, TF_Output* dy);
/* The same, with the new operations under `prefix`, which no name in the graph may have yet. With
 * NULL, one is made from "gradients". */
TF_CAPI_EXPORT void TF_AddGradientsWithPrefix(TF_Graph* graph, const char* prefix, TF_Output* y,
                                              int ny, TF_Output* x, int nx, TF_Output* dx,
                                              TF_Status* status, TF_Output* dy);

#ifdef __cplusplus
}
#endif
#endif
