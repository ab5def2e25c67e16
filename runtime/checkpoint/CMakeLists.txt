pkg_check_modules(ISAL REQUIRED IMPORTED_TARGET libisal)
pkg_check_modules(SNAPPY REQUIRED IMPORTED_TARGET snappy)

eagerd_library(eagerd_checkpoint DEPS eagerd_core absl::function_ref absl::str_format)
target_link_libraries(eagerd_checkpoint PRIVATE PkgConfig::ISAL PkgConfig::SNAPPY)
