# Tests that every rank of a job runs together. A start of mpirun costs more than they all do, so
# they are one binary, and each start varies several things at once.
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)

skiff_glob_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
add_executable(skiff_rank_tests ${sources})
target_link_libraries(skiff_rank_tests PRIVATE skiff_test_support skiff skiff_internals MPI::MPI_CXX)
add_dependencies(skiff_rank_tests skiff_mpi test_xpu)
add_dependencies(skiff_tests skiff_mpi)

# Any further arguments are the ranks' environment.
function(skiff_add_rank_test ranks link)
  set(name distributed/${ranks}_ranks_${link})
  add_test(NAME ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    COMMAND ${PROJECT_SOURCE_DIR}/tests/support/mpirun.sh ${link} -n ${ranks}
            $<TARGET_FILE:skiff_rank_tests> --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES PROCESSORS 2 TIMEOUT 600
    ENVIRONMENT "SKIFF_TEST_XPU=$<TARGET_FILE:test_xpu>;${ARGN}")
endfunction()

if(TARGET skiff_opencl)
  set(opencl SKIFF_TEST_DEVICES=opencl)
endif()
skiff_add_rank_test(2 shm SKIFF_TEST_HUGE=1)
skiff_add_rank_test(2 tcp ${opencl})
skiff_add_rank_test(3 shm SKIFF_TEST_OWN_MPI=1)
skiff_add_rank_test(3 tcp SKIFF_MPI_PIECE_BYTES=50001)
skiff_add_rank_test(4 shm SKIFF_MPI_PIECE_BYTES=50001)
skiff_add_rank_test(4 tcp)
