# How the project's own programs, examples and tests are compiled.
if(gcoll_on_top AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

set(gcoll_warnings -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wsign-conversion -Wcast-qual
                   -Wundef -Wvla -Wformat=2)
add_compile_options(${gcoll_warnings} -Wstrict-prototypes $<$<BOOL:${GCOLL_WERROR}>:-Werror>)
if(GCOLL_SANITIZE)
  add_compile_options(-fsanitize=${GCOLL_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${GCOLL_SANITIZE})
endif()

find_package(Threads REQUIRED)
include(${CMAKE_CURRENT_LIST_DIR}/Ucx.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/Prebuilt.cmake)

# gcoll_program(NAME SOURCE...)
function(gcoll_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE gcoll::prebuilt Threads::Threads m)
endfunction()
