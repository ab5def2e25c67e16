# The test, and scripts/bench, build the same source against TensorFlow.
add_executable(infer infer.c)
target_link_libraries(infer PRIVATE eagerd)
set_target_properties(infer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

eagerd_python_test(model_outputs tests.models.outputs_test EAGERD_TENSORFLOW_PYTHON)
set_property(TEST model_outputs APPEND PROPERTY ENVIRONMENT EAGERD_INFER_PATH=$<TARGET_FILE:infer>)
