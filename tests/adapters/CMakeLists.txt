set(here ${CMAKE_CURRENT_SOURCE_DIR})
set(run $<TARGET_FILE:gcoll-run>)

if(TARGET lightgbm-train)
  gcoll_program(lightgbm-sockets sockets.c)
  target_include_directories(lightgbm-sockets PRIVATE ${PROJECT_SOURCE_DIR}/examples)
  target_link_libraries(lightgbm-sockets PRIVATE lightgbm-train)
  if(GCOLL_SANITIZE)
    set_target_properties(lightgbm-sockets PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
endif()

if(GCOLL_SANITIZE)
  foreach(name libgcoll python lightgbm)
    gcoll_skipped_test(${name} "it is not built with sanitizers")
  endforeach()
  return()
endif()

get_directory_property(includes INCLUDE_DIRECTORIES) # UCX's.
list(TRANSFORM includes PREPEND -I)
add_test(NAME libgcoll COMMAND ${here}/libgcoll.sh ${PROJECT_SOURCE_DIR}
                               $<TARGET_PROPERTY:libgcoll,BINARY_DIR> ${CMAKE_C_COMPILER} ${includes})

# Debian's python3-numpy is for this one, which need not be first on the PATH.
add_test(NAME python COMMAND ${here}/python.sh ${PROJECT_BINARY_DIR}/bin ${PROJECT_SOURCE_DIR}
                             /usr/bin/python3)
set_tests_properties(python PROPERTIES ENVIRONMENT LD_LIBRARY_PATH=$<TARGET_FILE_DIR:libgcoll>)

if(TARGET lightgbm-train)
  add_test(NAME lightgbm COMMAND python3 ${here}/training.py ${run} $<TARGET_FILE:example-lightgbm>
                                 $<TARGET_FILE:lightgbm-sockets>)
else()
  gcoll_skipped_test(lightgbm "no LightGBM; set LIGHTGBM_HOME")
endif()
set_tests_properties(libgcoll python lightgbm PROPERTIES TIMEOUT 600 SKIP_RETURN_CODE 77)
