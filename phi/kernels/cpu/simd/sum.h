// Sums of floats in tensor memory, on the calling thread. Only a few dozen terms at a time are
// added in single precision, so the error does not grow with the length.
#pragma once

#include <cstdint>

namespace skiff::phi::simd {

double Sum(const float* x, int64_t count);
double Dot(const float* x, const float* y, int64_t count);

// Adds each column of the row-major `x` to its element of `sums`.
void AddColumns(const float* x, int64_t rows, int64_t columns, double* sums);

}  // namespace skiff::phi::simd
