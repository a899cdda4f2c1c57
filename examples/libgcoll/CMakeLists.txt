add_library(libgcoll SHARED libgcoll.c)
target_link_libraries(libgcoll PRIVATE gcoll::gcoll m)
set_target_properties(libgcoll PROPERTIES OUTPUT_NAME gcoll VERSION ${PROJECT_VERSION}
                                          SOVERSION ${PROJECT_VERSION_MAJOR})
# Its functions call each other directly, and inline, as they do in a program.
target_compile_options(libgcoll PRIVATE -fno-semantic-interposition)
target_link_options(libgcoll PRIVATE LINKER:-Bsymbolic)

if(GCOLL_SANITIZE) # An interpreter cannot load a sanitized library as it is.
  set_target_properties(libgcoll PROPERTIES EXCLUDE_FROM_ALL ON)
else()
  install(TARGETS libgcoll)
endif()
