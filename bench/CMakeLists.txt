add_compile_definitions(_GNU_SOURCE)

foreach(name run info bench lab)
  gcoll_program(gcoll-${name} ${name}.c)
  install(TARGETS gcoll-${name})
endforeach()

gcoll_program(host-reduce host_reduce.c)
gcoll_program(gpu-reduce gpu_reduce.c)

find_package(MPI QUIET COMPONENTS C)
if(MPI_C_FOUND)
  gcoll_program(versus-mpi versus_mpi.c)
  target_link_libraries(versus-mpi PRIVATE MPI::MPI_C)
endif()
