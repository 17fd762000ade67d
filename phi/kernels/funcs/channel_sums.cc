#include "skiff/phi/kernels/funcs/channel_sums.h"

#include <algorithm>
#include <numeric>

#include "skiff/phi/kernels/cpu/simd/channels.h"
#include "skiff/phi/kernels/cpu/simd/sum.h"

namespace skiff::phi::funcs {
namespace {

using simd::Centred;
using simd::Moments;
using simd::Sum;
using simd::SumColumns;
using simd::SumProducts;

// Where channels are innermost, threads take blocks of rows, and the blocks are added in double.
constexpr int64_t kBlockRows = 256;

double Sum(const double* x, int64_t count) { return std::accumulate(x, x + count, 0.0); }

double SumProducts(const double* a, const double* b, double origin, int64_t count) {
  double sum = 0;
  for (int64_t i = 0; i < count; ++i) sum += a[i] * (b[i] - origin);
  return sum;
}

void SumColumns(Centred<double> a, Centred<double> b, int64_t rows, int64_t channels, double* sums,
                double* products) {
  std::fill_n(sums, channels, 0.0);
  std::fill_n(products, channels, 0.0);
  for (int64_t row = 0; row < rows * channels; row += channels) {
    for (int64_t c = 0; c < channels; ++c) {
      const double term = a.data[row + c] - a.origin[c];
      sums[c] += term;
      products[c] += term * (b.data[row + c] - b.origin[c]);
    }
  }
}

template <typename T>
T* Zeros(int64_t count, ScratchGuard* scratch) {
  T* zeros = scratch->Alloc<T>(count);
  std::fill_n(zeros, count, T{0});
  return zeros;
}

// Calls SumColumns on each block, with the pair that `operands_at` gives for the offset of its
// first row, and then `add(offset, rows, sums, products)` for each block in turn.
template <typename T, typename Operands, typename Add>
void SumBlocks(const CPUContext& dev_ctx, int64_t rows, int64_t channels,
               const Operands& operands_at, const Add& add) {
  const int64_t blocks = CeilDiv(rows, kBlockRows);
  const int64_t stride = RoundUp(channels, kAlignment / sizeof(T));
  const int64_t block_size = kBlockRows * channels;
  const auto rows_of = [&](int64_t i) { return std::min(kBlockRows, rows - i * kBlockRows); };
  ScratchGuard scratch(dev_ctx);
  T* sums = scratch.Alloc<T>(blocks * stride);
  T* products = scratch.Alloc<T>(blocks * stride);
  dev_ctx.ParallelFor(blocks, block_size, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      const auto [a, b] = operands_at(i * block_size);
      SumColumns(a, b, rows_of(i), channels, sums + i * stride, products + i * stride);
    }
  });
  for (int64_t i = 0; i < blocks; ++i) {
    add(i * block_size, rows_of(i), sums + i * stride, products + i * stride);
  }
}

// One pass is enough, since each block is summed around its own first row. The totals are around
// the first row of all.
template <typename T>
void ColumnMoments(const CPUContext& dev_ctx, int64_t rows, int64_t channels, const T* x,
                   Moments* moments) {
  ScratchGuard scratch(dev_ctx);
  auto* total = Zeros<double>(channels, &scratch);
  auto* squares = Zeros<double>(channels, &scratch);
  const auto operands_at = [&](int64_t at) {
    const Centred<T> block{x + at, x + at};
    return std::pair(block, block);
  };
  SumBlocks<T>(dev_ctx, rows, channels, operands_at,
               [&](int64_t at, int64_t count, const T* sums, const T* products) {
                 for (int64_t c = 0; c < channels; ++c) {
                   const double offset = double{x[at + c]} - x[c];
                   const double sum = sums[c] + count * offset;
                   total[c] += sum;
                   squares[c] += products[c] + offset * (sums[c] + sum);
                 }
               });
  for (int64_t c = 0; c < channels; ++c) {
    const double offset = total[c] / rows;
    moments[c] = {x[c] + offset, std::max(squares[c] / rows - offset * offset, 0.0)};
  }
}

}  // namespace

