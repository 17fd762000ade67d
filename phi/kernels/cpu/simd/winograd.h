// The transforms of Winograd's F(4x4, 3x3), which gets 4x4 outputs from 6x6 inputs with 36
// multiplications for each pair of channels, where a direct convolution takes 144.
#pragma once

#include <cstdint>

#include "skiff/phi/kernels/cpu/simd/epilogue.h"

namespace skiff::phi::simd {

inline constexpr int kWinogradInputs = 6;
inline constexpr int kWinogradOutputs = 4;
inline constexpr int kWinogradPoints = kWinogradInputs * kWinogradInputs;

// Polynomials are evaluated at 0, +-a, +-b and infinity. The textbook's 1 and 2 would save a few
// multiplications, at several times the rounding error.
inline constexpr float kWinogradA = 0.625F;
inline constexpr float kWinogradB = 1.5F;

// One tile, in every channel. `pixels` are its 36 inputs, row by row. Point p is written at
// points + p * point_stride, in whole vectors.
void WinogradInput(const float* const* pixels, int64_t channels, float* points,
                   int64_t point_stride);

struct WinogradTile {
  int64_t rows;  // Those that lie inside the output.
  int64_t columns;
  int64_t channels;
  float* out;  // The first pixel, as is the epilogue's residual.
  int64_t row_stride;
  Epilogue epilogue;
};

void WinogradOutput(const float* points, int64_t point_stride, const WinogradTile& tile);

// The transpose of WinogradOutput: like WinogradInput, from the gradients of a tile's 16 outputs.
void WinogradOutputGrad(const float* const* pixels, int64_t channels, float* points,
                        int64_t point_stride);

}  // namespace skiff::phi::simd
