find_package(nlohmann_json REQUIRED)
find_package(ZLIB REQUIRED)

# The parsers' fuzzers take their seeds from it too.
add_library(conformance_recordings STATIC compare.cc recording.cc)
target_link_libraries(conformance_recordings
                      PUBLIC eagerd_ops absl::str_format nlohmann_json::nlohmann_json ZLIB::ZLIB)
target_compile_options(conformance_recordings PRIVATE -O0)
target_compile_definitions(conformance_recordings PRIVATE
                           EAGERD_RECORDINGS="${CMAKE_CURRENT_SOURCE_DIR}/recorded")

file(GLOB sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/(compare|recording)\\.cc$")
eagerd_test(conformance_test SOURCES ${sources} DEPS eagerd_test_support conformance_recordings)
eagerd_stock_test(conformance_on_stock_test conformance_test --gtest_filter=Conformance.OnTheCpu/*)
