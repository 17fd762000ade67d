#include "skiff/phi/infermeta/loss.h"

#include <algorithm>
#include <cmath>

#include "skiff/phi/kernels/funcs/gradient.h"
#include "skiff/phi/kernels/funcs/optional.h"

namespace skiff::phi {
namespace {

using enum LossReduction;

// Sets each element of `out`, if that is wanted, to `value(index)`.
template <typename T, typename Value>
void Generate(const CPUContext& dev_ctx, DenseTensor* out, const Value& value) {
  if (out == nullptr) return;
  constexpr int64_t kCost = 8;  // Most of these take a logarithm.
  T* to = dev_ctx.Alloc<T>(out);
  dev_ctx.ParallelFor(out->numel(), kCost, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) to[i] = static_cast<T>(value(i));
  });
}

// What sigmoid_cross_entropy_with_logits and its gradient read.
template <typename T>
class Logits {
 public:
  Logits(const DenseTensor& x, const DenseTensor& label, const DenseTensor* pos_weight,
         bool normalize, int ignore_index, bool weigh_all)
      : x_(x.data<T>()),
        labels_(label.data<T>()),
        weights_(funcs::DataOrNull<T>(pos_weight)),
        ignored_(static_cast<T>(ignore_index)),
        weigh_all_(weigh_all) {
    if (!normalize) return;
    const int64_t counted = x.numel() - std::count(labels_, labels_ + x.numel(), ignored_);
    divisor_ = static_cast<T>(std::max<int64_t>(counted, 1));
  }

  T Loss(int64_t i) const {
    const T x = x_[i];
    const T loss = LinearSlope(i) * x + Weight(i) * std::log1p(std::exp(-std::abs(x)));
    return IsIgnored(i) ? 0 : loss / divisor_;
  }

  T Slope(int64_t i) const {
    const T tail = Weight(i) / (1 + std::exp(std::abs(x_[i])));
    return IsIgnored(i) ? 0 : (LinearSlope(i) + (x_[i] < 0 ? tail : -tail)) / divisor_;
  }

 private:
  bool IsIgnored(int64_t i) const { return std::trunc(labels_[i]) == ignored_; }
  T Weight(int64_t i) const { return weights_ == nullptr ? 1 : weights_[i]; }
  // -log(sigmoid(x)) is max(-x, 0) + log(1 + exp(-|x|)), which cannot overflow.
  T LinearSlope(int64_t i) const {
    return 1 - labels_[i] - (x_[i] < 0 ? (weigh_all_ ? Weight(i) : 1) : 0);
  }

  const T* x_;
  const T* labels_;
  const T* weights_;
  T ignored_;
  bool weigh_all_;
  T divisor_ = 1;
};

template <typename T, typename Context>
void SigmoidCrossEntropyKernel(const Context& dev_ctx, const DenseTensor& x,
                               const DenseTensor& label, const DenseTensor* pos_weight,
                               bool normalize, int ignore_index, bool weigh_all, DenseTensor* out) {
  const Logits<T> logits(x, label, pos_weight, normalize, ignore_index, weigh_all);
  Generate<T>(dev_ctx, out, [&](int64_t i) { return logits.Loss(i); });
}

template <typename T, typename Context>
void SigmoidCrossEntropyGradKernel(const Context& dev_ctx, const DenseTensor& x,
                                   const DenseTensor& label, const DenseTensor* pos_weight,
                                   const DenseTensor& out_grad, bool normalize, int ignore_index,
                                   bool weigh_all, DenseTensor* x_grad) {
  const Logits<T> logits(x, label, pos_weight, normalize, ignore_index, weigh_all);
  Generate<T>(dev_ctx, x_grad, [&](int64_t i) { return out_grad.data<T>()[i] * logits.Slope(i); });
}

template <typename T, typename Context>
void BceLossKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor& label,
                   DenseTensor* out) {
  Generate<T>(dev_ctx, out, [&](int64_t i) {
    const T p = x.data<T>()[i];
    const T truth = label.data<T>()[i];
    PADDLE_ENFORCE(!(p < 0 || p > 1),
                   errors::InvalidArgument("X holds %s, which is no probability", p));
    return (truth - 1) * std::max<T>(std::log(1 - p), -100) -
           truth * std::max<T>(std::log(p), -100);
  });
}

