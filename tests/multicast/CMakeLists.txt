gcoll_test(multicast loss.c net.c repair.c setup.c strangers.c udp.c)
target_link_libraries(test-multicast PRIVATE test-support)
