set(here ${CMAKE_CURRENT_SOURCE_DIR})
set(bin ${PROJECT_BINARY_DIR}/bin)
set(python python3 -B)

# The tutorial's program makes a team, which takes seconds to compile unless that code is shared.
set(page ${PROJECT_SOURCE_DIR}/docs/tutorial.md)
set(follow ${python} ${here}/tutorial.py ${page})
if(NOT GCOLL_SANITIZE)
  add_custom_command(OUTPUT two_way.c squares.c COMMAND ${follow} files .
                     DEPENDS ${page} tutorial.py pages.py VERBATIM)
  gcoll_program(tutorial-squares two_way.c squares.c)
  set(squares $<TARGET_FILE:tutorial-squares>)
endif()
add_test(NAME tutorial COMMAND ${follow} run ${bin} ${squares})
set_tests_properties(tutorial PROPERTIES TIMEOUT 600)

if(GCOLL_SANITIZE)
  gcoll_skipped_test(manual "sanitizers add nothing to the checks of the pages")
  return()
endif()

add_test(NAME manual-api COMMAND ${python} ${PROJECT_SOURCE_DIR}/cmake/api.py --check)
foreach(script layers references splice)
  add_test(NAME manual-${script} COMMAND ${python} ${here}/${script}.py)
endforeach()
if(gcoll_ucx AND GCOLL_RDMACM_INCLUDE AND CMAKE_SIZEOF_VOID_P EQUAL 8)
  add_test(NAME manual-public COMMAND ${python} ${here}/public.py ${CMAKE_C_COMPILER}
                                      -idirafter ${GCOLL_UCX_INCLUDE})
else()
  gcoll_skipped_test(manual-public "it needs UCX, rdma-core and a 64-bit target")
endif()

file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)

# gcoll_manual_program(NAME LIBRARY...): manual-NAME, from NAME.c.in and the pages' code.
function(gcoll_manual_program name)
  add_custom_command(OUTPUT ${name}.c COMMAND ${python} ${here}/splice.py ${here}/${name}.c.in ${name}.c
                     DEPENDS ${pages} ${name}.c.in splice.py pages.py VERBATIM)
  gcoll_program(manual-${name} ${CMAKE_CURRENT_BINARY_DIR}/${name}.c)
  target_include_directories(manual-${name} PRIVATE ${here})
  target_compile_definitions(manual-${name} PRIVATE _GNU_SOURCE)
  # Pieces of different pages use the same names.
  target_compile_options(manual-${name} PRIVATE -O0 -g0 -Wno-shadow)
  target_link_libraries(manual-${name} PRIVATE ${ARGN})
endfunction()

set(run $<TARGET_FILE:gcoll-run> -n 2)
gcoll_manual_program(host)
add_test(NAME manual-host
         COMMAND sh -c [[. "$0" && in_scratch && shift && "$@"]] ${here}/../programs/expect.sh ${bin}
                 ${run} $<TARGET_FILE:manual-host>)

if(gcoll_ucx)
  gcoll_manual_program(ucx ${gcoll_ucx})
  add_test(NAME manual-ucx COMMAND ${CMAKE_COMMAND} -E env UCX_TLS=tcp UCX_NET_DEVICES=lo
                                   ${run} $<TARGET_FILE:manual-ucx>)
else()
  gcoll_skipped_test(manual-ucx "no UCX 1.13 or later")
endif()

find_package(MPI QUIET COMPONENTS C)
if(MPI_C_FOUND)
  gcoll_manual_program(mpi MPI::MPI_C)
  add_test(NAME manual-mpi COMMAND ${MPIEXEC_EXECUTABLE} -n 2 $<TARGET_FILE:manual-mpi>)
  set_property(TEST manual-mpi PROPERTY ENVIRONMENT OMPI_ALLOW_RUN_AS_ROOT=1
               OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
               OMPI_MCA_pml=ob1 OMPI_MCA_btl=^tcp,openib,ofi,uct)
else()
  gcoll_skipped_test(manual-mpi "no MPI")
endif()

if(TARGET gpu-standin)
  set(CMAKE_SKIP_BUILD_RPATH ON)
  gcoll_manual_program(gpu gpu-standin)
  target_include_directories(manual-gpu SYSTEM PRIVATE ${GCOLL_CUDA_INCLUDE})
  gcoll_gpu_run(manual-gpu ${run} $<TARGET_FILE:manual-gpu>)
  # It takes a GPU for each rank.
  set_tests_properties(manual-gpu PROPERTIES ENVIRONMENT TEST_DRIVER=standin)
else()
  gcoll_skipped_test(manual-gpu "no cuda.h; set CUDA_HOME")
endif()

get_directory_property(tests TESTS)
set_tests_properties(${tests} PROPERTIES TIMEOUT 600)
