# Programs that have Skiff as a guest. Each has a main of its own, since it sets up the process.
if(CMAKE_CXX_FLAGS MATCHES -fsanitize=thread)
  return()  # It lets no child start a thread.
endif()
find_package(gflags REQUIRED)
protobuf_generate_cpp(schema_source schema_header framework.proto)
set_source_files_properties(${schema_source} PROPERTIES COMPILE_OPTIONS -w)

add_library(skiff_host OBJECT host_test.cc fork_test.cc ${schema_source})
target_include_directories(skiff_host SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(skiff_host PRIVATE skiff_test_support)
# The test's own copies of protobuf's inline functions must not serve Skiff's protobuf.
set_target_properties(skiff_host PROPERTIES CXX_VISIBILITY_PRESET hidden)

# skiff_add_host(NAME ARGUMENTS LIBRARIES...)
function(skiff_add_host name arguments)
  add_executable(${name}_host)
  target_link_libraries(${name}_host PRIVATE skiff_host skiff_test_support skiff glog::glog ${ARGN})
  add_test(NAME embedding/${name} COMMAND ${name}_host --gtest_brief=1 --threads=7 ${arguments}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endfunction()

# A sanitizer's malloc has locks of its own, which a child may inherit from a busy thread.
skiff_add_host(shared "$<$<CONFIG:Sanitize>:--gtest_filter=-*ThreadsThatAreBusy*>"
  gflags protobuf::libprotobuf)
if(NOT sanitized)  # --exclude-libs would hide the sanitizers' runtime from the library.
  skiff_add_host(static "--log_late;--gtest_filter=Host.*"
    :libgflags.a :libprotobuf.a z -Wl,--exclude-libs,ALL)
endif()

add_executable(reloading_host reloading_host.c)
target_include_directories(reloading_host PRIVATE ${SKIFF_INCLUDE_DIR})
target_link_libraries(reloading_host PRIVATE ${CMAKE_DL_LIBS})
# So that it is linked with any sanitizer that the library needs.
set_target_properties(reloading_host PROPERTIES LINKER_LANGUAGE CXX)
add_dependencies(reloading_host skiff)
add_test(NAME embedding/reloading
  COMMAND reloading_host $<TARGET_FILE:skiff> ${PROJECT_SOURCE_DIR}/examples/digits)
