# Runs in cpack, once the files of the Debian package are in place.
set(prefix ${CPACK_TEMPORARY_DIRECTORY}/usr)

# Whatever the umask is.
execute_process(COMMAND chmod --recursive u=rwX,go=rX ${prefix} COMMAND_ERROR_IS_FATAL ANY)

# CPack's own search for dependencies would make everyone install what only a module needs.
file(GLOB modules ${prefix}/lib/skiff/*.so)
file(WRITE ${CPACK_TOPLEVEL_DIRECTORY}/debian/control "")
execute_process(
  COMMAND dpkg-shlibdeps -O -l${prefix}/lib
    -dDepends ${prefix}/bin/skiff ${prefix}/lib/libskiff.so -dSuggests ${modules}
  WORKING_DIRECTORY ${CPACK_TOPLEVEL_DIRECTORY}
  OUTPUT_VARIABLE relations ERROR_VARIABLE complaints RESULT_VARIABLE failed)
if(failed)
  message(FATAL_ERROR "dpkg-shlibdeps failed: ${failed}\n${complaints}")
endif()
string(REGEX MATCH "Depends=([^\n]+)" _ "${relations}")
set(CPACK_DEBIAN_PACKAGE_DEPENDS "${CMAKE_MATCH_1}")
# Programs: for `skiff build-op`, for `skiff inspect --graph`, and to start ranks.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "g++, graphviz, openmpi-bin")
if(relations MATCHES "Suggests=([^\n]+)")
  string(APPEND CPACK_DEBIAN_PACKAGE_SUGGESTS ", ${CMAKE_MATCH_1}")
endif()
