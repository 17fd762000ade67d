# Its two ranks must run the same number of rounds, so it is no Google Benchmark.
set(MPI_CXX_SKIP_MPICXX ON)
if(NOT CMAKE_CROSSCOMPILING)
  find_package(MPI QUIET COMPONENTS CXX)
endif()
if(MPI_CXX_FOUND)
  add_executable(skiff_send_bench EXCLUDE_FROM_ALL mpi/send_bench.cc)
  target_link_libraries(skiff_send_bench PRIVATE skiff MPI::MPI_CXX)
endif()

# The microbenchmarks, which only `./dev bench` builds.
find_package(benchmark QUIET)
if(NOT benchmark_FOUND)
  message(STATUS "Leaving out the benchmarks, which need Google Benchmark")
  return()
endif()

skiff_glob_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
list(FILTER sources EXCLUDE REGEX "/send_bench.cc$")
set(tools ${PROJECT_SOURCE_DIR}/tools)
add_executable(skiff_benchmarks EXCLUDE_FROM_ALL
  ${sources} ${tools}/command.cc ${tools}/model_flags.cc ${tools}/workload.cc)
target_include_directories(skiff_benchmarks PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(skiff_benchmarks PRIVATE skiff skiff_internals benchmark::benchmark hwy::hwy)
# The peak is that of the instruction sets that the library is built for.
set_source_files_properties(fma_peak.cc PROPERTIES
  COMPILE_DEFINITIONS $<TARGET_PROPERTY:skiff,COMPILE_DEFINITIONS> COMPILE_OPTIONS -O2)
