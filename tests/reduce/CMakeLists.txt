gcoll_test(reduce host.c custom.c wide.c)
# Vectors wider than the registers pass only between functions that are always inlined.
set_source_files_properties(wide.c PROPERTIES COMPILE_OPTIONS -Wno-psabi)

# reduce_build(NAME FLAG...): the kernels under FLAGs, as the function build_NAME.
function(reduce_build name)
  add_library(reduce-${name} OBJECT build.c)
  target_compile_definitions(reduce-${name} PRIVATE BUILD=build_${name})
  target_compile_options(reduce-${name} PRIVATE -g0 ${ARGN})
  target_link_libraries(reduce-${name} PRIVATE gcoll::gcoll)
  target_link_libraries(test-reduce PRIVATE reduce-${name})
endfunction()

include(CheckCCompilerFlag)
check_c_compiler_flag(-march=native gcoll_has_native)
set(native $<$<BOOL:${gcoll_has_native}>:-march=native>)
set(fast_math -O3 -ffast-math -ffp-contract=fast)

reduce_build(plain)
reduce_build(fast_math ${fast_math} ${native} -fno-sanitize=all)
reduce_build(finite_math -Os -ffinite-math-only -ffp-contract=fast ${native} -fno-sanitize=all)
reduce_build(unoptimized -O0 -fno-sanitize=all)

if(NOT GCOLL_SANITIZE)
  include(${PROJECT_SOURCE_DIR}/cmake/aarch64.cmake)
  aarch64_object(plain.o build.c -DBUILD=build_plain)
  aarch64_object(fast_math.o build.c -DBUILD=build_fast_math ${fast_math})
  aarch64_object(neon.o neon.c)
  aarch64_test(reduce-neon neon.o plain.o fast_math.o)
endif()
