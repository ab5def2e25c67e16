# One process, since each would spend seconds on importing TensorFlow.
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} *_test.py)
list(JOIN modules " " modules)
eagerd_python_test(graph_test ${modules} EAGERD_TENSORFLOW_PYTHON)
