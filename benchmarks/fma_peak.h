#pragma once

namespace skiff::benchmarks {

struct FmaPeak {
  const char* instruction_set;  // The one that the kernels use on this machine.
  double gflops;                // Of one core, on multiply-adds that wait for nothing.
};

// Measured by the first call, in a fraction of a second.
const FmaPeak& MeasuredFmaPeak();

}  // namespace skiff::benchmarks
