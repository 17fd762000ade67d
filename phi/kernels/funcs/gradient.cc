#include "skiff/phi/kernels/funcs/gradient.h"

#include <algorithm>

#include "skiff/phi/kernels/funcs/broadcast.h"
#include "skiff/phi/kernels/funcs/reduce.h"
#include "skiff/phi/kernels/funcs/strided_copy.h"
#include "skiff/phi/kernels/funcs/strided_loop.h"

namespace skiff::phi::funcs {
namespace {

// A bias has too few elements to share among threads, so they share the terms. Each band of those
// has sums of its own, and the sizes alone decide where it ends.
template <typename T>
void SumBands(const CPUContext& dev_ctx, const StridedLoop<1>& loop, const T* terms,
              DenseTensor* out) {
  constexpr int64_t kMostBands = 16;
  constexpr int64_t kLeastTerms = 1 << 14;
  const int64_t size = out->numel();
  const int64_t columns = loop.row_size();
  const int64_t bands = std::clamp<int64_t>(
      std::min(loop.rows(), loop.rows() * columns / std::max(kLeastTerms, 32 * size)), 1,
      kMostBands);
  const int64_t block_rows = loop.rank() == 1 ? 1 : loop.size(1);
  ScratchGuard scratch(dev_ctx);
  auto* sums = scratch.Alloc<double>(bands * size);
  std::fill_n(sums, bands * size, 0.0);
  dev_ctx.ParallelFor(bands, loop.rows() / bands * columns, [&](int64_t first, int64_t last) {
    for (int64_t band = first; band < last; ++band) {
      const int64_t end = loop.rows() * (band + 1) / bands;
      for (int64_t row = loop.rows() * band / bands; row < end;) {
        const int64_t rows = std::min(end - row, block_rows - row % block_rows);
        loop.ForEachRow(row, row + 1, [&](const auto& at) {
          AddBlock({rows, columns, row * columns, at[0], loop.strides(1)[0], loop.strides(0)[0]},
                   terms, sums + band * size);
        });
        row += rows;
      }
    }
  });
  for (int64_t band = 1; band < bands; ++band) {
    for (int64_t i = 0; i < size; ++i) sums[i] += sums[band * size + i];
  }
  std::copy_n(sums, size, dev_ctx.Alloc<T>(out));
}

template <typename T>
T Multiply(T x, T y) {
  return x * y;
}

}  // namespace

DenseTensor ScratchLike(const MetaTensor& like, ScratchGuard* scratch) {
  DenseTensor tensor;
  tensor.set_dtype(like.dtype());
  tensor.set_dims(like.dims());
  tensor.set_layout(like.layout());
  tensor.Borrow(scratch->Alloc<std::byte>(static_cast<int64_t>(tensor.nbytes())), tensor.nbytes(),
                CPUPlace());
  return tensor;
}

void SumInto(const CPUContext& dev_ctx, const DenseTensor& terms, const DDim& strides,
             DenseTensor* out) {
  const DDim dims = MemoryDims(terms);
  const DDim to_strides = InMemoryOrder(terms, strides);
  const StridedLoop<1> loop(dims, {to_strides});
  if (terms.numel() == 0) {
    AllocZeros(dev_ctx, out);
  } else if (terms.numel() == out->numel()) {
    if (dev_ctx.Alloc(out) == terms.bytes()) return;
    StridedCopy(dev_ctx, dims, terms.element_size(), terms.bytes(), RowMajorStrides(dims),
                out->bytes(), to_strides);
  } else if (terms.dtype() == DataType::FLOAT32) {
    SumBands(dev_ctx, loop, terms.data<float>(), out);
  } else {
    SumBands(dev_ctx, loop, terms.data<double>(), out);
  }
}

void ApplyChainRule(const CPUContext& dev_ctx, DenseTensor* slopes, const DenseTensor& out_grad,
                    const DDim& strides, DenseTensor* x_grad) {
  const BlockFunction multiply =
      out_grad.dtype() == DataType::FLOAT32
          ? VectorBlock<float, Multiply<float>, simd::BinaryOp::kMultiply>
          : ScalarBlock<double, Multiply<double>>;
  Broadcast(dev_ctx, multiply, *slopes, out_grad, -1, slopes);
  SumInto(dev_ctx, *slopes, strides, x_grad);
}

}  // namespace skiff::phi::funcs