template <typename T, typename Context>
void BceLossGradKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor& label,
                       const DenseTensor& out_grad, DenseTensor* x_grad) {
  Generate<T>(dev_ctx, x_grad, [&](int64_t i) {
    const T p = x.data<T>()[i];
    return out_grad.data<T>()[i] * (p - label.data<T>()[i]) / std::max<T>(p * (1 - p), 1e-12);
  });
}

// Without a reduction, `out` gets each `loss(index)`. With one, it gets their sum over `divisor`.
template <typename T, typename Loss>
void Collect(const CPUContext& dev_ctx, LossReduction reduction, int64_t count, double divisor,
             const Loss& loss, DenseTensor* out) {
  if (reduction == kNone) return Generate<T>(dev_ctx, out, loss);
  double sum = 0;
  for (int64_t i = 0; i < count; ++i) sum += loss(i);
  *dev_ctx.Alloc<T>(out) = static_cast<T>(sum / divisor);
}

double KlDivisor(const DenseTensor& x, LossReduction reduction) {
  if (reduction == kBatchMean && x.rank() > 0) return std::max<double>(x.dims()[0], 1);
  return reduction == kMean ? x.numel() : 1;
}

template <typename T>
T TargetProbability(T target, bool is_log) {
  return is_log ? std::exp(target) : std::max<T>(target, 0);
}

template <typename T, typename Context>
void KlDivLossKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor& target,
                     LossReduction reduction, bool log_target, DenseTensor* out) {
  const auto loss = [&](int64_t i) {
    const T given = target.data<T>()[i];
    const T p = TargetProbability(given, log_target);
    return p == 0 ? 0 : p * ((log_target ? given : std::log(p)) - x.data<T>()[i]);
  };
  Collect<T>(dev_ctx, reduction, x.numel(), KlDivisor(x, reduction), loss, out);
}

template <typename T, typename Context>
void KlDivLossGradKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor& target,
                         const DenseTensor& loss_grad, LossReduction reduction, bool log_target,
                         DenseTensor* x_grad) {
  const double divisor = KlDivisor(x, reduction);
  Generate<T>(dev_ctx, x_grad, [&](int64_t i) {
    return -TargetProbability(target.data<T>()[i], log_target) *
           loss_grad.data<T>()[reduction == kNone ? i : 0] / divisor;
  });
}

// The element of X that each label of nll_loss picks.
template <typename T>
struct Picks {
  bool IsIgnored(int64_t i) const { return labels[i] == ignore_index; }
  int64_t Class(int64_t i) const {
    PADDLE_ENFORCE(
        labels[i] >= 0 && labels[i] < split.size,
        errors::OutOfRange("Label holds %d, but there are %d classes", labels[i], split.size));
    return labels[i];
  }
  int64_t Offset(int64_t i) const {
    return (i / split.inner * split.size + Class(i)) * split.inner + i % split.inner;
  }
  T Weight(int64_t i) const {
    return IsIgnored(i) ? 0 : weights == nullptr ? 1 : weights[Class(i)];
  }

  AxisSplit split;
  const int64_t* labels;
  const T* weights;
  int64_t ignore_index;
};

double NllDivisor(double total_weight, LossReduction reduction) {
  return reduction == kMean && total_weight != 0 ? total_weight : 1;
}

template <typename T, typename Context>
void NllLossKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor& label,
                   const DenseTensor* weight, int64_t ignore_index, LossReduction reduction,
                   DenseTensor* out, DenseTensor* total_weight) {
  const Picks<T> picks{SplitAtAxis(x, 1), label.data<int64_t>(), funcs::DataOrNull<T>(weight),
                       ignore_index};
  double total = 0;
  for (int64_t i = 0; i < label.numel(); ++i) total += picks.Weight(i);
  *dev_ctx.template Alloc<T>(total_weight) = static_cast<T>(total);
  const auto loss = [&](int64_t i) {
    return picks.IsIgnored(i) ? 0 : -picks.Weight(i) * x.data<T>()[picks.Offset(i)];
  };
  Collect<T>(dev_ctx, reduction, label.numel(), NllDivisor(total, reduction), loss, out);
}

