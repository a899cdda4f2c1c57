set(bin ${PROJECT_BINARY_DIR}/bin)
add_test(NAME programs COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check.sh ${bin})
add_test(NAME load COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/load.sh ${bin})
set_tests_properties(programs load PROPERTIES TIMEOUT 600)
