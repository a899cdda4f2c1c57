gcoll_test(engine errors.c memory.c nodes.c property.c requests.c results.c)
target_link_libraries(test-engine PRIVATE test-support)
