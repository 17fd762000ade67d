#include <algorithm>
#include <cmath>
#include <optional>

#include "skiff/phi/kernels/cpu/common.h"
#include "skiff/phi/kernels/cpu/simd/softmax.h"
#include "skiff/phi/kernels/funcs/gradient.h"
#include "skiff/phi/kernels/funcs/reduce.h"
#include "skiff/phi/kernels/funcs/sequences.h"

namespace skiff::phi {
namespace {

constexpr int64_t kExpCost = 4;  // An exponential takes about as long as moving this many elements.

// Calls `visit(line, first)` for each line along the axis, with the offset of its first element.
template <typename Visit>
void ForEachLine(const CPUContext& dev_ctx, const AxisSplit& split, const Visit& visit) {
  dev_ctx.ParallelFor(split.outer * split.inner, split.size * kExpCost,
                      [&](int64_t begin, int64_t end) {
                        for (int64_t line = begin; line < end; ++line) {
                          visit(line, funcs::LineStart(split, line));
                        }
                      });
}

// Writes x - max(x), raised to the lowest shifted logit, and returns the sum of its exponentials.
template <typename T>
double ShiftLogits(const T* x, int64_t size, int64_t stride, T* out) {
  T largest = -std::numeric_limits<T>::infinity();
  for (int64_t i = 0; i < size * stride; i += stride) largest = std::max(largest, x[i]);
  double sum = 0;
  for (int64_t i = 0; i < size * stride; i += stride) {
    out[i] = std::max<T>(x[i] - largest, simd::kLowestShiftedLogit);
    sum += std::exp(out[i]);
  }
  return sum;
}

void Softmax(const CPUContext& dev_ctx, const AxisSplit& split, const double* x, double* out) {
  ForEachLine(dev_ctx, split, [&](int64_t /*line*/, int64_t first) {
    const double sum = ShiftLogits(x + first, split.size, split.inner, out + first);
    for (int64_t i = first; i < first + split.size * split.inner; i += split.inner) {
      out[i] = std::exp(out[i]) / sum;
    }
  });
}

void Softmax(const CPUContext& dev_ctx, const AxisSplit& split, const float* x, float* out) {
  const int64_t size = split.size;
  const int64_t inner = split.inner;
  if (size == 0) return;
  if (inner == 1) {
    dev_ctx.ParallelFor(split.outer, size * kExpCost, [&](int64_t begin, int64_t end) {
      simd::SoftmaxRows(x + begin * size, end - begin, size, out + begin * size);
    });
    return;
  }
  constexpr int64_t kWidth = 256;  // Columns in one share, so that threads can split one picture.
  const int64_t shares = CeilDiv(inner, kWidth);
  const int64_t cost = size * std::min(inner, kWidth) * kExpCost;
  dev_ctx.ParallelFor(split.outer * shares, cost, [&](int64_t begin, int64_t end) {
    for (int64_t share = begin; share < end; ++share) {
      const int64_t column = share % shares * kWidth;
      const int64_t first = share / shares * size * inner + column;
      simd::SoftmaxColumns(x + first, std::min(kWidth, inner - column), size, inner, out + first);
    }
  });
}

template <typename T, typename Context>
void SoftmaxKernel(const Context& dev_ctx, const DenseTensor& x, int axis, DenseTensor* out) {
  Softmax(dev_ctx, SplitAtAxis(x, axis), x.data<T>(), dev_ctx.template Alloc<T>(out));
}

template <typename T, typename Context>
void SequenceSoftmaxKernel(const Context& dev_ctx, const DenseTensor& x, DenseTensor* out) {
  const funcs::Sequences sequences(x);
  T* result = dev_ctx.template Alloc<T>(out);
  for (int64_t i = 0; i < sequences.count(); ++i) {
    const int64_t first = sequences.first(i);
    Softmax(dev_ctx, {1, sequences.length(i), 1}, x.data<T>() + first, result + first);
  }
}

template <typename T, typename Context>
void LogSoftmaxKernel(const Context& dev_ctx, const DenseTensor& x, int axis, DenseTensor* out) {
  const AxisSplit split = SplitAtAxis(x, axis);
  const T* in = x.data<T>();
  T* result = dev_ctx.template Alloc<T>(out);
  ForEachLine(dev_ctx, split, [&](int64_t /*line*/, int64_t first) {
    const auto log_sum =
        static_cast<T>(std::log(ShiftLogits(in + first, split.size, split.inner, result + first)));
    for (int64_t i = first; i < first + split.size * split.inner; i += split.inner) {
      result[i] -= log_sum;
    }
  });
}

// Paddle keeps the loss of an impossible class finite, so that a weight of 0 can cancel it.
template <typename T>
T NegativeLog(T probability) {
  constexpr T kLimit = static_cast<T>(1e20);
  return std::clamp(-std::log(probability), -kLimit, kLimit);
}

// The class that `label` holds for a line, or nothing if it is ignored.
std::optional<int64_t> LabelledClass(const DenseTensor& label, int64_t line, int64_t classes,
                                     int ignore_index) {
  const auto index = GetElement(label, line).to<int64_t>();
  if (index == ignore_index) return std::nullopt;
  PADDLE_ENFORCE(
      index >= 0 && index < classes,
      errors::OutOfRange("Label holds %d, but there are %d classes and ignore_index is %d", index,
                         classes, ignore_index));
  return index;
}

template <typename T, typename Context>
void CrossEntropyWithSoftmaxKernel(const Context& dev_ctx, const DenseTensor& logits,
                                   const DenseTensor& label, bool soft_label, bool use_softmax,
                                   int ignore_index, int axis, DenseTensor* softmax,
                                   DenseTensor* loss) {
  const AxisSplit split = SplitAtAxis(logits, axis);
  T* probabilities = dev_ctx.template Alloc<T>(softmax);
  T* losses = dev_ctx.template Alloc<T>(loss);
  if (use_softmax) {
    Softmax(dev_ctx, split, logits.data<T>(), probabilities);
  } else {
    std::copy_n(logits.data<T>(), logits.numel(), probabilities);
  }

  ForEachLine(dev_ctx, split, [&](int64_t line, int64_t first) {
    losses[line] = 0;
    if (soft_label) {
      const T* weights = label.data<T>();
      for (int64_t i = first; i < first + split.size * split.inner; i += split.inner) {
        losses[line] += weights[i] * NegativeLog(probabilities[i]);
      }
    } else if (const auto index = LabelledClass(label, line, split.size, ignore_index)) {
      losses[line] = NegativeLog(probabilities[first + *index * split.inner]);
    }
  });
}

// Sets each element of a line to `value(offset)`.
template <typename T, typename Value>
void FillLine(const AxisSplit& split, int64_t first, T* out, const Value& value) {
  if (split.inner == 1) {  // Apart, so that it is vectorised.
    for (int64_t i = first; i < first + split.size; ++i) out[i] = value(i);
    return;
  }
  for (int64_t i = first; i < first + split.size * split.inner; i += split.inner) out[i] = value(i);
}

template <typename T, typename Context>
void SoftmaxGradKernel(const Context& dev_ctx, const DenseTensor& out, const DenseTensor& out_grad,
                       int axis, DenseTensor* x_grad) {
  const AxisSplit split = SplitAtAxis(out, axis);
  const T* p = out.data<T>();
  const T* from = out_grad.data<T>();
  T* to = dev_ctx.template Alloc<T>(x_grad);
  ForEachLine(dev_ctx, split, [&](int64_t /*line*/, int64_t first) {
    const auto mean = static_cast<T>(funcs::Dot(p + first, from + first, split.size, split.inner));
    FillLine(split, first, to, [=](int64_t i) { return p[i] * (from[i] - mean); });
  });
}

template <typename T, typename Context>
void LogSoftmaxGradKernel(const Context& dev_ctx, const DenseTensor& out,
                          const DenseTensor& out_grad, int axis, DenseTensor* x_grad) {
  const AxisSplit split = SplitAtAxis(out, axis);
  const T* logs = out.data<T>();
  const T* from = out_grad.data<T>();
  T* to = dev_ctx.template Alloc<T>(x_grad);
  ForEachLine(dev_ctx, split, [&](int64_t /*line*/, int64_t first) {
    double sum = 0;
    for (int64_t i = 0; i < split.size; ++i) sum += from[first + i * split.inner];
    FillLine(split, first, to, [=](int64_t i) { return from[i] - std::exp(logs[i]) * sum; });
  });
}

// The loss of an impossible class is a constant. Paddle's infinite slope would ruin every weight.
template <typename T>
T NegativeLogSlope(T probability) {
  return probability == 0 ? 0 : -1 / probability;
}

template <typename T, typename Context>
void CrossEntropyWithSoftmaxGradKernel(const Context& dev_ctx, const DenseTensor& label,
                                       const DenseTensor& softmax, const DenseTensor& loss_grad,
                                       bool soft_label, bool use_softmax, int ignore_index,
                                       int axis, DenseTensor* logits_grad) {
  const AxisSplit split = SplitAtAxis(softmax, axis);
  const T* p = softmax.data<T>();
  const T* weights = soft_label ? label.data<T>() : nullptr;
  const T* from = loss_grad.data<T>();
  T* to = dev_ctx.template Alloc<T>(logits_grad);
  ForEachLine(dev_ctx, split, [&](int64_t line, int64_t first) {
    const T factor = from[line];
    const auto fill = [&](const auto& value) { FillLine(split, first, to, value); };
    if (soft_label) {
      if (use_softmax) return fill([=](int64_t i) { return factor * (p[i] - weights[i]); });
      return fill([=](int64_t i) { return factor * weights[i] * NegativeLogSlope(p[i]); });
    }
    const auto index = LabelledClass(label, line, split.size, ignore_index);
    const auto zero = [](int64_t /*i*/) { return T{0}; };
    if (!index) return fill(zero);
    const int64_t at = first + *index * split.inner;
    const T slope = use_softmax ? p[at] - 1 : NegativeLogSlope(p[at]);
    use_softmax ? fill([=](int64_t i) { return factor * p[i]; }) : fill(zero);
    to[at] = factor * slope;
  });
}

}  // namespace

PD_REGISTER_KERNEL(softmax, CPU, ALL_LAYOUT, SoftmaxKernel, float, double) {}
PD_REGISTER_KERNEL(softmax, CPU, NHWC, SoftmaxKernel, float) {}
PD_REGISTER_KERNEL(sequence_softmax, CPU, ALL_LAYOUT, SequenceSoftmaxKernel, float, double) {}
PD_REGISTER_KERNEL(log_softmax, CPU, ALL_LAYOUT, LogSoftmaxKernel, float, double) {}
PD_REGISTER_KERNEL(log_softmax, CPU, NHWC, LogSoftmaxKernel, float) {}
PD_REGISTER_KERNEL(cross_entropy_with_softmax, CPU, ALL_LAYOUT, CrossEntropyWithSoftmaxKernel,
                   float, double) {}

PD_REGISTER_KERNEL(softmax_grad, CPU, ALL_LAYOUT, SoftmaxGradKernel, float, double) {}
PD_REGISTER_KERNEL(softmax_grad, CPU, NHWC, SoftmaxGradKernel, float) {}
PD_REGISTER_KERNEL(log_softmax_grad, CPU, ALL_LAYOUT, LogSoftmaxGradKernel, float, double) {}
PD_REGISTER_KERNEL(log_softmax_grad, CPU, NHWC, LogSoftmaxGradKernel, float) {}
PD_REGISTER_KERNEL(cross_entropy_with_softmax_grad, CPU, ALL_LAYOUT,
                   CrossEntropyWithSoftmaxGradKernel, float, double) {}

}  // namespace skiff::phi
