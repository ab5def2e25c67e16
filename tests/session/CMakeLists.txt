eagerd_test(weight_cache_test SOURCES weight_cache_test.cc DEPS eagerd_server eagerd_test_support)

foreach(module run_test saved_model_test transfer_test)
  eagerd_python_test(session_${module} tests.session.${module} EAGERD_TENSORFLOW_PYTHON)
endforeach()
