cmake_minimum_required(VERSION 3.18)

file(STRINGS include/gcoll/types.h gcoll_version REGEX "define GCOLL_VERSION_")
list(TRANSFORM gcoll_version REPLACE ".* " "")
list(JOIN gcoll_version . gcoll_version)
project(gcoll VERSION ${gcoll_version} DESCRIPTION "GPU-aware collective algorithms" LANGUAGES C)
include(GNUInstallDirs)

add_library(gcoll INTERFACE)
add_library(gcoll::gcoll ALIAS gcoll)
target_include_directories(gcoll INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
# dlopen and shm_open are outside libc before glibc 2.34.
target_link_libraries(gcoll INTERFACE $<$<PLATFORM_ID:Linux>:dl> $<$<PLATFORM_ID:Linux>:rt>)

string(COMPARE EQUAL "${CMAKE_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}" gcoll_on_top)
option(GCOLL_PROGRAMS "Build the programs and examples" ${gcoll_on_top})
option(GCOLL_TESTS "Build the tests, which need Criterion" OFF)
option(GCOLL_WERROR "Make warnings errors" OFF)
set(GCOLL_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize=")

include(cmake/Install.cmake)
if(gcoll_on_top)
  include(cmake/Package.cmake)
endif()
if(GCOLL_PROGRAMS OR GCOLL_TESTS)
  include(cmake/Programs.cmake)
  add_subdirectory(bench)
  add_subdirectory(examples)
endif()
if(GCOLL_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
