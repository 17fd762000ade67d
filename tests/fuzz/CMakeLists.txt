# Each NAME_fuzzer.cc, with the sources in NAME/, is a program fuzz_NAME that tries the files that
# it is given. In the sanitize preset it is also libFuzzer, which ./dev fuzz runs.
if(CMAKE_BUILD_TYPE STREQUAL Sanitize)
  add_library(fuzz_main INTERFACE)
  target_link_options(fuzz_main INTERFACE -fsanitize=fuzzer)
else()
  add_library(fuzz_main OBJECT replay.cc)
endif()

file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_fuzzer.cc)
foreach(entry ${entries})
  string(REGEX REPLACE "_fuzzer.cc$" "" name ${entry})
  skiff_glob_sources(sources ${name})
  add_executable(fuzz_${name} ${entry} ${sources})
  target_include_directories(fuzz_${name} PRIVATE ${PROJECT_SOURCE_DIR} ${SKIFF_INCLUDE_DIR})
  target_compile_options(fuzz_${name} PRIVATE -O0)
  # These need no operators. With only the objects that they call, there is far less coverage for
  # libFuzzer to look through after each input.
  if(NOT name MATCHES "^(npy|parameters)$")
    target_link_libraries(fuzz_${name} PRIVATE skiff)
  endif()
  target_link_libraries(fuzz_${name} PRIVATE fuzz_main skiff_internals)

  # Every input that once made it fail. Given no file, libFuzzer would start to fuzz.
  file(GLOB findings CONFIGURE_DEPENDS findings/${name}/*)
  if(findings)
    add_test(NAME fuzz/${name} COMMAND fuzz_${name} ${findings})
    set_tests_properties(fuzz/${name} PROPERTIES TIMEOUT 300)
  endif()
endforeach()

# The mutator is not under test, and would take most of the time.
set_source_files_properties(pir/json_mutator.cc PROPERTIES
  COMPILE_OPTIONS "$<$<CONFIG:Sanitize>:-O1;-fno-sanitize=all>")
target_link_libraries(fuzz_pir PRIVATE nlohmann_json::nlohmann_json)
target_link_libraries(fuzz_protobuf PRIVATE protobuf::libprotobuf)

# Its own code needs no watching, and its branches would pass for the library's coverage.
target_compile_options(fuzz_program PRIVATE $<$<CONFIG:Sanitize>:-fno-sanitize=all>)
target_link_libraries(fuzz_program PRIVATE absl::strings hwy::hwy)

add_executable(program_seeds EXCLUDE_FROM_ALL
  program_seeds.cc program/conversion.cc program/sample.cc)
target_include_directories(program_seeds PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(program_seeds PRIVATE -O0 $<$<CONFIG:Sanitize>:-fno-sanitize=all>)
target_link_libraries(program_seeds PRIVATE skiff_whole absl::strings)

# Programs that are wrong on purpose, each with the words in which it must be refused.
file(GLOB malformed CONFIGURE_DEPENDS malformed_programs/*)
add_test(NAME fuzz/malformed_programs COMMAND fuzz_program ${malformed})
