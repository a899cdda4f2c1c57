# Tests that are cross-compiled for AArch64 and run under qemu. Without the tools they skip.
find_program(GCOLL_AARCH64_CC aarch64-linux-gnu-gcc)
find_program(GCOLL_AARCH64_QEMU NAMES qemu-aarch64 qemu-aarch64-static)
if(GCOLL_AARCH64_CC)
  # The compiler may be installed without its C library, and then gives no full path.
  execute_process(COMMAND ${GCOLL_AARCH64_CC} -print-file-name=libm.a OUTPUT_VARIABLE aarch64_libm)
endif()

# aarch64_object(OBJECT SOURCE FLAG...)
function(aarch64_object object source)
  set(root ${PROJECT_SOURCE_DIR})
  file(GLOB headers *.h ${root}/tests/support/reference.h ${root}/include/gcoll/types.h
       ${root}/include/gcoll/reduce/*.h)
  add_custom_command(
    OUTPUT ${object}
    COMMAND ${GCOLL_AARCH64_CC} -std=c11 -O2 ${gcoll_warnings} $<$<BOOL:${GCOLL_WERROR}>:-Werror>
            -I${root}/include ${ARGN} -c ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${object}
    DEPENDS ${source} ${headers}
    COMMAND_EXPAND_LISTS VERBATIM)
endfunction()

# aarch64_test(NAME OBJECT...): the test NAME, built by the target test-NAME.
function(aarch64_test name)
  if(GCOLL_AARCH64_QEMU AND IS_ABSOLUTE "${aarch64_libm}")
    add_custom_command(
      OUTPUT ${name}
      COMMAND ${GCOLL_AARCH64_CC} -static ${ARGN} -lm -o ${name}
      DEPENDS ${ARGN}
      VERBATIM)
    add_custom_target(test-${name} ALL DEPENDS ${name})
    add_test(NAME ${name} COMMAND ${GCOLL_AARCH64_QEMU} ${CMAKE_CURRENT_BINARY_DIR}/${name})
  else()
    set(packages "gcc-aarch64-linux-gnu, libc6-dev-arm64-cross and qemu-user")
    add_test(NAME ${name} COMMAND sh -c "echo 'skipped: needs ${packages}' && exit 77")
  endif()
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
endfunction()
