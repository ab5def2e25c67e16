file(GLOB sources CONFIGURE_DEPENDS *.cc c_api/*.cc graph/*.cc host/*.cc pjrt/*.cc pjrt/c_api/*.cc
     saved_model/*.cc session/*.cc stock/*.cc)
add_library(eagerd SHARED ${sources})
add_library(eagerd::eagerd ALIAS eagerd)
target_include_directories(eagerd PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
set_target_properties(eagerd PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION 0 LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# GCC would hide the C functions that are defined in a namespace. exports.map hides all the rest.
set_target_properties(eagerd PROPERTIES CXX_VISIBILITY_PRESET default)
target_compile_options(eagerd PRIVATE -fno-semantic-interposition)

# gRPC is linked statically and hidden: its shared library crashes in a program that carries a gRPC
# of its own, as TensorFlow and JAX do. Debian's Abseil and protobuf archives are not
# position-independent, so those stay shared.
set(grpc_archives grpc++ grpc gpr upb address_sorting)
set(grpc_dependencies ${GRPC_LIBRARIES})
list(REMOVE_ITEM grpc_dependencies ${grpc_archives})
if(NOT EAGERD_SANITIZE STREQUAL thread) # That must tell gRPC's code from ours.
  list(TRANSFORM grpc_archives REPLACE ".+" "-l:lib\\0.a")
endif()
target_link_libraries(eagerd PRIVATE
  eagerd_pjrt eagerd_wire eagerd_ops eagerd_files eagerd_proto_text ${grpc_archives}
  ${grpc_dependencies} Threads::Threads ${CMAKE_DL_LIBS})
# nodelete: gRPC's threads may outlive a dlclose. -Bsymbolic: our calls to our own C functions must
# not reach a TensorFlow in the same process.
# now: a protobuf that the program loads after us must not get our calls.
set(client_link_options LINKER:--as-needed,--gc-sections,-z,nodelete,-z,now,-Bsymbolic)
target_link_options(eagerd PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map ${client_link_options})

file(RELATIVE_PATH bin_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_BINDIR})
set_source_files_properties(private_worker.cc PROPERTIES COMPILE_DEFINITIONS
                            EAGERD_BIN_FROM_LIB="${bin_from_lib}")

# In a folder of our own, so that they never shadow TensorFlow's.
install(DIRECTORY include/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/eagerd COMPONENT client)
install(TARGETS eagerd EXPORT eagerd COMPONENT client
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/eagerd)
eagerd_allow_abseil_false_alarms(eagerd)

add_subdirectory(package)
add_subdirectory(libtensorflow)
