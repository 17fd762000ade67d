# The transport between processes. docs/distributed.md is the guide.
option(SKIFF_MPI "Build the MPI module if MPI is found" ON)
if(SKIFF_MPI AND NOT CMAKE_CROSSCOMPILING)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI QUIET COMPONENTS CXX)
endif()
if(NOT (SKIFF_MPI AND MPI_CXX_FOUND))
  skiff_leave_out(SKIFF_MPI "libopenmpi-dev and openmpi-bin")
  return()
endif()

skiff_add_module(mpi module.cc)
target_link_libraries(skiff_mpi PRIVATE MPI::MPI_CXX)
