// What attention needs around its two products. Unlike weights, keys and values are packed in every
// run. Each is `count` rows of `features` floats, `stride` apart, in tensor or scratch memory.
#pragma once

#include <cstdint>

namespace skiff::phi::simd {

// As the Panels of the matrix [features, count], times `scale`.
void PackKeys(const float* keys, int64_t stride, int64_t count, int64_t features, float scale,
              float* packed);

// As the Panels of the matrix [count, features].
void PackValues(const float* values, int64_t stride, int64_t count, int64_t features,
                float* packed);

// x[i, j] *= scale / divisors[i], where the rows of x are `stride` apart.
void DivideRows(float scale, const float* divisors, int64_t rows, int64_t columns, float* x,
                int64_t stride);

}  // namespace skiff::phi::simd
