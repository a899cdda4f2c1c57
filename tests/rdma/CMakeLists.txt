if(NOT TARGET nic-verbs)
  gcoll_skipped_test(rdma "no infiniband/mlx5dv.h; install libibverbs-dev")
  return()
endif()
set(model LD_LIBRARY_PATH=$<TARGET_FILE_DIR:nic-verbs>)

add_library(test-model STATIC model.c)
target_link_libraries(test-model PUBLIC test-support nic-verbs)
add_dependencies(test-model nic-mlx5)

gcoll_test(verbs protocol.c faults.c world.c)
target_link_libraries(test-verbs PRIVATE test-model)
set_tests_properties(verbs PROPERTIES ENVIRONMENT ${model})

gcoll_program(test-verbs-stress stress.c)
target_link_libraries(test-verbs-stress PRIVATE nic-verbs)
add_test(NAME verbs-stress COMMAND test-verbs-stress)
set_tests_properties(verbs-stress PROPERTIES ENVIRONMENT ${model} TIMEOUT 600)

if(NOT (CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64) OR GCOLL_SANITIZE)
  gcoll_skipped_test(mlx5-count "its bar is for gcc on x86-64, with no sanitizer")
else()
  gcoll_program(test-mlx5-count count.c)
  target_link_libraries(test-mlx5-count PRIVATE nic-verbs)
  target_compile_options(test-mlx5-count PRIVATE -O2)
  add_test(NAME mlx5-count
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/count.sh $<TARGET_FILE:test-mlx5-count>)
  set_tests_properties(mlx5-count PROPERTIES ENVIRONMENT ${model} TIMEOUT 600 SKIP_RETURN_CODE 77)
endif()

if(TARGET gpu-standin)
  gcoll_test(gpu-verbs device.c)
  target_link_libraries(test-gpu-verbs PRIVATE test-model gpu-standin)
  target_include_directories(test-gpu-verbs SYSTEM PRIVATE ${GCOLL_CUDA_INCLUDE})
  set_tests_properties(gpu-verbs PROPERTIES ENVIRONMENT ${model}:$<TARGET_FILE_DIR:gpu-standin>)
else()
  gcoll_skipped_test(gpu-verbs "no cuda.h; set CUDA_HOME")
endif()

if(NOT TARGET example-verbs-multicast)
  gcoll_skipped_test(soft-roce "no rdma/rdma_cma.h; install librdmacm-dev")
elseif(GCOLL_SANITIZE)
  gcoll_skipped_test(soft-roce "sanitizers are too slow under emulation")
else()
  gcoll_program(test-roce roce.c)
  target_link_libraries(test-roce PRIVATE test-support)
  target_compile_definitions(test-roce PRIVATE _GNU_SOURCE)
  target_include_directories(test-roce PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  add_test(NAME soft-roce
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/rdma-vm --devices 6 --timeout 550 --
                   ${CMAKE_CURRENT_SOURCE_DIR}/roce.sh ${PROJECT_BINARY_DIR}/bin
                   $<TARGET_FILE:test-roce> ${gcoll_ucx})
  set_tests_properties(soft-roce PROPERTIES TIMEOUT 600 SKIP_RETURN_CODE 77 PROCESSORS 2)
endif()
