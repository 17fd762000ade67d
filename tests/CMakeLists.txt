# Building the command needs nothing that the tests need, so a missing package fails the tests and
# not the configuration.
function(skiff_add_missing_package_test package)
  message(STATUS "Some tests need ${package}; ./dev test installs it")
  add_test(NAME needs_${package} COMMAND sh -c "echo 'Install ${package}, or run ./dev test'; exit 1")
endfunction()

# The first python3 on PATH is often not the one that the system's packages serve.
find_program(SKIFF_PATH_PYTHON python3)
foreach(candidate /usr/bin/python3 ${SKIFF_PATH_PYTHON})
  execute_process(COMMAND ${candidate} -c "import numpy" RESULT_VARIABLE failed ERROR_QUIET)
  if(NOT failed)
    set(python ${candidate})
    break()
  endif()
endforeach()
find_package(GTest QUIET)
if(CMAKE_BUILD_TYPE STREQUAL Sanitize OR CMAKE_CXX_FLAGS MATCHES -fsanitize)
  set(sanitized ON)
endif()

if(GTest_FOUND)
  skiff_glob_sources(support support)
  list(FILTER support EXCLUDE REGEX "/main.cc$")
  add_library(skiff_test_support OBJECT ${support})
  target_include_directories(skiff_test_support PUBLIC ${PROJECT_SOURCE_DIR} ${SKIFF_INCLUDE_DIR})
  target_compile_options(skiff_test_support PUBLIC -O0)
  target_link_libraries(skiff_test_support PUBLIC GTest::gtest hwy::hwy)

  # One binary: linking and starting many would cost more than running them.
  skiff_glob_sources(sources phi framework operators plugins)
  # These call hidden code that has state, such as the list of passes. A copy from skiff_internals
  # would start with that empty.
  set(needs_state framework/io/paddle2_test.cc framework/pipeline_test.cc)
  list(TRANSFORM needs_state PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
  list(REMOVE_ITEM sources ${needs_state})
  add_executable(skiff_tests support/main.cc ${sources})
  target_link_libraries(skiff_tests PRIVATE skiff_test_support skiff skiff_internals dlpack::dlpack)
  add_test(NAME unit COMMAND skiff_tests --gtest_brief=1 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(unit PROPERTIES COST 1000)  # The longest, so it starts first.

  add_executable(skiff_whole_tests ${needs_state})
  target_link_libraries(skiff_whole_tests PRIVATE skiff_test_support skiff_whole GTest::gtest_main)
  add_test(NAME unit/whole COMMAND skiff_whole_tests --gtest_brief=1
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})

  # Apart from the rest, since it adds an operator to the registry.
  add_executable(op_hooks_test examples/op_hooks_test.cc)
  target_compile_options(op_hooks_test PRIVATE -O0)
  target_link_libraries(op_hooks_test PRIVATE scaled_add_op GTest::gtest_main)
  add_test(NAME examples/op_hooks COMMAND op_hooks_test --gtest_brief=1)

  add_executable(extension_test compat/extension_test.cc)
  target_include_directories(extension_test PRIVATE ${SKIFF_INCLUDE_DIR}/skiff/compat)
  target_link_libraries(extension_test PRIVATE skiff_test_support skiff_whole GTest::gtest_main)
  add_test(NAME compat/unit COMMAND extension_test --gtest_brief=1)

  if(NOT CMAKE_CROSSCOMPILING)
    add_subdirectory(devices)
    add_subdirectory(embedding)
    if(TARGET skiff_mpi)
      add_subdirectory(distributed)
    elseif(SKIFF_MPI)
      skiff_add_missing_package_test(libopenmpi-dev)
    endif()
  endif()
else()
  skiff_add_missing_package_test(libgtest-dev)
endif()

# The tests that need the module are skipped without it, which must not pass unseen.
if(SKIFF_OPENCL AND NOT TARGET skiff_opencl AND NOT CMAKE_CROSSCOMPILING)
  skiff_add_missing_package_test(libclblast-dev)
endif()

add_subdirectory(fuzz)
add_subdirectory(soak)

add_executable(gradients training/gradients.cc)
target_link_libraries(gradients PRIVATE skiff)

add_executable(skiff_faulty tools/faults.cc $<TARGET_OBJECTS:skiff_command_objects>)
target_link_libraries(skiff_faulty PRIVATE skiff_whole)

skiff_add_op_library(varied_plugin tools/varied_plugin.cc)
target_compile_options(varied_plugin PRIVATE -O0)
set_target_properties(varied_plugin PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/tests)

add_library(buggy_ops MODULE tools/buggy_ops.cc)
set_target_properties(buggy_ops PROPERTIES PREFIX ""
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/tests)
target_compile_options(buggy_ops PRIVATE -O0)
target_link_libraries(buggy_ops PRIVATE skiff)

if(NOT python)
  skiff_add_missing_package_test(python3-numpy)
  return()
endif()

# Real models and Paddle's recorded answers are too large for the repository.
get_filename_component(default_cases ${PROJECT_SOURCE_DIR}/../shared ABSOLUTE)
set(SKIFF_SHARED_DIR ${default_cases} CACHE PATH "Real models, recorded cases and their checker")
if(NOT EXISTS ${SKIFF_SHARED_DIR})
  message(NOTICE "There is no ${SKIFF_SHARED_DIR}: the tests on real models will be skipped")
endif()

function(skiff_add_python_test name)
  add_test(NAME ${name} COMMAND ${ARGN} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT
    "SKIFF_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY};SKIFF_SHARED=${SKIFF_SHARED_DIR};PYTHONDONTWRITEBYTECODE=1")
endfunction()

set(if_present sh ${CMAKE_CURRENT_SOURCE_DIR}/support/if_present.sh)

# Each of these files tests the programs as their users run them.
file(GLOB scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.py */*_test.py)
foreach(script ${scripts})
  string(REGEX REPLACE "_test.py$" "" name ${script})
  if(name STREQUAL install AND sanitized)
    continue()  # The programs that it builds would lack the sanitizer that the library needs.
  endif()
  set(conditions "")
  set(interpreter ${python})
  if(name MATCHES "^python/")
    if(NOT TARGET skiff_python)
      message(STATUS "Leaving out ${script}: ./dev test builds the Python package")
      continue()
    endif()
    set(interpreter env PYTHONPATH=${PROJECT_BINARY_DIR}/python ${Python_EXECUTABLE})
  endif()
  if(name STREQUAL examples/ocr)
    set(conditions ${if_present} ${SKIFF_SHARED_DIR} ${if_present} ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/ocr)
  endif()
  skiff_add_python_test(${name} ${conditions} ${interpreter} -m unittest tests/${script})
endforeach()

foreach(folder models graphs cases)
  set(check ${if_present} ${SKIFF_SHARED_DIR}
    ${python} ${SKIFF_SHARED_DIR}/tools/check.py "'$<TARGET_FILE:skiff_command>'" ${SKIFF_SHARED_DIR}/${folder})
  skiff_add_python_test(recorded/${folder} ${check})
  skiff_add_python_test(recorded/${folder}_unoptimized ${check} -- --no-optimize)
  # The checker keeps every core busy by itself.
  set_tests_properties(recorded/${folder} recorded/${folder}_unoptimized PROPERTIES RUN_SERIAL ON)
endforeach()
# Under the sanitizers these take longer than all the others together, so CI leaves them out there.
set_tests_properties(tools/check_op recorded/cases recorded/cases_unoptimized
  recorded/models_unoptimized recorded/graphs_unoptimized PROPERTIES LABELS exhaustive)

if(TARGET skiff_mpi)
  set(models ocr_det_ppocrv4 ocr_rec_ppocrv4 shufflenet_v2)
  list(TRANSFORM models PREPEND ${SKIFF_SHARED_DIR}/models/)
  set(jobs "shm -n 2" "tcp -n 3")
  foreach(job IN LISTS jobs)
    string(REPLACE " -n " _ name "recorded/pipeline_${job}")
    skiff_add_python_test(${name} ${if_present} ${SKIFF_SHARED_DIR} ${python} ${SKIFF_SHARED_DIR}/tools/check.py
      "tests/support/mpirun.sh ${job} '$<TARGET_FILE:skiff_command>'" ${models} -- --pipeline)
    set_tests_properties(${name} PROPERTIES RUN_SERIAL ON)
  endforeach()
endif()

# PoCL keeps what it has compiled on disk. The unit tests come first, so that the checker's
# processes do not all compile the same kernels at once.
if(TARGET skiff_opencl AND GTest_FOUND)
  add_test(NAME opencl/unit COMMAND skiff_tests --gtest_brief=1 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(opencl/unit PROPERTIES ENVIRONMENT SKIFF_TEST_DEVICES=opencl COST 1000)

  set(models fit_a_line humanseg_v2_lite mtcnn_pnet ocr_cls_v2 ocr_det_ppocrv3 ocr_det_ppocrv4
    ocr_rec_ppocrv4 shufflenet_v2)
  list(TRANSFORM models PREPEND ${SKIFF_SHARED_DIR}/models/)
  set(check ${if_present} ${SKIFF_SHARED_DIR} ${python} ${SKIFF_SHARED_DIR}/tools/check.py
    "'$<TARGET_FILE:skiff_command>'" ${models} ${SKIFF_SHARED_DIR}/graphs/picodet_layout
    -- --device opencl --no-fallback)
  skiff_add_python_test(opencl/models ${check})
  skiff_add_python_test(opencl/models_unoptimized ${check} --no-optimize)
  set_tests_properties(opencl/models opencl/models_unoptimized PROPERTIES RUN_SERIAL ON DEPENDS opencl/unit)
endif()
