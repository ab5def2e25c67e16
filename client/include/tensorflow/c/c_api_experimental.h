/* For programs that include it by this name. Of TensorFlow's functions here, the library has only
 * those for device plugins, which c_api_unsupported.h declares. */
#ifndef EAGERD_TENSORFLOW_C_C_API_EXPERIMENTAL_H_
#define EAGERD_TENSORFLOW_C_C_API_EXPERIMENTAL_H_

#include "tensorflow/c/c_api.h"
#include "tensorflow/c/eager/c_api.h"

#endif
