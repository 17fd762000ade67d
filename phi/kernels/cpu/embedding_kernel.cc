#include <algorithm>

#include "skiff/phi/kernels/cpu/common.h"
#include "skiff/phi/kernels/funcs/selected_rows.h"

namespace skiff::phi {
namespace {

constexpr int64_t kNoPadding = -1;

// Refuses any other id that names no row.
bool IsPadding(int64_t id, int64_t padding_idx, int64_t rows) {
  if (id == padding_idx && padding_idx != kNoPadding) return true;
  PADDLE_ENFORCE(id >= 0 && id < rows,
                 errors::OutOfRange("Ids holds %d, but the table has %d rows", id, rows));
  return false;
}

void EmbeddingKernel(const CPUContext& dev_ctx, const DenseTensor& ids, const DenseTensor& table,
                     int64_t padding_idx, bool /*is_sparse*/, DenseTensor* out) {
  const int64_t rows = table.dims()[0];
  const int64_t width = table.dims()[1];
  const int64_t row_bytes = width * static_cast<int64_t>(table.element_size());
  const auto* id = ids.data<int64_t>();
  std::byte* to = dev_ctx.Alloc(out);
  dev_ctx.ParallelFor(ids.numel(), width, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      if (IsPadding(id[i], padding_idx, rows)) {
        std::fill_n(to + i * row_bytes, row_bytes, std::byte{0});
        continue;
      }
      std::copy_n(table.bytes() + id[i] * row_bytes, row_bytes, to + i * row_bytes);
    }
  });
}

// The padding row gets no gradient, since look-ups never read it.
template <typename T, typename Context>
void EmbeddingGradKernel(const Context& dev_ctx, const DenseTensor& ids, const DenseTensor& table,
                         const DenseTensor& out_grad, int64_t padding_idx, bool /*is_sparse*/,
                         MetaTensor* table_grad) {
  const int64_t width = table.dims()[1];
  const auto* id = ids.data<int64_t>();
  const auto for_each_lookup = [&](const auto& visit) {
    for (int64_t i = 0; i < ids.numel(); ++i) {
      if (!IsPadding(id[i], padding_idx, table.dims()[0]))
        visit(id[i], out_grad.data<T>() + i * width);
    }
  };
  if (table_grad->type() == TensorType::kDense) {
    T* sums = dev_ctx.template Alloc<T>(static_cast<DenseTensor*>(table_grad));
    std::fill_n(sums, table.numel(), T{0});
    return for_each_lookup([&](int64_t row, const T* grad) {
      for (int64_t i = 0; i < width; ++i) sums[row * width + i] += grad[i];
    });
  }
  PADDLE_ENFORCE_EQ(table_grad->type(), TensorType::kSelectedRows,
                    errors::InvalidArgument("a gradient cannot be a %s", table_grad->type()));
  auto* sparse = static_cast<SelectedRows*>(table_grad);
  int64_t count = 0;
  for_each_lookup([&](int64_t /*row*/, const T* /*grad*/) { ++count; });
  T* values = funcs::AllocRows<T>(dev_ctx, count, sparse);
  auto rows = sparse->mutable_rows()->begin();
  for_each_lookup([&](int64_t row, const T* grad) {
    *rows++ = row;
    values = std::copy_n(grad, width, values);
  });
}

}  // namespace

PD_REGISTER_KERNEL_FOR_ALL_DTYPE(embedding, CPU, ALL_LAYOUT, EmbeddingKernel) {
  kernel->InputAt(0).SetDataType(DataType::INT64);
}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(lookup_table, CPU, ALL_LAYOUT, EmbeddingKernel) {
  kernel->InputAt(0).SetDataType(DataType::INT64);
}
PD_REGISTER_KERNEL(embedding_grad, CPU, ALL_LAYOUT, EmbeddingGradKernel, float, double) {
  kernel->InputAt(0).SetDataType(DataType::INT64);
}

}  // namespace skiff::phi
