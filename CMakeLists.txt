cmake_minimum_required(VERSION 3.22)
file(STRINGS phi/common/version.h version REGEX "define SKIFF_VERSION")
string(REGEX MATCH "[0-9.]+" version "${version}")
project(Skiff VERSION ${version} LANGUAGES CXX)

option(SKIFF_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(SKIFF_WERROR "Make compiler warnings errors" OFF)

include(cmake/Compiler.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Library.cmake)

add_subdirectory(proto)
add_subdirectory(tools)
add_subdirectory(examples)
if(SKIFF_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
