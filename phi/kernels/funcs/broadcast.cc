#include "skiff/phi/kernels/funcs/broadcast.h"

#include <algorithm>

#include "skiff/phi/infermeta/elementwise.h"
#include "skiff/phi/kernels/funcs/strided_loop.h"

namespace skiff::phi::funcs {
namespace {

// Both operands advance evenly along all of `out`.
void BroadcastOneRow(const CPUContext& dev_ctx, BlockFunction function, const DenseTensor& x,
                     int64_t x_stride, const DenseTensor& y, int64_t y_stride, DenseTensor* out) {
  const auto size = static_cast<int64_t>(x.element_size());
  dev_ctx.Alloc(out);
  dev_ctx.ParallelFor(out->numel(), 1, [&](int64_t begin, int64_t end) {
    function({.rows = 1,
              .columns = end - begin,
              .x = {x.bytes() + begin * x_stride * size, 0, x_stride},
              .y = {y.bytes() + begin * y_stride * size, 0, y_stride},
              .out = out->bytes() + begin * out->element_size()});
  });
}

}  // namespace

void Broadcast(const CPUContext& dev_ctx, BlockFunction function, const DenseTensor& x,
               const DDim& x_strides, const DenseTensor& y, const DDim& y_strides,
               DenseTensor* out) {
  const StridedLoop<2> loop(MemoryDims(*out),
                            {InMemoryOrder(*out, x_strides), InMemoryOrder(*out, y_strides)});
  const auto& across = loop.strides(0);
  if (loop.rank() == 1) return BroadcastOneRow(dev_ctx, function, x, across[0], y, across[1], out);

  const auto& down = loop.strides(1);
  const auto size = static_cast<int64_t>(x.element_size());
  dev_ctx.Alloc(out);
  dev_ctx.ParallelFor(loop.rows(), loop.row_size(), [&](int64_t row, int64_t end) {
    while (row < end) {
      const int64_t rows = std::min(end - row, loop.size(1) - row % loop.size(1));
      loop.ForEachRow(row, row + 1, [&](const auto& offsets) {
        function({.rows = rows,
                  .columns = loop.row_size(),
                  .x = {x.bytes() + offsets[0] * size, down[0], across[0]},
                  .y = {y.bytes() + offsets[1] * size, down[1], across[1]},
                  .out = out->bytes() + row * loop.row_size() * out->element_size()});
      });
      row += rows;
    }
  });
}

void Broadcast(const CPUContext& dev_ctx, BlockFunction function, const DenseTensor& x,
               const DenseTensor& y, int axis, DenseTensor* out) {
  if (x.dims() == y.dims()) return BroadcastOneRow(dev_ctx, function, x, 1, y, 1, out);
  const Alignment first = AlignOperands(x.dims(), y.dims(), axis);
  Broadcast(dev_ctx, function, x, BroadcastStrides(x.dims(), Strides(x), out->rank(), first.x), y,
            BroadcastStrides(y.dims(), Strides(y), out->rank(), first.y), out);
}

bool TryVectors(simd::BinaryOp op, const BinaryBlock& block) {
  const auto& [rows, columns, x, y, out] = block;
  if (std::max(x.column_stride, y.column_stride) != 1) return false;
  simd::Combine(op, rows, columns,
                {static_cast<const float*>(x.data), x.row_stride, x.column_stride == 0},
                {static_cast<const float*>(y.data), y.row_stride, y.column_stride == 0},
                static_cast<float*>(out));
  return true;
}

}  // namespace skiff::phi::funcs
