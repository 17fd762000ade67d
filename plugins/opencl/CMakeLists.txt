# The device "opencl". docs/device-plugins.md describes it.
option(SKIFF_OPENCL "Build the OpenCL module if OpenCL and CLBlast are found" ON)
if(SKIFF_OPENCL)
  find_package(OpenCL QUIET)
  find_package(CLBlast QUIET)
  find_path(OPENCL_HPP_DIR CL/opencl.hpp)
endif()
if(NOT (SKIFF_OPENCL AND OpenCL_FOUND AND CLBlast_FOUND AND OPENCL_HPP_DIR))
  skiff_leave_out(SKIFF_OPENCL "ocl-icd-opencl-dev, opencl-clhpp-headers and libclblast-dev")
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
