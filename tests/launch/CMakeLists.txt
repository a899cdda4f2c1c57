gcoll_test(launch environment.c hub.c store.c)
target_link_libraries(test-launch PRIVATE test-support)

add_test(NAME launchers COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/launchers.sh ${PROJECT_BINARY_DIR}/bin)
set_tests_properties(launchers PROPERTIES TIMEOUT 600)

# launchers.sh builds this with each MPI that it finds. The target tells clang-tidy how.
find_package(MPI QUIET COMPONENTS C)
if(MPI_C_FOUND)
  add_executable(test-mpi EXCLUDE_FROM_ALL mpi.c)
  target_link_libraries(test-mpi PRIVATE gcoll::gcoll MPI::MPI_C)
endif()
