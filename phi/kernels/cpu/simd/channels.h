// Vector routines over a row-major matrix that has a column for each channel, as a channels-last
// tensor is. They run on the calling thread, and read tensor or scratch memory.
#pragma once

#include <cstdint>

namespace skiff::phi::simd {

// Stands for data[row, c] - origin[c]. Sums around a nearby origin lose no digits to a large mean.
template <typename T>
struct Centred {
  const T* data;
  const T* origin;
};

// For each column, the sums of a and of a * b, in single precision: a few hundred rows are enough.
// Both results must have room for `channels` rounded up to whole cache lines.
void SumColumns(Centred<float> a, Centred<float> b, int64_t rows, int64_t channels, float* sums,
                float* products);

// The sum of a * (b - origin) along one run.
double SumProducts(const float* a, const float* b, float origin, int64_t count);

// Stands for x * factor[c] + shift[c], plus addend * gain[c] if there is one.
template <typename T>
struct ChannelMap {
  Centred<T> x;
  const T* factor;
  const T* shift;
  const T* addend = nullptr;
  const T* gain = nullptr;
};

// Rows [first, last). `out` may be x or the addend.
void MapColumns(const ChannelMap<float>& map, int64_t first, int64_t last, int64_t channels,
                float* out);

}  // namespace skiff::phi::simd
