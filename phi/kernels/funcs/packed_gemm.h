// Cuts float products into blocks for the microkernel, and shares them among threads.
#pragma once

#include "absl/functional/function_ref.h"
#include "skiff/phi/kernels/cpu/simd/gemm.h"
#include "skiff/phi/kernels/funcs/gemm.h"

namespace skiff::phi::funcs {

// Floats that a right-hand matrix takes once packed.
int64_t PackedSize(int64_t k, int64_t n);

// Packs `rows` rows of `b` as rows `first_row`... of a matrix [k, n].
void PackRows(Matrix<float> b, int64_t first_row, int64_t rows, int64_t k, int64_t n,
              float* packed);

// Packs a filter [n, channels, taps] as the matrix [taps * channels, n].
void PackFilter(const float* filter, int64_t n, int64_t channels, int64_t taps, float* packed);

// `batch` products of the same sizes: the matrices of a batch, or the groups of a convolution.
struct PackedGemm {
  struct Operands {
    const float* packed;
    float* out;
    simd::Epilogue epilogue;
  };

  // Rows [first, first + count) of one product's left-hand matrix, to be described.
  struct Rows {
    int64_t product;
    int64_t first;
    int64_t count;
    const float** pointers;  // [segments][count]
    float* copies;           // Room for `count` whole rows, if copies_rows.

    // For a left-hand matrix that is simply in memory. It needs copies if its rows are strided.
    void PointAt(Matrix<float> a, int64_t k) const;
  };

  int64_t batch = 1;
  int64_t m;
  int64_t n;
  int64_t segments = 1;
  int64_t depth;  // k is segments * depth.
  int64_t out_stride;
  bool copies_rows = false;

  void Run(const CPUContext& dev_ctx, absl::FunctionRef<Operands(int64_t product)> operands_of,
           absl::FunctionRef<void(const Rows&)> find_rows) const;

  // One of the products, on the calling thread. The size of its scratch does not depend on m.
  void RunAlone(std::byte* scratch, int64_t product, const Operands& operands,
                absl::FunctionRef<void(const Rows&)> find_rows) const;
  int64_t ScratchBytes() const;

  // The gradients of the right-hand matrices, row-major and one after another, from those of the
  // results. They do not depend on the threads. If `depthwise`, the depth is 1 and each column had
  // its own left-hand matrix, at that offset in each segment.
  void RightGradients(const CPUContext& dev_ctx,
                      absl::FunctionRef<const float*(int64_t product)> out_grad_of,
                      absl::FunctionRef<void(const Rows&)> find_rows, float* grads,
                      bool depthwise = false) const;
};

}  // namespace skiff::phi::funcs
