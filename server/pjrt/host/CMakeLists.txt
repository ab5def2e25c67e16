# A plugin has its own protobuf and may clash with another in its process. So this program links no
# gRPC, and only the archive of protobuf's lite runtime, of which it exports nothing.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(eagerd_pjrt_host ${sources} ../host_socket.cc)
target_link_libraries(eagerd_pjrt_host PRIVATE
  eagerd_pjrt $<TARGET_FILE:eagerd_proto> -l:libprotobuf-lite.a Threads::Threads ${CMAKE_DL_LIBS})
set(hidden_archives ALL)
if(EAGERD_SANITIZE STREQUAL thread) # Its runtime is an archive too, and must be seen.
  set(hidden_archives libprotobuf-lite.a)
endif()
target_link_options(eagerd_pjrt_host PRIVATE LINKER:--as-needed,--exclude-libs,${hidden_archives})
set_target_properties(eagerd_pjrt_host PROPERTIES
  OUTPUT_NAME eagerd-pjrt-host RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/eagerd)
eagerd_allow_abseil_false_alarms(eagerd_pjrt_host)
install(TARGETS eagerd_pjrt_host RUNTIME DESTINATION ${CMAKE_INSTALL_LIBDIR}/eagerd
        COMPONENT daemon)
