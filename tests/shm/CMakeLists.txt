gcoll_test(shm contract.c kernel.c processes.c)
target_link_libraries(test-shm PRIVATE test-support)
