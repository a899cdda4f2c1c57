gcoll_test(stream adapter.c broken.c conform.c peers.c pipes.c)
target_link_libraries(test-stream PRIVATE test-support)

add_test(NAME example-tcp COMMAND example-tcp)
set_tests_properties(example-tcp PROPERTIES TIMEOUT 120 PASS_REGULAR_EXPRESSION "^4 of 4 ranks")
