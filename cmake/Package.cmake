# What cpack makes of the installed files: an archive that works wherever it is unpacked, and with
# -G DEB a package for Debian and Ubuntu.
set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME gcoll-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The gcoll contributors")
set(CPACK_PACKAGE_DESCRIPTION "C headers for collectives on host and CUDA memory, and their programs.")
set(CPACK_STRIP_FILES ON)
set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_IGNORE_FILES /\\.git/ ${PROJECT_SOURCE_DIR}/build/ ${PROJECT_BINARY_DIR}/)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
include(CPack)
