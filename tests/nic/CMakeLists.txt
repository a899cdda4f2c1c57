# The model NIC. A test links nic-verbs for nic.h, and has nic-lib in its LD_LIBRARY_PATH.
find_path(GCOLL_MLX5_INCLUDE infiniband/mlx5dv.h)
if(NOT GCOLL_MLX5_INCLUDE)
  gcoll_skipped_test(nic-strictness "no infiniband/mlx5dv.h; install libibverbs-dev")
  return()
endif()

# nic_library(NAME OUTPUT_NAME SOURCE...): nic-NAME, with the symbol versions in NAME.map.
function(nic_library name output)
  set(map ${CMAKE_CURRENT_SOURCE_DIR}/${name}.map)
  add_library(nic-${name} SHARED ${ARGN})
  target_compile_definitions(nic-${name} PRIVATE _GNU_SOURCE)
  target_include_directories(nic-${name} PUBLIC ${PROJECT_SOURCE_DIR}/tests)
  target_include_directories(nic-${name} SYSTEM PUBLIC ${GCOLL_MLX5_INCLUDE})
  # Its thread may outlive the last dlclose.
  target_link_options(nic-${name} PRIVATE LINKER:--version-script=${map} LINKER:-z,nodelete)
  set_target_properties(nic-${name} PROPERTIES OUTPUT_NAME ${output} SOVERSION 1 LINK_DEPENDS ${map}
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/nic-lib)
endfunction()

file(GLOB model_sources CONFIGURE_DEPENDS model/*.c)
nic_library(verbs ibverbs ${model_sources})
target_link_libraries(nic-verbs PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
nic_library(mlx5 mlx5 mlx5.c)
target_link_libraries(nic-mlx5 PRIVATE nic-verbs)

gcoll_test(nic-strictness strictness.c direct.c)
target_link_libraries(test-nic-strictness PRIVATE nic-verbs nic-mlx5)
set(nic_path $<TARGET_FILE_DIR:nic-verbs>)
if(TARGET gpu-standin)
  target_sources(test-nic-strictness PRIVATE device_memory.c)
  target_include_directories(test-nic-strictness SYSTEM PRIVATE ${GCOLL_CUDA_INCLUDE})
  target_link_libraries(test-nic-strictness PRIVATE gpu-standin)
  string(APPEND nic_path :$<TARGET_FILE_DIR:gpu-standin>)
else()
  gcoll_skipped_test(nic-device-memory "no cuda.h; set CUDA_HOME")
endif()
set_tests_properties(nic-strictness PROPERTIES ENVIRONMENT LD_LIBRARY_PATH=${nic_path})
