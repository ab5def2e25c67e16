eagerd_library(eagerd_test_support DEPS eagerd eagerd_proto_text GTest::gmock)
target_compile_options(eagerd_test_support PRIVATE -O0)
target_compile_definitions(eagerd_test_support PRIVATE EAGERD_DAEMON="$<TARGET_FILE:eagerd_daemon>"
                           EAGERD_STOCK_SERVER="${CMAKE_CURRENT_SOURCE_DIR}/stock_server.py")
add_dependencies(eagerd_test_support eagerd_daemon)

# eagerd_stock_test(NAME PROGRAM [argument...]): runs a GoogleTest program with tf.distribute.Server
# as its TestWorkers. Without the Python that scripts/test names, it is reported as skipped.
function(eagerd_stock_test name program)
  add_test(NAME ${name} COMMAND sh -c [[test -n "$EAGERD_TENSORFLOW_PYTHON" || exit 77; exec "$0" "$@"]]
           $<TARGET_FILE:${program}> --gtest_brief=1 ${ARGN})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900
                                          ENVIRONMENT EAGERD_TEST_WORKERS=stock)
endfunction()

# eagerd_python_test(NAME MODULE VARIABLE): runs a unittest module with the Python in VARIABLE.
# scripts/test names the Pythons that have TensorFlow. Without one, its tests are reported as skipped.
function(eagerd_python_test name module python_variable)
  if(EAGERD_SANITIZE STREQUAL address)
    # Python leaks by design. The file for the daemon turns the check on again.
    set(options detect_leaks=0:include_if_exists=${PROJECT_SOURCE_DIR}/tests/sanitizers/%b.options)
    set(preload "LD_PRELOAD=${EAGERD_ASAN_RUNTIME} ASAN_OPTIONS=$ASAN_OPTIONS:${options} ")
  endif()
  add_test(NAME ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} COMMAND sh -c
    "test -n \"$${python_variable}\" || exit 77; ${preload}exec \"$${python_variable}\" -B -m unittest $0"
    ${module})
  set(environment
    EAGERD_LIBRARY=$<TARGET_FILE:eagerd> EAGERD_DAEMON_PATH=$<TARGET_FILE:eagerd_daemon>
    EAGERD_TARGET= TF_CONFIG= TF_CPP_MIN_LOG_LEVEL=3)
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900
                                          ENVIRONMENT "${environment}")
endfunction()
