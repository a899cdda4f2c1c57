find_path(GCOLL_LIGHTGBM_INCLUDE LightGBM/c_api.h HINTS ENV LIGHTGBM_HOME PATH_SUFFIXES include)
find_library(GCOLL_LIGHTGBM _lightgbm HINTS ENV LIGHTGBM_HOME PATH_SUFFIXES lib)
if(NOT GCOLL_LIGHTGBM_INCLUDE OR NOT GCOLL_LIGHTGBM)
  message(STATUS "Skipping the example for LightGBM: no LightGBM; set LIGHTGBM_HOME")
  return()
endif()

# The tests link this with another adapter too.
add_library(lightgbm-train OBJECT EXCLUDE_FROM_ALL train.c)
target_include_directories(lightgbm-train SYSTEM PUBLIC ${GCOLL_LIGHTGBM_INCLUDE})
target_link_libraries(lightgbm-train PUBLIC gcoll::prebuilt ${GCOLL_LIGHTGBM})

gcoll_program(example-lightgbm adapter.c)
target_link_libraries(example-lightgbm PRIVATE lightgbm-train)
if(GCOLL_SANITIZE)
  set_target_properties(example-lightgbm PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
