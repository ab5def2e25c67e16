# One process, since each spends seconds on importing TensorFlow.
eagerd_python_test(dropin_graphs_test "tests.dropin.gradients_test tests.dropin.loops_test"
                   EAGERD_TENSORFLOW_PYTHON)
foreach(module install_test run_test)
  eagerd_python_test(dropin_${module} tests.dropin.${module} EAGERD_TENSORFLOW_PYTHON)
endforeach()
set_property(TEST dropin_install_test APPEND PROPERTY ENVIRONMENT CMAKE=${CMAKE_COMMAND}
             EAGERD_LIBDIR=${CMAKE_INSTALL_LIBDIR})
