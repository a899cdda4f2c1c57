gcoll_test(multicast loss.c)
target_link_libraries(test-multicast PRIVATE test-support)
