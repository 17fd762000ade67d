#include "skiff/phi/kernels/funcs/reduce.h"

#include "skiff/phi/kernels/funcs/strided_loop.h"

namespace skiff::phi::funcs {

DDim ReducedStrides(const MetaTensor& x, AxisSet axes, const MetaTensor& out) {
  const DDim out_strides = Strides(out);
  DDim strides = DDim::Filled(x.rank(), 0);
  int kept = 0;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!axes[axis]) strides[axis] = out_strides[out.rank() == x.rank() ? axis : kept++];
  }
  return strides;
}

void ForEachReduceBlock(const CPUContext& dev_ctx, const MetaTensor& x, const DDim& out_strides,
                        absl::FunctionRef<void(const ReduceBlock&)> visit) {
  if (x.numel() == 0) return;
  const StridedLoop<1> loop(MemoryDims(x), {InMemoryOrder(x, out_strides)});
  const int64_t columns = loop.row_size();
  const int64_t column_stride = loop.row_strides()[0];
  if (loop.rank() == 1) return visit({1, columns, 0, 0, 0, column_stride});

  // Threads share the outermost axis, if it is one that the output keeps.
  const int outermost = loop.rank() - 1;
  const int64_t parts = loop.strides(outermost)[0] == 0 ? 1 : loop.size(outermost);
  const int64_t part_rows = loop.rows() / parts;
  dev_ctx.ParallelFor(parts, part_rows * columns, [&](int64_t begin, int64_t end) {
    // A block ends with axis 1, or sooner if that is the axis being shared.
    const int64_t rows = std::min(loop.size(1), (end - begin) * part_rows);
    for (int64_t row = begin * part_rows; row < end * part_rows; row += rows) {
      loop.ForEachRow(row, row + 1, [&](const auto& offsets) {
        visit({rows, columns, row * columns, offsets[0], loop.strides(1)[0], column_stride});
      });
    }
  });
}

}  // namespace skiff::phi::funcs
