# A script: fills the folder BUNDLE with PROGRAMS, the libraries they need, STANDIN and SCRIPTS.
# The C library and the CUDA driver must be the other machine's own.
cmake_minimum_required(VERSION 3.18)

file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${PROGRAMS} RESOLVED_DEPENDENCIES_VAR libraries
     PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|resolv|anl|util|cuda)\\.so")
file(REMOVE_RECURSE ${BUNDLE})
file(COPY ${PROGRAMS} DESTINATION ${BUNDLE}/bin)
file(GLOB copies ${BUNDLE}/bin/*)
foreach(copy ${copies}) # Most of a program is its debugging information.
  execute_process(COMMAND ${OBJCOPY} --compress-debug-sections ${copy})
endforeach()
file(COPY ${libraries} DESTINATION ${BUNDLE}/lib FOLLOW_SYMLINK_CHAIN)
file(COPY ${STANDIN} DESTINATION ${BUNDLE}/standin)
file(COPY ${SCRIPTS}/run-bundle.sh ${SCRIPTS}/with-driver.sh DESTINATION ${BUNDLE})
file(RENAME ${BUNDLE}/run-bundle.sh ${BUNDLE}/run.sh)

set(total 0)
file(GLOB_RECURSE files ${BUNDLE}/*)
foreach(file ${files})
  if(NOT IS_SYMLINK ${file})
    file(SIZE ${file} bytes)
    math(EXPR total "${total} + ${bytes}")
  endif()
endforeach()
math(EXPR megabytes "${total} / 1000000 + 1")
if(megabytes GREATER 40)
  message(FATAL_ERROR "The bundle takes ${megabytes} MB, over its limit of 40")
endif()
message(STATUS "${BUNDLE}: ${megabytes} MB. Copy it to a machine with a GPU and run run.sh there.")
