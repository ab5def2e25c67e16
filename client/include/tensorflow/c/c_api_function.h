/* Functions, and the graphs that hold them or become them. */
#ifndef EAGERD_TENSORFLOW_C_C_API_FUNCTION_H_
#define EAGERD_TENSORFLOW_C_C_API_FUNCTION_H_

#include "tensorflow/c/c_api_graph.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A FunctionDef message. */
typedef struct TF_Function TF_Function;
/* Nothing makes one: pass NULL. */
typedef struct TF_FunctionOptions TF_FunctionOptions;

TF_CAPI_EXPORT TF_Function* TF_FunctionImportFunctionDef(const void* proto, size_t length,
                                                         TF_Status* status);
/* `output` must be empty. */
TF_CAPI_EXPORT void TF_FunctionToFunctionDef(TF_Function* function, TF_Buffer* output,
                                             TF_Status* status);
TF_CAPI_EXPORT const char* TF_FunctionName(TF_Function* function);
TF_CAPI_EXPORT void TF_DeleteFunction(TF_Function* function);

/* The function's own attributes, as serialised AttrValue messages. `output` must be empty. */
TF_CAPI_EXPORT void TF_FunctionSetAttrValueProto(TF_Function* function, const char* attr_name,
                                                 const void* proto, size_t length,
                                                 TF_Status* status);
TF_CAPI_EXPORT void TF_FunctionGetAttrValueProto(TF_Function* function, const char* attr_name,
                                                 TF_Buffer* output, TF_Status* status);

/* The body is `opers`, or with `num_opers` -1 every operation but those of `inputs`, which must
 * then have one output each. The body may read only itself and `inputs`. No input or output may be
 * a reference variable. `output_names` and `description` may be NULL. */
TF_CAPI_EXPORT TF_Function* TF_GraphToFunction(
    const TF_Graph* graph, const char* name, unsigned char append_hash, int num_opers,
    const TF_Operation* const* opers, int num_inputs, const TF_Output* inputs, int num_outputs,
    const TF_Output* outputs, const char* const* output_names, const TF_FunctionOptions* options,
    const char* description, TF_Status* status);
/* The same, with operations of the body that every call runs. */
TF_CAPI_EXPORT TF_Function* TF_GraphToFunctionWithControlOutputs(
    const TF_Graph* graph, const char* name, unsigned char append_hash, int num_opers,
    const TF_Operation* const* opers, int num_inputs, const TF_Output* inputs, int num_outputs,
    const TF_Output* outputs, const char* const* output_names, int num_control_outputs,
    const TF_Operation* const* control_outputs, const char* const* control_output_names,
    const TF_FunctionOptions* options, const char* description, TF_Status* status);

/* Lets the graph's operations call `function`. `gradient` may be NULL. Fails, and adds neither, if
 * the graph has a different function of either name, or another gradient for it. */
TF_CAPI_EXPORT void TF_GraphCopyFunction(TF_Graph* graph, const TF_Function* function,
                                         const TF_Function* gradient, TF_Status* status);
TF_CAPI_EXPORT int TF_GraphNumFunctions(TF_Graph* graph);
/* Writes up to `capacity` copies, which the caller owns, and returns how many it wrote. */
TF_CAPI_EXPORT int TF_GraphGetFunctions(TF_Graph* graph, TF_Function** functions, int capacity,
                                        TF_Status* status);

#ifdef __cplusplus
}
#endif
#endif
