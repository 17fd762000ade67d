# Has `cpack` make an installation under /usr into skiff_VERSION_ARCHITECTURE.deb.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME skiff)
set(CPACK_PACKAGE_CONTACT "The Skiff authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "runtime and operator framework for PaddlePaddle programs")
set(CPACK_PACKAGE_DESCRIPTION "Runs and trains PaddlePaddle models from their files as they are.
It has the skiff command, the library with its C and C++ headers, and
modules for OpenCL and MPI, which need the suggested packages.")
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/DebianStaging.cmake)
set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)