template <typename T, typename Context>
void NllLossGradKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor& label,
                       const DenseTensor* weight, const DenseTensor& total_weight,
                       const DenseTensor& out_grad, int64_t ignore_index, LossReduction reduction,
                       DenseTensor* x_grad) {
  const Picks<T> picks{SplitAtAxis(x, 1), label.data<int64_t>(), funcs::DataOrNull<T>(weight),
                       ignore_index};
  const auto divisor = static_cast<T>(NllDivisor(*total_weight.data<T>(), reduction));
  T* to = funcs::AllocZeros<T>(dev_ctx, x_grad);
  for (int64_t i = 0; i < label.numel(); ++i) {
    if (picks.IsIgnored(i)) continue;
    to[picks.Offset(i)] =
        -picks.Weight(i) * out_grad.data<T>()[reduction == kNone ? i : 0] / divisor;
  }
}

template <typename T, typename Context>
void HuberLossKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor& y,
                     float delta, DenseTensor* out, DenseTensor* residual) {
  Generate<T>(dev_ctx, residual, [&](int64_t i) { return y.data<T>()[i] - x.data<T>()[i]; });
  Generate<T>(dev_ctx, out, [&](int64_t i) {
    const T size = std::abs(residual->data<T>()[i]);
    return size <= delta ? size * size / 2 : delta * (size - delta / 2);
  });
}

template <typename T, typename Context>
void HuberLossGradKernel(const Context& dev_ctx, const DenseTensor& residual,
                         const DenseTensor& out_grad, float delta, DenseTensor* x_grad,
                         DenseTensor* y_grad) {
  const auto by_y = [&](int64_t i) {
    return std::clamp<T>(residual.data<T>()[i], -delta, delta) * out_grad.data<T>()[i];
  };
  Generate<T>(dev_ctx, x_grad, [&](int64_t i) { return -by_y(i); });
  Generate<T>(dev_ctx, y_grad, by_y);
}

template <typename T, typename Context>
void LabelSmoothKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor* prior,
                       float epsilon, DenseTensor* out) {
  const int64_t classes = x.dims().back();
  Generate<T>(dev_ctx, out, [&](int64_t i) {
    const T usual = prior == nullptr ? T{1} / classes : prior->data<T>()[i % classes];
    return (1 - epsilon) * x.data<T>()[i] + epsilon * usual;
  });
}

template <typename T, typename Context>
void LabelSmoothGradKernel(const Context& dev_ctx, const DenseTensor& out_grad, float epsilon,
                           DenseTensor* x_grad) {
  Generate<T>(dev_ctx, x_grad, [&](int64_t i) { return (1 - epsilon) * out_grad.data<T>()[i]; });
}

}  // namespace

PD_REGISTER_KERNEL(sigmoid_cross_entropy_with_logits, CPU, ALL_LAYOUT, SigmoidCrossEntropyKernel,
                   float, double) {}
PD_REGISTER_KERNEL(sigmoid_cross_entropy_with_logits_grad, CPU, ALL_LAYOUT,
                   SigmoidCrossEntropyGradKernel, float, double) {}
PD_REGISTER_KERNEL(bce_loss, CPU, ALL_LAYOUT, BceLossKernel, float, double) {}
PD_REGISTER_KERNEL(bce_loss_grad, CPU, ALL_LAYOUT, BceLossGradKernel, float, double) {}
PD_REGISTER_KERNEL(kldiv_loss, CPU, ALL_LAYOUT, KlDivLossKernel, float, double) {}
PD_REGISTER_KERNEL(kldiv_loss_grad, CPU, ALL_LAYOUT, KlDivLossGradKernel, float, double) {}
PD_REGISTER_KERNEL(nll_loss, CPU, ALL_LAYOUT, NllLossKernel, float, double) {
  kernel->InputAt(1).SetDataType(DataType::INT64);
}
PD_REGISTER_KERNEL(nll_loss_grad, CPU, ALL_LAYOUT, NllLossGradKernel, float, double) {
  kernel->InputAt(1).SetDataType(DataType::INT64);
}
PD_REGISTER_KERNEL(huber_loss, CPU, ALL_LAYOUT, HuberLossKernel, float, double) {}
PD_REGISTER_KERNEL(huber_loss_grad, CPU, ALL_LAYOUT, HuberLossGradKernel, float, double) {}
PD_REGISTER_KERNEL(label_smooth, CPU, ALL_LAYOUT, LabelSmoothKernel, float, double) {}
PD_REGISTER_KERNEL(label_smooth_grad, CPU, ALL_LAYOUT, LabelSmoothGradKernel, float, double) {}

}  // namespace skiff::phi
