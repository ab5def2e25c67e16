#include "function.h"

#include <stdio.h>
#include <string.h>

enum { kMaxArguments = 32, kMaxEffects = 32 };

static TF_Status* status;
static TF_Graph* graph;
static TF_Output arguments[kMaxArguments];
static int argument_count;
static int node_count;

static void check(const char* what) {
  if (TF_GetCode(status) != TF_OK) fail(what, TF_Message(status));
}

void begin_function(void) {
  status = TF_NewStatus();
  graph = TF_NewGraph();
  argument_count = node_count = 0;
}

void end_function(const char* name, const TF_Output* results, int result_count,
                  const TF_Output* effects, int effect_count) {
  if (effect_count > kMaxEffects) fail(name, "it has too many effects");
  const TF_Operation* nodes[kMaxEffects] = {NULL};
  for (int i = 0; i < effect_count; ++i) nodes[i] = effects[i].oper;
  TF_Function* function = TF_GraphToFunctionWithControlOutputs(
      graph, name, /*append_hash=*/0, /*num_opers=*/-1, NULL, argument_count, arguments,
      result_count, results, NULL, effect_count, nodes, NULL, NULL, NULL, status);
  check(name);
  TFE_ContextAddFunction(current_context(), function, status);
  check(name);
  TF_DeleteFunction(function);
  TF_DeleteGraph(graph);
  TF_DeleteStatus(status);
}

TF_Output argument(TF_DataType dtype) {
  if (argument_count == kMaxArguments) fail("function", "it has too many arguments");
  Draft draft = new_draft("Placeholder", NULL, 0);
  TF_SetAttrType(draft, "dtype", dtype);
  return arguments[argument_count++] = finish_node(draft);
}

TF_Output constant(TF_Tensor* value) {
  Draft draft = new_draft("Const", NULL, 0);
  TF_SetAttrType(draft, "dtype", TF_TensorType(value));
  TF_SetAttrTensor(draft, "value", value, status);
  check("TF_SetAttrTensor");
  TF_DeleteTensor(value);
  return finish_node(draft);
}

Draft new_draft(const char* op, const TF_Output* inputs, int count) {
  char name[64];
  snprintf(name, sizeof(name), "%s_%d", op, node_count++);
  Draft draft = TF_NewOperation(graph, op, name);
  for (int i = 0; i < count; ++i) TF_AddInput(draft, inputs[i]);
  return draft;
}

Draft with_text(Draft draft, const char* attr, const char* text) {
  TF_SetAttrString(draft, attr, text, strlen(text));
  return draft;
}

TF_Output finish_node(Draft draft) {
  const TF_Output output = {TF_FinishOperation(draft, status), 0};
  check("TF_FinishOperation");
  return output;
}
