#include "skiff/phi/kernels/cpu/simd/epilogue.h"

#include "skiff/phi/kernels/cpu/simd/activation.h"

namespace skiff::phi::simd {

void Epilogue::FinishStored(int64_t rows, int64_t columns, float* out, int64_t row_stride) const {
  if (rows > 1 && row_stride == columns) return FinishStored(1, rows * columns, out, 0);
  for (int64_t row = 0; row < rows; ++row, out += row_stride) {
    Activate(activation, out, out, columns);
    if (!has_affine()) continue;
    for (int64_t i = 0; i < columns; ++i) out[i] = out[i] * scale + shift;
  }
}

}  // namespace skiff::phi::simd
