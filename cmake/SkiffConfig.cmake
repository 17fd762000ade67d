# What find_package(Skiff) gives:
#   Skiff::skiff          the library and its headers
#   Skiff::extension      the same, and <paddle/extension.h>
#   Skiff::c              the library, for users of its C API
#   Skiff::command        the `skiff` command
#   skiff_add_op_library  a function that builds a plug-in
include("${CMAKE_CURRENT_LIST_DIR}/SkiffTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/SkiffOpLibrary.cmake")
