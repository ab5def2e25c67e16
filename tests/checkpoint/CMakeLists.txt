file(GLOB sources CONFIGURE_DEPENDS *.cc)
pkg_check_modules(SNAPPY REQUIRED IMPORTED_TARGET snappy)
eagerd_test(checkpoint_test SOURCES ${sources}
            DEPS eagerd_test_support eagerd_files PkgConfig::SNAPPY)
target_compile_definitions(checkpoint_test PRIVATE
                           EAGERD_KEPT_CHECKPOINTS="${CMAKE_CURRENT_SOURCE_DIR}/kept")
# So that interruption_test.cc can stop or fail a save at each change to the disk.
target_link_options(checkpoint_test PRIVATE
                    LINKER:--wrap=write,--wrap=fsync,--wrap=linkat,--wrap=renameat
                    LINKER:--wrap=mkdirat,--wrap=unlinkat)
