eagerd_test(cpu_suite_test SOURCES suite_test.cc DEPS eagerd_device_suite eagerd_cpu)
set_tests_properties(cpu_suite_test PROPERTIES ENVIRONMENT
                     "GTEST_FILTER=Cpu/*:Direct/*.Blas*:Direct/*.DnnConvolves*")
eagerd_test(cpu_test SOURCES allocator_test.cc device_test.cc machine_test.cc thread_pool_test.cc
            DEPS eagerd_cpu)
