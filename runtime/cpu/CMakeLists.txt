find_package(Eigen3 3.4 REQUIRED NO_MODULE)
# Debian's CMake package for oneDNN demands OpenCL's headers, which only its GPU side needs.
find_path(EAGERD_DNNL_INCLUDE_DIR dnnl.hpp REQUIRED)
find_library(EAGERD_DNNL_LIBRARY dnnl REQUIRED)

eagerd_library(eagerd_cpu DEPS eagerd_device absl::function_ref Threads::Threads)
target_include_directories(eagerd_cpu SYSTEM PRIVATE ${EAGERD_DNNL_INCLUDE_DIR})
target_link_libraries(eagerd_cpu PRIVATE Eigen3::Eigen ${EAGERD_DNNL_LIBRARY} eagerd_linalg)

# Builds loops/ for one instruction set, as an object whose only global symbol is the function
# EagerdLoops<NAME>. Were its inline functions left global, the linker could hand an AVX-512 copy
# of one to code that must run anywhere.
function(eagerd_cpu_loops name)
  file(GLOB sources CONFIGURE_DEPENDS loops/*.cc)
  set(target eagerd_cpu_loops_${name})
  add_library(${target} OBJECT ${sources})
  target_link_libraries(${target} PRIVATE Eigen3::Eigen absl::inlined_vector)
  target_compile_definitions(${target} PRIVATE EAGERD_LOOPS_ENTRY=EagerdLoops${name} EIGEN_NO_DEBUG)
  target_compile_options(${target} PRIVATE ${ARGN} -O3 -fno-lto -fno-math-errno -fno-trapping-math
                                           -ffp-contract=off -fno-strict-aliasing -fwrapv)
  set(object ${CMAKE_CURRENT_BINARY_DIR}/loops_${name}.o)
  add_custom_command(
    OUTPUT ${object}
    COMMAND ${CMAKE_LINKER} -r --force-group-allocation -o ${object} $<TARGET_OBJECTS:${target}>
    # GCC's "unique" symbols can be made local only by way of weak.
    COMMAND ${CMAKE_NM} --defined-only --extern-only --format=just-symbols ${object} > ${name}.txt
    COMMAND ${CMAKE_OBJCOPY} --weaken-symbols=${name}.txt ${object}
    # AddressSanitizer's flag is one for the whole program.
    COMMAND ${CMAKE_OBJCOPY} --keep-global-symbol=EagerdLoops${name}
            --keep-global-symbol=___asan_globals_registered ${object}
    DEPENDS ${target} $<TARGET_OBJECTS:${target}>
    COMMAND_EXPAND_LISTS VERBATIM)
  target_sources(eagerd_cpu PRIVATE ${object})
endfunction()

eagerd_cpu_loops(Baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  eagerd_cpu_loops(Avx2 -mavx2 -mfma)
  eagerd_cpu_loops(Avx512 -mfma -mavx512f -mavx512dq -mavx512bw -mavx512vl)
endif()
