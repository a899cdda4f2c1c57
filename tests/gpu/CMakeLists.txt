include(${PROJECT_SOURCE_DIR}/cmake/ptx.cmake)

set(cuda_roots HINTS ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda /opt/cuda)
find_path(GCOLL_CUDA_INCLUDE cuda.h ${cuda_roots} PATH_SUFFIXES include)
find_program(GCOLL_PTXAS ptxas ${cuda_roots} PATH_SUFFIXES bin)

gcoll_program(gpu-print-ptx print_ptx.c)
if(GCOLL_SANITIZE) # They cannot see into ptxas.
  add_test(NAME ptx-prints COMMAND sh -c [["$0" && "$0" fused]] $<TARGET_FILE:gpu-print-ptx>)
elseif(GCOLL_PTXAS)
  add_test(NAME ptx-assembles COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/assemble.sh
                                      $<TARGET_FILE:gpu-print-ptx> ${GCOLL_PTXAS})
else()
  gcoll_skipped_test(ptx-assembles "no ptxas; set CUDA_HOME")
endif()

if(NOT GCOLL_CUDA_INCLUDE)
  gcoll_skipped_test(gpu "no cuda.h; set CUDA_HOME")
  add_custom_target(gpu-bundle COMMAND ${CMAKE_COMMAND} -E echo "gpu-bundle needs cuda.h"
                               COMMAND ${CMAKE_COMMAND} -E false)
  return()
endif()
include_directories(SYSTEM ${GCOLL_CUDA_INCLUDE})
include_directories(${PROJECT_SOURCE_DIR}/tests)
add_compile_definitions(_GNU_SOURCE)

foreach(order FIRST LAST)
  string(TOLOWER gpu-prototypes-${order} name)
  gcoll_program(${name} prototypes.c)
  target_compile_definitions(${name} PRIVATE CUDA_H_${order})
  add_test(NAME ${name} COMMAND ${name})
endforeach()

# Programs link to the stand-in, but have no path to it: with-driver.sh picks the libcuda.so.1.
set(CMAKE_SKIP_BUILD_RPATH ON)
file(GLOB standin_sources CONFIGURE_DEPENDS standin/*.c)
add_library(gpu-standin SHARED ${standin_sources})
target_link_libraries(gpu-standin PRIVATE Threads::Threads m)
set_target_properties(gpu-standin PROPERTIES OUTPUT_NAME cuda SOVERSION 1 C_VISIBILITY_PRESET hidden
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/standin)
# gcoll's prototypes have unsigned where cuda.h has enums, which only this check tells apart.
target_compile_options(gpu-standin PRIVATE $<$<C_COMPILER_ID:Clang>:-fno-sanitize=function>)
gcoll_program(gpu-probe probe.c)

# gcoll_gpu_run(NAME COMMAND...): a test on the real driver, or else on the stand-in.
function(gcoll_gpu_run name)
  add_test(NAME ${name} COMMAND sh ${PROJECT_SOURCE_DIR}/tests/gpu/with-driver.sh
                                $<TARGET_FILE:gpu-probe> $<TARGET_FILE_DIR:gpu-standin> ${ARGN})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600 FAIL_REGULAR_EXPRESSION "LeakSanitizer: ")
endfunction()

set(bundled gpu-probe gcoll-run)
foreach(suite strictness device kernels collectives ipc fused streams faults processes)
  gcoll_program(test-gpu-${suite} ${suite}.c)
  target_compile_options(test-gpu-${suite} PRIVATE ${GCOLL_SUITE_FLAGS})
  target_link_libraries(test-gpu-${suite} PRIVATE gpu-standin PkgConfig::criterion)
  list(APPEND bundled test-gpu-${suite})
  if(NOT suite STREQUAL processes)
    gcoll_gpu_run(gpu-${suite} $<TARGET_FILE:test-gpu-${suite}> --jobs 1 --verbose)
  endif()
endforeach()
foreach(suite ipc fused streams faults)
  target_link_libraries(test-gpu-${suite} PRIVATE test-support)
endforeach()
target_sources(test-gpu-fused PRIVATE giving_up.c dying.c)
file(GLOB strictness_sources CONFIGURE_DEPENDS strictness/*.c)
target_sources(test-gpu-strictness PRIVATE ${strictness_sources})
gcoll_gpu_run(gpu-processes $<TARGET_FILE:gcoll-run> -n 3 $<TARGET_FILE:test-gpu-processes>)

include(programs.cmake)
