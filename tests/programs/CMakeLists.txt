add_test(NAME programs COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check.sh ${PROJECT_BINARY_DIR}/bin)
set_tests_properties(programs PROPERTIES TIMEOUT 600)
