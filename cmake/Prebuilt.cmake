# gcoll::prebuilt is gcoll::gcoll, but spares a build with tests from compiling the same code in
# every file, at seconds each. It has headers of the same names, which include the real ones and
# then send calls of some public functions to one library. clang-tidy still follows the real calls.
add_library(gcoll-prebuilt INTERFACE)
add_library(gcoll::prebuilt ALIAS gcoll-prebuilt)
target_link_libraries(gcoll-prebuilt INTERFACE gcoll::gcoll)

# gcoll_prebuild(HEADER...): does so for the GCOLL_API functions of these headers.
function(gcoll_prebuild)
  set(real ${PROJECT_SOURCE_DIR}/include/gcoll)
  set(made ${PROJECT_BINARY_DIR}/prebuilt)
  foreach(header ${ARGN})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${real}/${header})
    file(READ ${real}/${header} text)
    string(REGEX MATCH "GCOLL_[A-Z0-9_]+_H" guard "${text}")
    string(REGEX MATCHALL "\nGCOLL_API[^(]+" names "${text}")
    list(TRANSFORM names REPLACE ".*[ *\n]" "")
    string(APPEND source "#include <gcoll/${header}>\n")
    string(APPEND macros "#ifdef ${guard}\n")
    foreach(name ${names})
      set(pointer "__typeof__(${name}) *const prebuilt_${name}")
      string(APPEND source "${pointer} = ${name};\n")
      string(APPEND macros "extern ${pointer};\n#define ${name}(...) prebuilt_${name}(__VA_ARGS__)\n")
    endforeach()
    string(APPEND macros "#endif\n")
  endforeach()
  file(CONFIGURE OUTPUT ${made}/prebuilt.c CONTENT "${source}")
  file(CONFIGURE OUTPUT ${made}/macros.h CONTENT "#ifndef __clang_analyzer__\n${macros}#endif\n")
  file(GLOB_RECURSE headers RELATIVE ${real} ${real}/*.h)
  foreach(header ${headers})
    file(CONFIGURE OUTPUT ${made}/gcoll/${header}
         CONTENT "#include \"${real}/${header}\"\n#include \"${made}/macros.h\"\n")
  endforeach()

  add_library(prebuilt STATIC ${made}/prebuilt.c)
  target_compile_definitions(prebuilt PRIVATE _GNU_SOURCE)
  target_link_libraries(prebuilt PRIVATE gcoll::gcoll)
  target_include_directories(gcoll-prebuilt INTERFACE ${made})
  target_link_libraries(gcoll-prebuilt INTERFACE prebuilt)
endfunction()

# Without AddressSanitizer only the making of teams is shared. The calls stay inline, since the
# benchmarks time them, and since gcc finds some of its warnings only by inlining.
if(GCOLL_TESTS AND GCOLL_SANITIZE MATCHES address)
  gcoll_prebuild(world.h join.h gcoll.h core.h calls.h request.h team.h subteam.h shrink.h
                 enqueue.h sharing.h settings.h algo/catalogue.h lab/prove.h lab/draw.h lab/conform.h transport/cuda_ipc.h
                 transport/shm.h transport/sim.h transport/stream.h transport/ucp.h
                 transport/multicast.h)
elseif(GCOLL_TESTS)
  gcoll_prebuild(world.h join.h gcoll.h settings.h algo/catalogue.h)
endif()
