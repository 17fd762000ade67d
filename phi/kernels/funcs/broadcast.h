// Functions of two tensors' elements. The walk through any shapes and layouts is compiled once, and
// hands out two-dimensional blocks; only the loop over a block is compiled for each function.
#pragma once

#include "skiff/phi/kernels/cpu/simd/binary.h"
#include "skiff/phi/kernels/funcs/register.h"

namespace skiff::phi::funcs {

struct BinaryBlock {
  // Element (i, j) is data[i * row_stride + j * column_stride].
  struct Operand {
    const void* data;
    int64_t row_stride;
    int64_t column_stride;
  };

  int64_t rows;
  int64_t columns;
  Operand x;
  Operand y;
  void* out;  // Contiguous.
};

using BlockFunction = void (*)(const BinaryBlock&);

// Allocates and fills `out`. The strides are along its logical axes, and 0 where an operand
// repeats.
void Broadcast(const CPUContext& dev_ctx, BlockFunction function, const DenseTensor& x,
               const DDim& x_strides, const DenseTensor& y, const DDim& y_strides,
               DenseTensor* out);

// The same, for operands that are aligned by the `axis` of an elementwise operator.
void Broadcast(const CPUContext& dev_ctx, BlockFunction function, const DenseTensor& x,
               const DenseTensor& y, int axis, DenseTensor* out);

// The BlockFunction of `Out function(T x, T y)`.
template <typename T, auto kFunction>
void ScalarBlock(const BinaryBlock& block) {
  const auto [rows, columns, x, y, memory] = block;
  auto* out = static_cast<decltype(kFunction(T(), T()))*>(memory);
  for (int64_t i = 0; i < rows; ++i) {
    const T* a = static_cast<const T*>(x.data) + i * x.row_stride;
    const T* b = static_cast<const T*>(y.data) + i * y.row_stride;
    for (int64_t j = 0; j < columns; ++j) {
      *out++ = kFunction(a[j * x.column_stride], b[j * y.column_stride]);
    }
  }
}

// Computes a block of floats with vectors, unless its strides rule them out. Returns whether it
// did.
bool TryVectors(simd::BinaryOp op, const BinaryBlock& block);

// The BlockFunction of a function that for floats is also `kOp`.
template <typename T, auto kFunction, simd::BinaryOp kOp>
void VectorBlock(const BinaryBlock& block) {
  if (std::is_same_v<T, float> && TryVectors(kOp, block)) return;
  ScalarBlock<T, kFunction>(block);
}

// The kernel of an operator with X, Y and `axis`.
template <BlockFunction kFunction>
void BinaryKernel(const CPUContext& dev_ctx, const DenseTensor& x, const DenseTensor& y, int axis,
                  DenseTensor* out) {
  Broadcast(dev_ctx, kFunction, x, y, axis, out);
}

// The same, with an attribute that chooses between two functions.
template <BlockFunction kIfFalse, BlockFunction kIfTrue>
void SwitchedBinaryKernel(const CPUContext& dev_ctx, const DenseTensor& x, const DenseTensor& y,
                          int axis, bool choice, DenseTensor* out) {
  constexpr BlockFunction kFunctions[] = {kIfFalse, kIfTrue};
  Broadcast(dev_ctx, kFunctions[choice], x, y, axis, out);
}

}  // namespace skiff::phi::funcs

// Registers `function<T>(x, y)` as the kernel of an operator with X, Y and `axis`.
#define SKIFF_REGISTER_BINARY_KERNEL(name, function, ...)                                   \
  SKIFF_REGISTER_ROW_MAJOR(name, (funcs::BinaryKernel<funcs::ScalarBlock<T, function<T>>>), \
                           __VA_ARGS__)
