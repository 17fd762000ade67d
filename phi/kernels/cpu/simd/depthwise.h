// Direct depthwise convolution on channels-last memory, with channels across a vector's lanes.
#pragma once

#include "skiff/phi/infermeta/window.h"
#include "skiff/phi/kernels/cpu/simd/epilogue.h"
#include "skiff/phi/kernels/cpu/simd/image_rows.h"

namespace skiff::phi::simd {

// The filter is packed as [channels / lanes][taps][lanes], padded with zeros to whole vectors.
int64_t DepthwiseLanes();

// One row of one output image.
struct DepthwiseRow {
  const WindowAxis& height;
  const WindowAxis& width;
  int64_t channels;
  int64_t y;
  ImageRows image;
  const float* packed;
  float* out;  // The start of the row, as is the epilogue's residual.
  Epilogue epilogue;
};

void ConvolveDepthwise(const DepthwiseRow& row);

// One row of the input of a transposed convolution, and one row of its filter.
struct SpreadRow {
  const WindowAxis& width;
  int64_t channels;
  const float* input;
  const float* packed;
  int64_t filter_height;
  int64_t filter_row;
  float* out;  // The row that they reach, which is added to.
};

void SpreadDepthwiseRow(const SpreadRow& row);

}  // namespace skiff::phi::simd
