# The headers, and the files by which find_package and pkg-config find them. Both work from wherever
# the installed tree is moved to.
include(CMakePackageConfigHelpers)
set(gcoll_cmake_dir ${CMAKE_INSTALL_DATADIR}/cmake/gcoll)

install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/gcoll TYPE INCLUDE)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/gcoll)
install(TARGETS gcoll EXPORT gcoll)
install(EXPORT gcoll NAMESPACE gcoll:: FILE gcollConfig.cmake DESTINATION ${gcoll_cmake_dir})
write_basic_package_version_file(gcollConfigVersion.cmake COMPATIBILITY AnyNewerVersion
                                 ARCH_INDEPENDENT)
install(FILES ${PROJECT_BINARY_DIR}/gcollConfigVersion.cmake DESTINATION ${gcoll_cmake_dir})

file(RELATIVE_PATH gcoll_pc_to_include ${CMAKE_INSTALL_FULL_DATADIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(${CMAKE_CURRENT_LIST_DIR}/gcoll.pc.in gcoll.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/gcoll.pc DESTINATION ${CMAKE_INSTALL_DATADIR}/pkgconfig)
