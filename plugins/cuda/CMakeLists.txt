# The device "gpu". docs/cuda.md is the guide.
option(SKIFF_CUDA "Build the CUDA backend if nvcc, cuBLASLt and cuDNN are found" ON)
set(SKIFF_CUDA_CODE "compute_75,sm_80,sm_90" CACHE STRING
  "nvcc's --gpu-code. compute_75 is PTX, which the driver compiles for any other GPU.")

if(SKIFF_CUDA)
  find_package(CUDAToolkit 12 QUIET)
  find_path(CUDNN_INCLUDE_DIR cudnn_graph.h HINTS ${CUDAToolkit_INCLUDE_DIRS})  # New in cuDNN 9.
  find_library(CUDNN_LIBRARY cudnn HINTS ${CUDAToolkit_LIBRARY_DIR})
endif()
if(NOT (SKIFF_CUDA AND CUDAToolkit_NVCC_EXECUTABLE AND TARGET CUDA::cublasLt AND CUDNN_INCLUDE_DIR
        AND CUDNN_LIBRARY))
  skiff_leave_out(SKIFF_CUDA "nvcc 12 or later, cuBLASLt and cuDNN 9")
  return()
endif()

# The host's side, which the C++ compiler builds. The portable part is checked with the OpenCL
# module, and would be checked twice if it were in compile_commands.json again.
skiff_glob_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
add_library(skiff_gpu_own OBJECT ${sources})
add_library(skiff_gpu_portable OBJECT)
skiff_add_portable_kernels(gpu_portable WITHOUT conv)
set_target_properties(skiff_gpu_portable PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_compile_definitions(skiff_gpu_own PRIVATE
  $<TARGET_PROPERTY:skiff_gpu_portable,COMPILE_DEFINITIONS>)
target_include_directories(skiff_gpu_own SYSTEM PRIVATE
  ${CUDAToolkit_INCLUDE_DIRS} ${CUDNN_INCLUDE_DIR})
foreach(target skiff_gpu_own skiff_gpu_portable)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${target} PRIVATE Skiff::skiff)
endforeach()
set(host_objects $<TARGET_OBJECTS:skiff_gpu_own> $<TARGET_OBJECTS:skiff_gpu_portable>)

# The device's side. All machine code is made from one PTX, so the C++ is compiled once.
add_custom_command(OUTPUT entries.cu
  COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} "-DOBJECTS=${host_objects}" "-DITEMS=${PORTABLE_ITEMS}"
    -DOUTPUT=entries.cu -P ${CMAKE_CURRENT_SOURCE_DIR}/list_entries.cmake
  DEPENDS list_entries.cmake skiff_gpu_own skiff_gpu_portable ${host_objects} VERBATIM)
add_custom_command(OUTPUT entries.o
  COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} --compile entries.cu --output-file entries.o --std=c++20
    --gpu-architecture=compute_75 --gpu-code=${SKIFF_CUDA_CODE} -I${PROJECT_SOURCE_DIR}
    --compiler-bindir=${CMAKE_CXX_COMPILER} --compiler-options=-fPIC
    --Werror=$<IF:$<BOOL:${SKIFF_WERROR}>,all-warnings,cross-execution-space-call>
  DEPENDS entries.cu entry.cuh ${PORTABLE_ITEMS} VERBATIM)

# The runtime finds the driver when it is first called, so the module loads without one.
skiff_add_module(gpu ${host_objects} entries.o)
set_target_properties(skiff_gpu PROPERTIES LINKER_LANGUAGE CXX)
target_link_libraries(skiff_gpu PRIVATE CUDA::cudart_static CUDA::cublasLt ${CUDNN_LIBRARY})
