# The device "opencl". docs/device-plugins.md describes it.
find_package(OpenCL QUIET)
find_package(CLBlast QUIET)
find_path(OPENCL_HPP_DIR CL/opencl.hpp)
if(NOT (OpenCL_FOUND AND CLBlast_FOUND AND OPENCL_HPP_DIR))
  message(STATUS "The OpenCL module is not built: it needs OpenCL, its C++ header and CLBlast")
  return()
endif()

skiff_glob_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
skiff_add_module(opencl ${sources} item_sources.cc)
skiff_add_portable_kernels(opencl)
target_include_directories(skiff_opencl SYSTEM PRIVATE ${OPENCL_HPP_DIR})
target_link_libraries(skiff_opencl PRIVATE OpenCL::OpenCL clblast)

add_custom_command(OUTPUT item_sources.cc
  COMMAND ${CMAKE_COMMAND} -DCOMPILER=${CMAKE_CXX_COMPILER} -DROOT=${PROJECT_SOURCE_DIR}
    "-DITEMS=${PORTABLE_ITEMS}" -DOUTPUT=item_sources.cc -P ${CMAKE_CURRENT_SOURCE_DIR}/embed_items.cmake
  DEPENDS embed_items.cmake ${PORTABLE_ITEMS} VERBATIM)
