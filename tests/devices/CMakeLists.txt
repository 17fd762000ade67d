# Tests that need a device. They have a binary of their own, since the main one must see how Skiff
# behaves without a plug-in.

set(plugin_dir ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/tests)
skiff_glob_sources(xpu_sources ${CMAKE_CURRENT_SOURCE_DIR}/xpu)

# The target test_NAME, which is build/lib/tests/NAME.so.
function(skiff_add_test_plugin name)
  add_library(test_${name} SHARED ${ARGN})
  set_target_properties(test_${name} PROPERTIES PREFIX "" OUTPUT_NAME ${name}
    LIBRARY_OUTPUT_DIRECTORY ${plugin_dir})
  target_include_directories(test_${name} PRIVATE ${PROJECT_SOURCE_DIR} ${SKIFF_INCLUDE_DIR})
  target_compile_options(test_${name} PRIVATE -O0)
endfunction()

function(skiff_add_device_tests target library xpu)
  skiff_add_test_plugin(${xpu} ${xpu_sources})
  target_link_libraries(test_${xpu} PRIVATE ${library})
  add_executable(${target} main.cc ${ARGN})
  target_link_libraries(${target} PRIVATE ${library} ${CMAKE_DL_LIBS})
  # From the root, where tests run, so that every checkout compiles the same text.
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${plugin_dir})
  target_compile_definitions(${target} PRIVATE
    SKIFF_TEST_PLUGINS="${folder}" SKIFF_XPU_PLUGIN="${folder}/${xpu}.so")
  add_dependencies(${target} test_${xpu})
endfunction()

file(GLOB tests CONFIGURE_DEPENDS *_test.cc)
set(soak ../soak/soak.cc ../soak/ocr_like_model.cc)
skiff_add_device_tests(skiff_device_tests skiff xpu ${tests} ${soak})
target_link_libraries(skiff_device_tests PRIVATE skiff_test_support)
add_test(NAME devices COMMAND skiff_device_tests --gtest_brief=1
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
if(TARGET skiff_opencl)
  add_dependencies(skiff_device_tests skiff_opencl)
  set_tests_properties(devices PROPERTIES ENVIRONMENT SKIFF_TEST_DEVICES=opencl)
endif()

# What the loader must refuse, or take with care.
foreach(variant driverless future incomplete nothing)
  skiff_add_test_plugin(${variant} plugins/stub_device.c)
endforeach()
foreach(variant clash outdated extension)
  skiff_add_test_plugin(${variant} plugins/new_operator.cc)
  target_link_libraries(test_${variant} PRIVATE skiff)
endforeach()
# clang-tidy checks a file once for each way that it sees it compiled.
set_target_properties(test_clash test_extension PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_sources(test_clash PRIVATE plugins/stub_device.c)
target_link_libraries(test_extension PRIVATE -Wl,--no-as-needed test_driverless)
foreach(variant driverless future incomplete nothing clash outdated extension)
  string(TOUPPER ${variant} macro)
  target_compile_definitions(test_${variant} PRIVATE ${macro})
  add_dependencies(skiff_device_tests test_${variant})
endforeach()

# The tests of threads again, under ThreadSanitizer. Their library is made of the usual one's
# objects, and only the code that knows of threads is compiled a second time.
if(sanitized)
  return()
endif()
set(threaded phi/backends phi/core framework/executor framework/inference)
list(JOIN threaded | pattern)
list(TRANSFORM threaded PREPEND ${PROJECT_SOURCE_DIR}/)
skiff_glob_sources(threaded_sources ${threaded})
add_library(skiff_tsan SHARED ${threaded_sources})
# As libraries they are linked last, so of an inline function it is the instrumented copy that stays.
target_link_libraries(skiff_tsan PRIVATE
  "$<FILTER:$<TARGET_OBJECTS:skiff>,EXCLUDE,skiff.dir/[./]*(${pattern})/>"
  $<TARGET_PROPERTY:skiff,LINK_LIBRARIES>)
add_dependencies(skiff_tsan skiff)
target_include_directories(skiff_tsan PUBLIC ${SKIFF_INCLUDE_DIR})
target_compile_options(skiff_tsan PUBLIC -fsanitize=thread -g1 -O0)
target_link_options(skiff_tsan PUBLIC -fsanitize=thread PRIVATE LINKER:-Bsymbolic-functions)

skiff_add_device_tests(skiff_thread_tests skiff_tsan xpu_tsan actor_test.cc copy_test.cc
  clone_threads_test.cc ${soak})
# Instrumented too. Otherwise their copy of shared_ptr's counting may be the one that stays, and
# ThreadSanitizer, blind to it, reports a race when a tensor is freed.
target_sources(skiff_thread_tests PRIVATE ${support})
target_include_directories(skiff_thread_tests PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(skiff_thread_tests PRIVATE GTest::gtest hwy::hwy)
set_target_properties(skiff_tsan skiff_thread_tests test_xpu_tsan PROPERTIES
  EXPORT_COMPILE_COMMANDS OFF)
# GCC 12's ThreadSanitizer cannot start in the widely randomised addresses of newer kernels. Some
# containers do not let a process turn that off.
add_test(NAME devices/threads WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  COMMAND sh -c [[setarch -R true && exec setarch -R "$@"; exec "$@"]]
          sh $<TARGET_FILE:skiff_thread_tests> --gtest_brief=1)
