if(NOT EAGERD_SANITIZE)
  return()
endif()

# The programs here take single sources of the product, so that CI can afford to build them.
set(runtime ${PROJECT_SOURCE_DIR}/runtime)
add_executable(planted_fault planted_fault.cc ${runtime}/cpu/host_allocator.cc)
target_link_libraries(planted_fault PRIVATE eagerd_core)

function(expect_report fault size report)
  add_test(NAME planted_${fault}_${size} COMMAND planted_fault ${fault} ${size})
  set_tests_properties(planted_${fault}_${size} PROPERTIES PASS_REGULAR_EXPRESSION ${report}
                       LABELS quick ENVIRONMENT "ASAN_OPTIONS=;UBSAN_OPTIONS=;TSAN_OPTIONS=")
endfunction()

if(EAGERD_SANITIZE STREQUAL address)
  foreach(size 3 1001 5000001)
    foreach(fault overrun overrun_heap reuse reuse_heap)
      expect_report(${fault} ${size} "ERROR: AddressSanitizer")
    endforeach()
  endforeach()
  expect_report(leak 100 "ERROR: LeakSanitizer")
  expect_report(overflow 1 "runtime error: signed integer overflow")
else()
  expect_report(race 1 "WARNING: ThreadSanitizer: data race")
  # Sanitizers.cmake links it into every program.
  add_library(hidden_order OBJECT hidden_order.cc)
  target_compile_options(hidden_order PRIVATE -fno-sanitize=thread)
endif()

eagerd_test(quick_test DEPS eagerd_proto_text SOURCES
  ../cpu/allocator_test.cc ../cpu/thread_pool_test.cc ../unit/buffer_test.cc
  ../unit/rendezvous_test.cc ../unit/tensor_encoding_test.cc ../unit/tensor_slots_test.cc
  ../unit/variant_encoding_test.cc ${runtime}/cpu/host_allocator.cc ${runtime}/cpu/thread_pool.cc
  ${runtime}/exec/rendezvous.cc ${runtime}/exec/transfer_op.cc)
# The linker drops the functions of those sources that would need the rest.
target_compile_options(quick_test PRIVATE -ffunction-sections)
target_link_options(quick_test PRIVATE LINKER:--gc-sections)
set_tests_properties(quick_test PROPERTIES LABELS quick)
