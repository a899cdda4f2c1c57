add_test(NAME freestanding
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/freestanding/check.sh ${CMAKE_C_COMPILER}
                 ${gcoll_warnings} $<$<BOOL:${GCOLL_WERROR}>:-Werror> COMMAND_EXPAND_LISTS)
set_tests_properties(freestanding PROPERTIES TIMEOUT 120)

if(NOT GCOLL_SANITIZE)
  add_test(NAME package COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check.sh ${PROJECT_SOURCE_DIR}
                                ${PROJECT_BINARY_DIR})
  set_tests_properties(package PROPERTIES TIMEOUT 600)
endif()
