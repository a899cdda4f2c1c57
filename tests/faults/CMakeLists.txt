gcoll_test(faults calls.c job.c rank.c signals.c sweeps.c)
target_link_libraries(test-faults PRIVATE test-support)

# The linker sends each call that calls.h lists to calls.c.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS calls.h)
file(STRINGS calls.h rows REGEX "^ +X\\(")
string(REGEX MATCHALL "X\\([a-z0-9_]+" wraps "${rows}")
list(TRANSFORM wraps REPLACE "X\\(" "LINKER:--wrap=")
target_link_options(test-faults PRIVATE ${wraps})

# A sanitizer's own calls go there too, some before it has started. It also makes a fork slow.
set_source_files_properties(calls.c PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)
if(GCOLL_SANITIZE)
  target_compile_definitions(test-faults PRIVATE STRIDE=19)
else()
  target_compile_definitions(test-faults PRIVATE STRIDE=5)
endif()
