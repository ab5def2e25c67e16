# Two processes, since each spends seconds on importing TensorFlow.
eagerd_python_test(dropin_graphs_test "tests.dropin.gradients_test tests.dropin.loops_test"
                   EAGERD_TENSORFLOW_PYTHON)
eagerd_python_test(dropin_programs_test "tests.dropin.install_test tests.dropin.run_test"
                   EAGERD_TENSORFLOW_PYTHON)
set_property(TEST dropin_programs_test APPEND PROPERTY ENVIRONMENT CMAKE=${CMAKE_COMMAND}
             EAGERD_LIBDIR=${CMAKE_INSTALL_LIBDIR})
