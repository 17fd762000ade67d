#include <algorithm>
#include <cmath>

#include "skiff/phi/common/sequence.h"
#include "skiff/phi/kernels/cpu/common.h"
#include "skiff/phi/kernels/funcs/gemm.h"
#include "skiff/phi/kernels/funcs/optional.h"
#include "skiff/phi/kernels/funcs/sequences.h"

namespace skiff::phi {
namespace {

using funcs::Sequences;

int64_t RowSize(const DenseTensor& x) { return x.dims().Product(1, x.rank()); }
int64_t RowBytes(const DenseTensor& x) {
  return RowSize(x) * static_cast<int64_t>(x.element_size());
}

// Copies rows [first, first + count) of `x`, and returns the end of what it wrote.
std::byte* AppendRows(const DenseTensor& x, int64_t first, int64_t count, std::byte* to) {
  const int64_t row_bytes = RowBytes(x);
  return std::copy_n(x.bytes() + first * row_bytes, count * row_bytes, to);
}

void SequenceConcatKernel(const CPUContext& dev_ctx, TensorList xs, DenseTensor* out) {
  std::byte* to = dev_ctx.Alloc(out);
  for (int64_t i = 0; i < Sequences(*xs[0]).count(); ++i) {
    for (const DenseTensor* x : xs) {
      const Sequences sequences(*x);
      to = AppendRows(*x, sequences.first(i), sequences.length(i), to);
    }
  }
}

void SequenceExpandKernel(const CPUContext& dev_ctx, const DenseTensor& x, const DenseTensor& y,
                          int ref_level, DenseTensor* out) {
  const Sequences repeats(ref_level < 0 ? y.lod().back() : y.lod()[ref_level]);
  std::byte* to = dev_ctx.Alloc(out);
  if (repeats.count() == 0) AppendRows(x, 0, x.dims()[0], to);
  for (int64_t i = 0; i < repeats.count(); ++i) {
    const int64_t first = x.lod().empty() ? i : Sequences(x).first(i);
    const int64_t length = x.lod().empty() ? 1 : Sequences(x).length(i);
    for (int64_t copy = 0; copy < repeats.length(i); ++copy) to = AppendRows(x, first, length, to);
  }
}

void SequenceReverseKernel(const CPUContext& dev_ctx, const DenseTensor& x, DenseTensor* y) {
  const Sequences sequences(x);
  std::byte* to = dev_ctx.Alloc(y);
  for (int64_t i = 0; i < sequences.count(); ++i) {
    for (int64_t row = sequences.length(i) - 1; row >= 0; --row) {
      to = AppendRows(x, sequences.first(i) + row, 1, to);
    }
  }
}

void SequencePadKernel(const CPUContext& dev_ctx, const DenseTensor& x,
                       const DenseTensor& pad_value, int /*padded_length*/, DenseTensor* out,
                       DenseTensor* length) {
  const Sequences sequences(x);
  std::byte* to = dev_ctx.Alloc(out);
  auto* lengths = funcs::AllocOrNull<int64_t>(dev_ctx, length);
  for (int64_t i = 0; i < sequences.count(); ++i) {
    const std::byte* end = to + RowBytes(*out);
    to = AppendRows(x, sequences.first(i), sequences.length(i), to);
    while (to < end) to = std::copy_n(pad_value.bytes(), pad_value.nbytes(), to);
    if (lengths != nullptr) lengths[i] = sequences.length(i);
  }
}

void SequenceUnpadKernel(const CPUContext& dev_ctx, const DenseTensor& x, const DenseTensor& length,
                         DenseTensor* out) {
  const int64_t* lengths = funcs::CheckedLengths(length, x.dims()[1]);
  std::vector<int64_t> offsets = {0};
  for (int64_t i = 0; i < length.numel(); ++i) offsets.push_back(offsets.back() + lengths[i]);
  DDim dims = out->dims();
  dims[0] = offsets.back();
  out->Resize(dims);
  out->set_lod({offsets});

  std::byte* to = dev_ctx.Alloc(out);
  for (int64_t i = 0; i < length.numel(); ++i) {
    to = std::copy_n(x.bytes() + i * RowBytes(x), lengths[i] * RowBytes(*out), to);
  }
}

void SequenceMaskKernel(const CPUContext& dev_ctx, const DenseTensor& x, int maxlen,
                        DataType /*dtype*/, DenseTensor* y) {
  int64_t width = maxlen;
  if (maxlen < 0) {
    width = 0;
    for (int64_t i = 0; i < x.numel(); ++i) width = std::max(width, GetElement(x, i).to<int64_t>());
  }
  DDim dims = x.dims();
  dims.push_back(width);
  y->Resize(dims);
  std::fill_n(dev_ctx.Alloc(y), y->nbytes(), std::byte{0});
  for (int64_t i = 0; i < x.numel(); ++i) {
    const auto length = GetElement(x, i).to<double>();
    for (int64_t j = 0; j < width && j < length; ++j) SetElement(1, i * width + j, y);
  }
}

// Reduces `length` rows, at least one, into `out`.
template <typename T>
void PoolRows(SequencePoolType type, const T* x, int64_t length, int64_t width, T* out) {
  using enum SequencePoolType;
  std::copy_n(type == kLast ? x + (length - 1) * width : x, width, out);
  if (type == kFirst || type == kLast) return;
  for (const T* row = x + width; row < x + length * width; row += width) {
    if (type == kMax) {
      for (int64_t j = 0; j < width; ++j) out[j] = std::max(out[j], row[j]);
    } else {
      for (int64_t j = 0; j < width; ++j) out[j] += row[j];
    }
  }
  if (type == kAverage || type == kSqrt) {
    const T divisor = type == kSqrt ? std::sqrt(static_cast<T>(length)) : length;
    for (int64_t j = 0; j < width; ++j) out[j] /= divisor;
  }
}

template <typename T, typename Context>
void SequencePoolKernel(const Context& dev_ctx, const DenseTensor& x, SequencePoolType type,
                        float pad_value, DenseTensor* out) {
  const Sequences sequences(x);
  const int64_t width = RowSize(x);
  T* pooled = dev_ctx.template Alloc<T>(out);
  for (int64_t i = 0; i < sequences.count(); ++i, pooled += width) {
    if (sequences.length(i) == 0) {
      std::fill_n(pooled, width, pad_value);
    } else {
      PoolRows(type, x.data<T>() + sequences.first(i) * width, sequences.length(i), width, pooled);
    }
  }
}

// Lays each row's window out as one row of a matrix, which one product with the filter finishes.
template <typename T, typename Context>
void SequenceConvKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor* padding,
                        const DenseTensor& filter, bool padding_trainable, int length, int start,
                        DenseTensor* out) {
  const Sequences sequences(x);
  const int64_t rows = x.dims()[0];
  const int64_t width = x.dims()[1];
  const int64_t window_size = filter.dims()[0];
  const int64_t rows_before = std::max<int64_t>(-int64_t{start}, 0);
  ScratchGuard scratch(dev_ctx);
  T* windows = scratch.Alloc<T>(MultiplyDims(rows, window_size));
  T* to = windows;
  for (int64_t i = 0; i < sequences.count() && width > 0; ++i) {
    const int64_t end = sequences.length(i);
    for (int64_t row = 0; row < end; ++row) {
      for (int64_t source = row + start; source < row + start + length; ++source) {
        if (source >= 0 && source < end) {
          to = std::copy_n(x.data<T>() + (sequences.first(i) + source) * width, width, to);
        } else if (padding_trainable) {
          const int64_t padding_row = rows_before + (source < 0 ? source : source - end);
          to = std::copy_n(padding->data<T>() + padding_row * width, width, to);
        } else {
          to = std::fill_n(to, width, T{0});
        }
      }
    }
  }
  const int64_t columns = filter.dims()[1];
  funcs::Gemm<T>(dev_ctx, rows, columns, window_size, {windows, window_size},
                 {filter.data<T>(), columns}, dev_ctx.template Alloc<T>(out), columns);
}

}  // namespace

PD_REGISTER_KERNEL_FOR_ALL_DTYPE(sequence_concat, CPU, ALL_LAYOUT, SequenceConcatKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(sequence_expand, CPU, ALL_LAYOUT, SequenceExpandKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(sequence_reverse, CPU, ALL_LAYOUT, SequenceReverseKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(sequence_pad, CPU, ALL_LAYOUT, SequencePadKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(sequence_unpad, CPU, ALL_LAYOUT, SequenceUnpadKernel) {
  kernel->InputAt(1).SetDataType(DataType::INT64);
}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(sequence_mask, CPU, ALL_LAYOUT, SequenceMaskKernel) {}
PD_REGISTER_KERNEL(sequence_pool, CPU, ALL_LAYOUT, SequencePoolKernel, float, double) {}
PD_REGISTER_KERNEL(sequence_conv, CPU, ALL_LAYOUT, SequenceConvKernel, float, double) {}

}  // namespace skiff::phi
