add_compile_definitions(_GNU_SOURCE)

add_library(bench-teams STATIC teams.c)
target_link_libraries(bench-teams PUBLIC gcoll::gcoll)

foreach(name run info bench lab)
  gcoll_program(gcoll-${name} ${name}.c)
  install(TARGETS gcoll-${name})
endforeach()

gcoll_program(footprint footprint.c)
gcoll_program(host-reduce host_reduce.c)
foreach(name fused reduce staged)
  gcoll_program(gpu-${name} gpu_${name}.c)
endforeach()

foreach(program gcoll-info gcoll-bench footprint host-reduce gpu-fused gpu-reduce gpu-staged)
  target_link_libraries(${program} PRIVATE bench-teams)
endforeach()

find_package(MPI QUIET COMPONENTS C)
if(MPI_C_FOUND)
  gcoll_program(versus-mpi versus_mpi.c)
  target_link_libraries(versus-mpi PRIVATE MPI::MPI_C)
  if(gcoll_ucx)
    gcoll_program(versus-ucx versus_ucx.c)
    target_link_libraries(versus-ucx PRIVATE MPI::MPI_C ${gcoll_ucx})
  endif()
endif()
