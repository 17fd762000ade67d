# The one shared library, which holds the registries.

# Headers are included as "skiff/phi/...", in the tree as when installed.
set(SKIFF_INCLUDE_DIR ${PROJECT_BINARY_DIR}/include)
file(MAKE_DIRECTORY ${SKIFF_INCLUDE_DIR}/skiff)
foreach(layer phi framework operators compat)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${layer} ${SKIFF_INCLUDE_DIR}/skiff/${layer} SYMBOLIC)
endforeach()

skiff_glob_sources(sources phi framework operators compat)
add_library(skiff SHARED ${sources})
add_library(Skiff::skiff ALIAS skiff)
target_include_directories(skiff PUBLIC $<BUILD_INTERFACE:${SKIFF_INCLUDE_DIR}>)
target_compile_features(skiff PUBLIC cxx_std_20)
target_compile_options(skiff PRIVATE -fno-semantic-interposition)
target_link_options(skiff PRIVATE LINKER:-Bsymbolic-functions)
target_link_libraries(skiff PRIVATE
  absl::flat_hash_map absl::flat_hash_set absl::strings dlpack::dlpack glog::glog hwy::hwy
  simdjson::simdjson skiff_proto ${PTHREADPOOL_LIBRARY} ${CMAKE_DL_LIBS})

# Apart from the library, since a program that also uses the real Paddle must find its header.
add_library(skiff_extension INTERFACE)
add_library(Skiff::extension ALIAS skiff_extension)
set_target_properties(skiff_extension PROPERTIES EXPORT_NAME extension)
target_link_libraries(skiff_extension INTERFACE skiff)
target_include_directories(skiff_extension INTERFACE
  $<BUILD_INTERFACE:${SKIFF_INCLUDE_DIR}/skiff/compat> $<INSTALL_INTERFACE:include/skiff/compat>)

# Vector routines are built for AVX-512, AVX2, SSE4, NEON and plain scalars. SVE and RVV cannot hold
# vectors in arrays, and the other x86 targets would add build time for no gain.
target_compile_definitions(skiff PRIVATE
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")

# Where the baseline has a fused multiply-add, the compiler would use it for `a * b + c`. Indices and
# thresholds that are worked out in floats must round as they do in Paddle on x86.
if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_compile_options(skiff PRIVATE -ffp-contract=off)
endif()

skiff_glob_sources(hot_sources phi/backends phi/core framework/executor)
skiff_glob_sources(kernel_sources phi/kernels)
set_source_files_properties(${hot_sources} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)
set_source_files_properties(${kernel_sources} PROPERTIES COMPILE_OPTIONS
  "$<$<CONFIG:Release>:-O2>;-ftree-vectorize;-fno-math-errno;-fno-trapping-math;-fwrapv")