template <typename T>
void ChannelSums(const CPUContext& dev_ctx, const AxisSplit& split, const T* a, const T* b, T* sums,
                 T* products, const T* b_origin) {
  if (split.size == 0 || (sums == nullptr && products == nullptr)) return;
  if (products == nullptr) b = a;  // So that it is not fetched in vain.
  const int64_t channels = split.size;
  ScratchGuard scratch(dev_ctx);
  const T* zeros = Zeros<T>(channels, &scratch);
  const T* origin = b_origin != nullptr ? b_origin : zeros;
  auto* sum_totals = Zeros<double>(channels, &scratch);
  auto* product_totals = Zeros<double>(channels, &scratch);
  if (split.inner == 1) {
    const auto operands_at = [&](int64_t at) {
      return std::pair(Centred<T>{a + at, zeros}, Centred<T>{b + at, origin});
    };
    SumBlocks<T>(dev_ctx, split.outer, channels, operands_at,
                 [&](int64_t /*at*/, int64_t /*rows*/, const T* some_sums, const T* some_products) {
                   for (int64_t c = 0; c < channels; ++c) {
                     sum_totals[c] += some_sums[c];
                     product_totals[c] += some_products[c];
                   }
                 });
  } else if (split.inner > 0) {
    dev_ctx.ParallelFor(channels, split.outer * split.inner, [&](int64_t begin, int64_t end) {
      for (int64_t outer = 0; outer < split.outer; ++outer) {
        for (int64_t c = begin; c < end; ++c) {
          const int64_t at = (outer * channels + c) * split.inner;
          sum_totals[c] += Sum(a + at, split.inner);
          product_totals[c] += SumProducts(a + at, b + at, origin[c], split.inner);
        }
      }
    });
  }
  if (sums != nullptr) std::copy_n(sum_totals, channels, sums);
  if (products != nullptr) std::copy_n(product_totals, channels, products);
}

template <typename T>
void ChannelMoments(const CPUContext& dev_ctx, const AxisSplit& split, const T* x,
                    Moments* moments) {
  const int64_t cost = split.outer * split.inner;
  if (cost == 0 || split.size == 0) {
    std::fill_n(moments, split.size, Moments{0, 0});
  } else if (split.inner == 1) {
    ColumnMoments(dev_ctx, split.outer, split.size, x, moments);
  } else {
    ScratchGuard scratch(dev_ctx);
    auto* planes = scratch.Alloc<Moments>(split.size * split.outer);
    dev_ctx.ParallelFor(split.size, cost, [&](int64_t begin, int64_t end) {
      for (int64_t c = begin; c < end; ++c) {
        Moments* parts = planes + c * split.outer;
        for (int64_t i = 0; i < split.outer; ++i) {
          parts[i] = RowMoments(x + (i * split.size + c) * split.inner, split.inner);
        }
        moments[c] = Merge(parts, split.outer);
      }
    });
  }
}

Moments RowMoments(const double* x, int64_t size) {
  const double mean = Sum(x, size) / size;
  double squares = 0;
  for (int64_t i = 0; i < size; ++i) squares += (x[i] - mean) * (x[i] - mean);
  return {mean, squares / size};
}

Moments Merge(const Moments* parts, int64_t count) {
  Moments whole{0, 0};
  for (int64_t i = 0; i < count; ++i) whole.mean += parts[i].mean;
  whole.mean /= count;
  for (int64_t i = 0; i < count; ++i) {
    const double offset = parts[i].mean - whole.mean;
    whole.variance += parts[i].variance + offset * offset;
  }
  whole.variance /= count;
  return whole;
}

template void ChannelSums(const CPUContext&, const AxisSplit&, const float*, const float*, float*,
                          float*, const float*);
template void ChannelSums(const CPUContext&, const AxisSplit&, const double*, const double*,
                          double*, double*, const double*);
template void ChannelMoments(const CPUContext&, const AxisSplit&, const float*, Moments*);
template void ChannelMoments(const CPUContext&, const AxisSplit&, const double*, Moments*);

}  // namespace skiff::phi::funcs
