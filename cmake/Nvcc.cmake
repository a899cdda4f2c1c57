# Programs that nvcc builds. If there can be none, gcoll_no_nvcc says why.
# CMake's own CUDA language would hand nvcc the C compiler's options, and cannot link with the
# toolkit that pip installs.
find_program(GCOLL_NVCC nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda /opt/cuda
             PATH_SUFFIXES bin)
set(GCOLL_NVCC_FLAGS -O2 CACHE STRING "Flags for the examples that nvcc builds, as a list")
if(GCOLL_SANITIZE)
  set(gcoll_no_nvcc "this build has sanitizers")
  return()
elseif(NOT GCOLL_NVCC)
  set(gcoll_no_nvcc "no nvcc; set CUDA_HOME")
  return()
endif()

# nvcc looks in lib64, and pip's toolkit has only lib.
get_filename_component(nvcc_folder ${GCOLL_NVCC} DIRECTORY)
set(nvcc ${GCOLL_NVCC} -std=c++17 ${GCOLL_NVCC_FLAGS} -L${nvcc_folder}/../lib)

# nvcc may lack a C++ compiler that it accepts, which should not stop the rest of the build.
if(NOT GCOLL_NVCC_TRIED STREQUAL GCOLL_NVCC)
  file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/trial.cu "int main() {}\n")
  execute_process(COMMAND ${nvcc} trial.cu -o trial WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
                  RESULT_VARIABLE nvcc_failed OUTPUT_QUIET ERROR_VARIABLE nvcc_complaint)
  if(nvcc_failed)
    string(REGEX REPLACE "[\n;].*" "" nvcc_complaint "${nvcc_complaint}")
    set(gcoll_no_nvcc "${GCOLL_NVCC} does not work: ${nvcc_complaint}")
    return()
  endif()
  set(GCOLL_NVCC_TRIED ${GCOLL_NVCC} CACHE INTERNAL "An nvcc that works")
endif()

# gcoll_cuda_program(NAME SOURCE): bin/NAME. The CUDA and C++ runtimes are linked statically, so that
# the bundle brings no libstdc++ to hide the one that its NCCL needs.
function(gcoll_cuda_program name source)
  set(program ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${name})
  file(GLOB_RECURSE headers CONFIGURE_DEPENDS *.h ${PROJECT_SOURCE_DIR}/include/*.h)
  add_custom_command(
    OUTPUT ${program}
    COMMAND ${CMAKE_COMMAND} -E make_directory ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}
    COMMAND ${nvcc} -Xcompiler=-Wall,-Wextra,-Wshadow,-static-libstdc++,-static-libgcc
            "$<$<BOOL:${GCOLL_WERROR}>:-Werror=all-warnings;-Xcompiler=-Werror>"
            -I${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${program}
    DEPENDS ${source} ${headers}
    COMMAND_EXPAND_LISTS VERBATIM)
  add_custom_target(${name} ALL DEPENDS ${program})
endfunction()
