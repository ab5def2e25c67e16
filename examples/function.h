/* Shorthands for building functions with the graph API, one at a time. They end the program on any
 * error. */
#ifndef EAGERD_EXAMPLES_FUNCTION_H_
#define EAGERD_EXAMPLES_FUNCTION_H_

#include "eager.h"

typedef TF_OperationDescription* Draft;

void begin_function(void);
/* Adds it to the context. `effects` run at each call, though no result needs them. */
void end_function(const char* name, const TF_Output* results, int result_count,
                  const TF_Output* effects, int effect_count);

/* The function's next argument. */
TF_Output argument(TF_DataType dtype);
/* Deletes `value`. */
TF_Output constant(TF_Tensor* value);

/* DRAFT("Sum", x, axis) begins a node, whose further inputs and attributes may then be set. */
Draft new_draft(const char* op, const TF_Output* inputs, int count);
#define DRAFT(op, ...) \
  new_draft(op, (TF_Output[]){__VA_ARGS__}, sizeof((TF_Output[]){__VA_ARGS__}) / sizeof(TF_Output))
Draft with_text(Draft draft, const char* attr, const char* text);
/* Returns the node's first output. */
TF_Output finish_node(Draft draft);
#define NODE(op, ...) finish_node(DRAFT(op, __VA_ARGS__))

#endif
