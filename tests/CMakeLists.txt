find_package(PkgConfig REQUIRED)
pkg_check_modules(criterion REQUIRED IMPORTED_TARGET criterion)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

set(GCOLL_SUITE_FLAGS "" CACHE STRING "More flags for the Criterion suites, but the reductions'")

# gcoll_test(NAME SOURCE...): a Criterion program, test-NAME. Give all its suites the same timeout:
# Criterion 2.4 loses one of two that differ.
function(gcoll_test name)
  gcoll_program(test-${name} ${ARGN})
  target_compile_definitions(test-${name} PRIVATE _GNU_SOURCE)
  target_include_directories(test-${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  if(NOT name STREQUAL reduce)
    target_compile_options(test-${name} PRIVATE ${GCOLL_SUITE_FLAGS})
  endif()
  target_link_libraries(test-${name} PRIVATE PkgConfig::criterion)
  add_test(NAME ${name} COMMAND test-${name} --jobs 1 --verbose) # One at a time fit a small /dev/shm.
  # Criterion passes a test whose leak is found after its last assertion.
  set_tests_properties(${name} PROPERTIES TIMEOUT 600 FAIL_REGULAR_EXPRESSION "Sanitizer: ")
endfunction()

# gcoll_skipped_test(NAME REASON): a test that ctest lists as skipped.
function(gcoll_skipped_test name reason)
  message(STATUS "Skipping the test ${name}: ${reason}")
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -E echo "skipped: ${reason}")
  set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION skipped)
endfunction()

# Link this for support/{cluster,loss,sweep,trial}.h. It spares each test the heavy headers' code.
add_library(test-support STATIC support/cluster.c support/loss.c support/sweep.c support/trial.c)
target_link_libraries(test-support PUBLIC gcoll::prebuilt PkgConfig::criterion m)
target_compile_definitions(test-support PRIVATE _GNU_SOURCE)

add_subdirectory(engine)
add_subdirectory(shm)
add_subdirectory(reduce)
add_subdirectory(lab)
add_subdirectory(gpu)
add_subdirectory(nic)
add_subdirectory(stream)
add_subdirectory(launch)
add_subdirectory(faults)
add_subdirectory(network)
add_subdirectory(multicast)
add_subdirectory(rdma)
add_subdirectory(settings)
add_subdirectory(failure)
add_subdirectory(programs)
add_subdirectory(package)
add_subdirectory(mpi)
add_subdirectory(adapters)
add_subdirectory(manual)
