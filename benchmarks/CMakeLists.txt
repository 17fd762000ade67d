# The microbenchmarks, which only `./dev bench` builds.
find_package(benchmark QUIET)
if(NOT benchmark_FOUND)
  message(STATUS "Leaving out the benchmarks, which need Google Benchmark")
  return()
endif()

skiff_glob_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
set(tools ${PROJECT_SOURCE_DIR}/tools)
add_executable(skiff_benchmarks EXCLUDE_FROM_ALL
  ${sources} ${tools}/command.cc ${tools}/model_flags.cc ${tools}/workload.cc)
target_include_directories(skiff_benchmarks PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(skiff_benchmarks PRIVATE skiff benchmark::benchmark hwy::hwy)
# The peak is that of the instruction sets that the library is built for.
set_source_files_properties(fma_peak.cc PROPERTIES
  COMPILE_DEFINITIONS $<TARGET_PROPERTY:skiff,COMPILE_DEFINITIONS> COMPILE_OPTIONS -O2)
