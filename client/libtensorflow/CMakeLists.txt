# libeagerd's objects, linked again under TensorFlow's names. They lie in a folder that the loader
# does not search, and only `cmake --install build --component libtensorflow` installs them.
set(build_folder ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/eagerd)
set(install_folder ${CMAKE_INSTALL_LIBDIR}/eagerd)
set(component COMPONENT libtensorflow EXCLUDE_FROM_ALL)
set(versions ${CMAKE_CURRENT_SOURCE_DIR}/versions.map)

add_library(eagerd_libtensorflow SHARED $<TARGET_OBJECTS:eagerd>)
set_target_properties(eagerd_libtensorflow PROPERTIES
  OUTPUT_NAME tensorflow SOVERSION 2 LINKER_LANGUAGE CXX LINK_DEPENDS ${versions}
  LIBRARY_OUTPUT_DIRECTORY ${build_folder})
get_target_property(client_libraries eagerd LINK_LIBRARIES)
target_link_libraries(eagerd_libtensorflow PRIVATE ${client_libraries})
target_link_options(eagerd_libtensorflow PRIVATE
  LINKER:--version-script=${versions} ${client_link_options})
target_include_directories(eagerd_libtensorflow INTERFACE ${PROJECT_SOURCE_DIR}/client/include)
install(TARGETS eagerd_libtensorflow LIBRARY DESTINATION ${install_folder} ${component})

# TensorFlow spreads its C API over several files, and programs name them all. The loader sees that
# these links lead to one file, and loads it once.
foreach(name libtensorflow_cc.so.2 libtensorflow_framework.so.2 libtensorflow_framework.so)
  add_custom_command(TARGET eagerd_libtensorflow POST_BUILD VERBATIM
    COMMAND ${CMAKE_COMMAND} -E create_symlink libtensorflow.so.2 ${build_folder}/${name})
  install(FILES ${build_folder}/${name} DESTINATION ${install_folder} ${component})
endforeach()

# The paths are relative, since the prefix may be chosen as late as the install.
file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(tensorflow.pc.in tensorflow.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/tensorflow.pc DESTINATION ${install_folder}/pkgconfig
        ${component})
install(DIRECTORY ../include/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/eagerd ${component})
