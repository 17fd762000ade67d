// The arithmetic that a sparse gradient meets on its way to an optimizer.

#include "skiff/phi/distributed/comm_context.h"
#include "skiff/phi/infermeta/common.h"
#include "skiff/phi/kernels/cpu/common.h"
#include "skiff/phi/kernels/funcs/selected_rows.h"

namespace skiff::phi {
namespace {

template <typename T, typename Context>
void MergeKernel(const Context& dev_ctx, const SelectedRows& x, SelectedRows* out) {
  const funcs::MergedRows<T> merged(dev_ctx, x);
  std::ranges::copy(merged.values(), funcs::AllocRows<T>(dev_ctx, std::ssize(merged.rows()), out));
  std::ranges::copy(merged.rows(), out->mutable_rows()->begin());
}

void GetTensorInferMeta(const MetaTensor& x, MetaTensor* out) {
  CheckMinRank("X", x, 1);
  DDim dims = x.dims();
  dims[0] = kUnknownDim;
  SetMeta(out, x.dtype(), dims);
}

void GetTensorKernel(const CPUContext& dev_ctx, const SelectedRows& x, DenseTensor* out) {
  Copy(dev_ctx, x.value(), out);
}

template <typename T, typename Context>
void MultiplyKernel(const Context& dev_ctx, const SelectedRows& x, const DenseTensor& y,
                    int /*axis*/, SelectedRows* out) {
  PADDLE_ENFORCE(
      y.numel() == 1 && out->dims() == x.dims(),
      errors::InvalidArgument("a SelectedRows is multiplied by one number, not by %s", y));
  const T factor = *y.data<T>();
  const T* from = x.value().data<T>();
  std::transform(from, from + x.value().numel(),
                 funcs::AllocRows<T>(dev_ctx, std::ssize(x.rows()), out),
                 [factor](T element) { return element * factor; });
  std::ranges::copy(x.rows(), out->mutable_rows()->begin());
}

template <typename T, typename Context>
void AllReduceRowsKernel(const Context& dev_ctx, const SelectedRows& x, int ring_id, float scale,
                         SelectedRows* out) {
  CommContext& group = dev_ctx.GetCommContext(ring_id);
  const funcs::MergedRows<T> own(dev_ctx, x);
  const int64_t count = scale != 0 ? std::ssize(own.rows()) : 0;
  const int64_t width = own.width();
  DenseTensor most = MakeTensor<int64_t>({}, {count});
  group.AllReduce(most, ReduceType::kMax, &most);

  // All parts must be equally long, so the shorter end in rows that are marked as absent.
  constexpr int64_t kAbsent = -1;
  DenseTensor rows(DataType::INT64, {*most.data<int64_t>()});
  DenseTensor values(x.dtype(), {rows.numel(), width});
  std::fill_n(std::copy_n(own.rows().begin(), count, rows.data<int64_t>()), rows.numel() - count,
              kAbsent);
  T* rest = std::transform(own.At(0), own.At(count), values.data<T>(),
                           [scale](T v) { return v * scale; });
  std::fill(rest, values.data<T>() + values.numel(), T{0});
  group.AllGather(rows, &rows);
  group.AllGather(values, &values);

  const std::span all(rows.data<int64_t>(), rows.numel());
  T* to = funcs::AllocRows<T>(dev_ctx, std::ssize(all) - std::ranges::count(all, kAbsent), out);
  std::ranges::remove_copy(all, out->mutable_rows()->begin(), kAbsent);
  for (int64_t i = 0; i < std::ssize(all); ++i) {
    if (all[i] != kAbsent) to = std::copy_n(values.data<T>() + i * width, width, to);
  }
}

const SelectedRows* AsRows(const MetaTensor* x) { return static_cast<const SelectedRows*>(x); }

// A row that is named twice is a sum already, so the terms are only joined.
template <typename T>
void JoinRows(const CPUContext& dev_ctx, MetaTensorList terms, SelectedRows* out) {
  int64_t count = 0;
  for (const MetaTensor* term : terms) count += std::ssize(AsRows(term)->rows());
  T* values = funcs::AllocRows<T>(dev_ctx, count, out);
  auto rows = out->mutable_rows()->begin();
  for (const MetaTensor* term : terms) {
    const DenseTensor& value = AsRows(term)->value();
    rows = std::ranges::copy(AsRows(term)->rows(), rows).out;
    values = std::copy_n(value.data<T>(), value.numel(), values);
  }
}

template <typename T>
void AddToDense(const CPUContext& dev_ctx, MetaTensorList terms, DenseTensor* out) {
  T* sum = dev_ctx.Alloc<T>(out);
  std::fill_n(sum, out->numel(), T{0});
  const auto add = [](const T* from, int64_t count, T* to) {
    for (int64_t i = 0; i < count; ++i) to[i] += from[i];
  };
  for (const MetaTensor* term : terms) {
    if (term->type() == TensorType::kDense) {
      add(static_cast<const DenseTensor*>(term)->data<T>(), term->numel(), sum);
      continue;
    }
    const funcs::MergedRows<T> merged(dev_ctx, *AsRows(term));
    for (int64_t i = 0; i < std::ssize(merged.rows()); ++i) {
      add(merged.At(i), merged.width(), sum + merged.rows()[i] * merged.width());
    }
  }
}

// For terms of which some or all are sparse.
void SumKernel(const CPUContext& dev_ctx, MetaTensorList terms, MetaTensor* out) {
  for (const MetaTensor* term : terms) {
    PADDLE_ENFORCE(term->type() != TensorType::kTensorArray && term->dims() == out->dims(),
                   errors::InvalidArgument("cannot add %s to a SelectedRows of %s", *term, *out));
  }
  const auto sum = [&]<typename T>(T /*zero*/) {
    out->type() == TensorType::kDense
        ? AddToDense<T>(dev_ctx, terms, static_cast<DenseTensor*>(out))
        : JoinRows<T>(dev_ctx, terms, static_cast<SelectedRows*>(out));
  };
  PADDLE_ENFORCE(out->dtype() == DataType::FLOAT32 || out->dtype() == DataType::FLOAT64,
                 errors::Unimplemented("there is no kernel that sums %s", out->dtype()));
  out->dtype() == DataType::FLOAT32 ? sum(0.0F) : sum(0.0);
}

}  // namespace

PD_REGISTER_INFER_META_FN(merge_selected_rows, UnchangedInferMeta);
PD_REGISTER_KERNEL(merge_selected_rows, CPU, ALL_LAYOUT, MergeKernel, float, double) {}
PD_REGISTER_INFER_META_FN(get_tensor_from_selected_rows, GetTensorInferMeta);
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(get_tensor_from_selected_rows, CPU, ALL_LAYOUT, GetTensorKernel) {}
PD_REGISTER_INFER_META_FN(all_reduce_rows, (UnchangedWithAttributes<int, float>));
PD_REGISTER_KERNEL(all_reduce_rows, CPU, ALL_LAYOUT, AllReduceRowsKernel, float, double) {}
PD_REGISTER_KERNEL(elementwise_mul, CPU, ALL_LAYOUT, MultiplyKernel, float, double) {}
// For all dtypes, so that dense terms find their own kernel closer.
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(sum, CPU, ALL_LAYOUT, SumKernel) {}

}  // namespace skiff::phi
