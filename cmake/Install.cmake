# The build tree and an installation have one layout, and each finds its parts by relative paths:
#   bin/skiff   lib/libskiff.so   lib/skiff/DEVICE.so   lib/{cmake,pkgconfig}   include/skiff   share/skiff
include(CMakePackageConfigHelpers)

set_target_properties(skiff_command PROPERTIES EXPORT_NAME command INSTALL_RPATH "$ORIGIN/../lib")
install(TARGETS skiff skiff_c skiff_extension skiff_command EXPORT SkiffTargets
  RUNTIME DESTINATION bin LIBRARY DESTINATION lib INCLUDES DESTINATION include)
install(SCRIPT cmake/InstallHeaders.cmake)

set(package lib/cmake/Skiff)
export(EXPORT SkiffTargets NAMESPACE Skiff:: FILE ${package}/SkiffTargets.cmake)
install(EXPORT SkiffTargets NAMESPACE Skiff:: DESTINATION ${package})
write_basic_package_version_file(${package}/SkiffConfigVersion.cmake COMPATIBILITY SameMinorVersion)
configure_file(cmake/SkiffConfig.cmake ${package}/ COPYONLY)
configure_file(cmake/SkiffOpLibrary.cmake ${package}/ COPYONLY)
install(FILES cmake/SkiffConfig.cmake cmake/SkiffOpLibrary.cmake
  ${PROJECT_BINARY_DIR}/${package}/SkiffConfigVersion.cmake DESTINATION ${package})

foreach(module skiff skiff-c)
  configure_file(cmake/${module}.pc.in lib/pkgconfig/${module}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/lib/pkgconfig/${module}.pc DESTINATION lib/pkgconfig)
endforeach()

# `skiff new-op` copies this example.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/skiff)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/examples/custom_op ${PROJECT_BINARY_DIR}/share/skiff/custom_op
  SYMBOLIC)
install(DIRECTORY examples/custom_op DESTINATION share/skiff
  PATTERN build EXCLUDE PATTERN *.so EXCLUDE)
install(FILES LICENSE DESTINATION share/doc/skiff RENAME copyright)
