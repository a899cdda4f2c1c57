add_compile_definitions(_GNU_SOURCE)

add_library(bench-teams STATIC teams.c)
target_link_libraries(bench-teams PUBLIC gcoll::prebuilt)

add_library(bench-choice STATIC choice.c load.c output.c watch.c)
target_link_libraries(bench-choice PUBLIC gcoll::prebuilt)
file(RELATIVE_PATH bin_to_include ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
target_compile_definitions(bench-choice PRIVATE LOAD_INSTALLED_INCLUDE="${bin_to_include}"
                                                LOAD_SOURCE_INCLUDE="${PROJECT_SOURCE_DIR}/include")

foreach(name run info bench)
  gcoll_program(gcoll-${name} ${name}.c)
endforeach()
file(GLOB lab CONFIGURE_DEPENDS lab/*.c)
gcoll_program(gcoll-lab ${lab})
foreach(program gcoll-info gcoll-bench gcoll-lab)
  target_link_libraries(${program} PRIVATE bench-choice)
endforeach()
install(TARGETS gcoll-run gcoll-info gcoll-bench gcoll-lab)

gcoll_program(footprint footprint.c)
gcoll_program(host-reduce host_reduce.c)
gcoll_program(profile-cost profile_cost.c)
gcoll_program(multicast multicast.c)
foreach(name fused reduce staged)
  gcoll_program(gpu-${name} gpu_${name}.c)
endforeach()

foreach(program gcoll-info gcoll-bench footprint host-reduce profile-cost multicast
                gpu-fused gpu-reduce gpu-staged)
  target_link_libraries(${program} PRIVATE bench-teams)
endforeach()

find_package(MPI QUIET COMPONENTS C)
if(MPI_C_FOUND)
  gcoll_program(compare-node compare/node.c compare/bare.c)
  target_link_libraries(compare-node PRIVATE MPI::MPI_C)
  if(gcoll_ucx)
    gcoll_program(compare-ucx compare/ucx.c)
    target_link_libraries(compare-ucx PRIVATE MPI::MPI_C ${gcoll_ucx})
  endif()
endif()
