gcoll_test(engine property.c)
target_link_libraries(test-engine PRIVATE test-support)
