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
set(dependencies
  absl::strings dlpack::dlpack glog::glog hwy::hwy
  simdjson::simdjson skiff_proto ${PTHREADPOOL_LIBRARY} ${CMAKE_DL_LIBS})
target_link_libraries(skiff PRIVATE ${dependencies})

# It exports what the public headers declare, between their visibility pragmas. The script also hides
# what other libraries' headers would export, such as the standard library's templates.
set(exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
set_target_properties(skiff PROPERTIES CXX_VISIBILITY_PRESET hidden LINK_DEPENDS ${exports})
target_link_options(skiff PRIVATE LINKER:-Bsymbolic-functions LINKER:--version-script=${exports})

# Protobuf keeps pointers into the library for good, and so do plug-ins, so dlclose must leave it.
target_link_options(skiff PRIVATE LINKER:-z,nodelete)

# For users of the C API, who need no C++20.
add_library(skiff_c INTERFACE)
add_library(Skiff::c ALIAS skiff_c)
set_target_properties(skiff_c PROPERTIES EXPORT_NAME c)
target_link_libraries(skiff_c INTERFACE $<LINK_ONLY:skiff>)
target_include_directories(skiff_c INTERFACE $<BUILD_INTERFACE:${SKIFF_INCLUDE_DIR}>)

# The same objects as an archive. A test that links it after the library gets a copy of those
# hidden functions that it calls, so they must have no state.
add_library(skiff_internals STATIC EXCLUDE_FROM_ALL $<TARGET_OBJECTS:skiff>)
set_target_properties(skiff_internals PROPERTIES LINKER_LANGUAGE CXX)
add_dependencies(skiff_internals skiff)
target_link_libraries(skiff_internals PRIVATE ${dependencies})

# In place of the library, for a test that needs its hidden state. It can load no plug-in.
add_library(skiff_whole INTERFACE)
target_include_directories(skiff_whole INTERFACE ${SKIFF_INCLUDE_DIR})
target_link_libraries(skiff_whole INTERFACE "$<TARGET_OBJECTS:skiff>" ${dependencies})
add_dependencies(skiff_whole skiff)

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

# skiff_add_options(FOLDERS OPTIONS...)
function(skiff_add_options folders)
  skiff_glob_sources(sources ${folders})
  set_property(SOURCE ${sources} APPEND PROPERTY COMPILE_OPTIONS ${ARGN})
endfunction()

skiff_add_options("phi/backends;phi/core;phi/kernels;framework/executor" $<$<CONFIG:Release>:-O2>)
# What the fuzzers spend their time in. They learn nothing from the comparisons in a kernel's loops.
skiff_add_options("phi/common;phi/core;phi/kernels;framework/graph;framework/program"
  $<$<CONFIG:Sanitize>:-O1>)
skiff_add_options(phi/kernels $<IF:$<CONFIG:Sanitize>,-fno-sanitize-coverage=trace-cmp,-ftree-vectorize>
  -fno-math-errno -fno-trapping-math -fwrapv)
