gcoll_test(failure absence.c checking.c manners.c shrinking.c)
target_link_libraries(test-failure PRIVATE test-support)

# Seeded programs. These are their short runs, and stress.sh has the long ones.
foreach(name chaos kills endurance)
  gcoll_program(test-${name} ${name}.c)
  target_link_libraries(test-${name} PRIVATE test-support)
  target_compile_definitions(test-${name} PRIVATE _GNU_SOURCE)
  target_include_directories(test-${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
endforeach()
add_test(NAME chaos COMMAND test-chaos -n 400)
add_test(NAME kills COMMAND test-kills -n 12)
add_test(NAME endurance
         COMMAND gcoll-run -n 2 $<TARGET_FILE:test-endurance> --calls 50000 --teams 150)
# A broadcast that waits for one neighbour's last note, after another has left.
add_test(NAME chaos-4989 COMMAND test-chaos --seed 4989)
# One whose rank waits for a dead parent's repair, and whose children wait for that.
add_test(NAME chaos-17435 COMMAND test-chaos --seed 17435)
set(tests chaos chaos-4989 chaos-17435 kills endurance)
if(gcoll_ucx)
  add_test(NAME kills-on-ucp COMMAND test-kills -n 6)
  set_tests_properties(kills-on-ucp PROPERTIES
                       ENVIRONMENT "GCOLL_TRANSPORTS=ucp;UCX_TLS=tcp;UCX_NET_DEVICES=lo")
  list(APPEND tests kills-on-ucp)
endif()
if(TARGET gpu-standin)
  gcoll_gpu_run(kills-on-gpu $<TARGET_FILE:test-kills> -n 6 --device)
endif()
set_tests_properties(${tests} PROPERTIES TIMEOUT 600 FAIL_REGULAR_EXPRESSION "Sanitizer: ")
