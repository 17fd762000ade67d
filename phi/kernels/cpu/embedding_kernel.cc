#include <algorithm>

#include "skiff/phi/kernels/cpu/common.h"

namespace skiff::phi {
namespace {

constexpr int64_t kNoPadding = -1;

void EmbeddingKernel(const CPUContext& dev_ctx, const DenseTensor& ids, const DenseTensor& table,
                     int64_t padding_idx, DenseTensor* out) {
  const int64_t rows = table.dims()[0];
  const int64_t width = table.dims()[1];
  const int64_t row_bytes = width * static_cast<int64_t>(table.element_size());
  const auto* id = ids.data<int64_t>();
  std::byte* to = dev_ctx.Alloc(out);
  dev_ctx.ParallelFor(ids.numel(), width, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      if (id[i] == padding_idx && padding_idx != kNoPadding) {
        std::fill_n(to + i * row_bytes, row_bytes, std::byte{0});
        continue;
      }
      PADDLE_ENFORCE(id[i] >= 0 && id[i] < rows,
                     errors::OutOfRange("Ids holds %d, but the table has %d rows", id[i], rows));
      std::copy_n(table.bytes() + id[i] * row_bytes, row_bytes, to + i * row_bytes);
    }
  });
}

}  // namespace

PD_REGISTER_KERNEL_FOR_ALL_DTYPE(embedding, CPU, ALL_LAYOUT, EmbeddingKernel) {
  kernel->InputAt(0).SetDataType(DataType::INT64);
}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(lookup_table, CPU, ALL_LAYOUT, EmbeddingKernel) {
  kernel->InputAt(0).SetDataType(DataType::INT64);
}

}  // namespace skiff::phi
