file(GLOB files CONFIGURE_DEPENDS *_test.py)
foreach(file ${files})
  get_filename_component(module ${file} NAME_WE)
  eagerd_python_test(interop_${module} tests.interop.${module} EAGERD_TENSORFLOW_PYTHON)
  # Our headers follow one release.
  if(NOT module STREQUAL "abi_test")
    eagerd_python_test(interop_newest_${module} tests.interop.${module}
                       EAGERD_NEWEST_TENSORFLOW_PYTHON)
  endif()
endforeach()
