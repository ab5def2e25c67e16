foreach(module fuzz_test kernels_test)
  eagerd_python_test(${module} tests.fuzz.${module} EAGERD_TENSORFLOW_PYTHON)
  set_property(TEST ${module} APPEND PROPERTY ENVIRONMENT PYTHONPATH=tests/conformance)
endforeach()
