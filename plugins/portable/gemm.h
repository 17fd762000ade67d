// The matrix product that each module supplies from its device's library.
#pragma once

#include "plugins/portable/items/activate.h"
#include "skiff/phi/backends/custom/custom_context.h"

namespace skiff::phi::portable {

// Row-major matrices in device memory.
template <typename T>
struct Matrices {
  const T* data;
  int64_t row_stride;        // As they are stored, before any transposing.
  bool transposed = false;   // They take part transposed.
  int64_t batch_stride = 0;  // 0 if one matrix serves all products.
};

struct GemmSizes {
  int64_t batch;
  int64_t m;
  int64_t n;
  int64_t k;
};

// Queues c[m, n] = alpha * a[m, k] b[k, n] for each of the batch, in the full precision of T. The
// results are dense, lie one after another and overlap no operand; what c held, NaN included, does
// not matter. No size is 0, and no operand has 2^31 elements.
template <typename T>
void Gemm(const CustomContext& dev_ctx, const GemmSizes& sizes, T alpha, const Matrices<T>& a,
          const Matrices<T>& b, T* c);

// The same for one product, with c = epilogue(a b + bias + residual). The bias is a row, and the
// residual is like c, or c itself; either may be null. Returns false, with nothing queued, if the
// library cannot do it all in one call.
bool TryGemmWithEpilogue(const CustomContext& dev_ctx, const GemmSizes& sizes,
                         const Matrices<float>& a, const Matrices<float>& b, const float* bias,
                         const float* residual, const Epilogue& epilogue, float* c);

}  // namespace skiff::phi::portable
