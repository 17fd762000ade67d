// Each kernel is written once, for a dense gradient and for a SelectedRows.

#include <cmath>

#include "skiff/phi/infermeta/optimizer.h"
#include "skiff/phi/kernels/cpu/common.h"
#include "skiff/phi/kernels/funcs/selected_rows.h"

namespace skiff::phi {
namespace {

// The new state, holding the old. Where the executor has given both one memory, nothing is copied.
template <typename T>
T* Updatable(const CPUContext& dev_ctx, const DenseTensor& state, DenseTensor* out) {
  Copy(dev_ctx, state, out);
  return out->data<T>();
}

// Calls `update(i, g)` for each element i of the parameter, with its gradient.
template <typename T, typename Update>
void ForEachElement(const CPUContext& dev_ctx, const DenseTensor& grad, bool /*only_named_rows*/,
                    const Update& update) {
  const T* g = grad.data<T>();
  dev_ctx.ParallelFor(grad.numel(), 4, [&update, g](int64_t begin, int64_t end) {
    const Update local = update;  // Its numbers then stay in registers, and the loop vectorises.
    for (int64_t i = begin; i < end; ++i) local(i, g[i]);
  });
}

template <typename T, typename Update>
void ForEachElement(const CPUContext& dev_ctx, const SelectedRows& grad, bool only_named_rows,
                    const Update& update) {
  const funcs::MergedRows<T> merged(dev_ctx, grad);
  const std::span<const int64_t> rows = merged.rows();
  const int64_t width = merged.width();
  if (width == 0) return;
  const int64_t count = only_named_rows ? std::ssize(rows) : grad.height();
  dev_ctx.ParallelFor(count, 4 * width, [&](int64_t begin, int64_t end) {
    const Update local = update;
    int64_t next = only_named_rows ? begin : std::ranges::lower_bound(rows, begin) - rows.begin();
    for (int64_t turn = begin; turn < end; ++turn) {
      const int64_t row = only_named_rows ? rows[turn] : turn;
      const T* g = next < std::ssize(rows) && rows[next] == row ? merged.At(next++) : nullptr;
      for (int64_t i = 0; i < width; ++i) local(row * width + i, g != nullptr ? g[i] : T{0});
    }
  });
}

template <typename T, typename Grad>
void SgdKernel(const CPUContext& dev_ctx, const DenseTensor& param, const Grad& grad,
               const DenseTensor& learning_rate, DenseTensor* param_out) {
  const T rate = *learning_rate.data<T>();
  T* p = Updatable<T>(dev_ctx, param, param_out);
  ForEachElement<T>(dev_ctx, grad, true, [=](int64_t i, T g) { p[i] -= rate * g; });
}

template <typename T, typename Grad>
void MomentumKernel(const CPUContext& dev_ctx, const DenseTensor& param, const Grad& grad,
                    const DenseTensor& learning_rate, const DenseTensor& velocity, float mu,
                    bool use_nesterov, Regularization method, float coeff, float rescale_grad,
                    DenseTensor* param_out, DenseTensor* velocity_out) {
  const T rate = *learning_rate.data<T>();
  const T decay = method == Regularization::kL2Decay ? coeff : 0;
  T* p = Updatable<T>(dev_ctx, param, param_out);
  T* v = Updatable<T>(dev_ctx, velocity, velocity_out);
  ForEachElement<T>(dev_ctx, grad, false, [=](int64_t i, T g) {
    g = g * rescale_grad + decay * p[i];
    const T moving = v[i] = mu * v[i] + g;
    p[i] -= rate * (use_nesterov ? g + mu * moving : moving);
  });
}

template <typename T, typename Grad>
void AdamWKernel(const CPUContext& dev_ctx, const DenseTensor& param, const Grad& grad,
                 const DenseTensor& learning_rate, const DenseTensor& moment1,
                 const DenseTensor& moment2, const DenseTensor& beta1_pow,
                 const DenseTensor& beta2_pow, float beta1, float beta2, float epsilon,
                 bool lazy_mode, float lr_ratio, float coeff, bool with_decay,
                 DenseTensor* param_out, DenseTensor* moment1_out, DenseTensor* moment2_out,
                 DenseTensor* beta1_pow_out, DenseTensor* beta2_pow_out) {
  T* p = Updatable<T>(dev_ctx, param, param_out);
  T* m = Updatable<T>(dev_ctx, moment1, moment1_out);
  T* v = Updatable<T>(dev_ctx, moment2, moment2_out);
  constexpr bool kIsSparse = Grad::kType == TensorType::kSelectedRows;
  // For a sparse gradient, Paddle advances the powers before it uses them.
  const T power1 = *beta1_pow.data<T>() * (kIsSparse ? beta1 : 1);
  const T power2 = *beta2_pow.data<T>() * (kIsSparse ? beta2 : 1);
  *Updatable<T>(dev_ctx, beta1_pow, beta1_pow_out) *= beta1;
  *Updatable<T>(dev_ctx, beta2_pow, beta2_pow_out) *= beta2;
  const T rate = *learning_rate.data<T>() * lr_ratio;
  T decay = with_decay ? rate * coeff : 0;
  if (kIsSparse && lazy_mode && decay != 0) {
    // As in Paddle, even the rows that are otherwise left alone decay.
    ForEachElement<T>(dev_ctx, *param_out, false, [=](int64_t i, T old) { p[i] -= decay * old; });
    decay = 0;
  }
  // Both corrections move out of the loop, which then has one root and one division.
  const T root = std::sqrt(1 - power2);
  const T step = rate * root / (1 - power1);
  const T floor = epsilon * root;
  ForEachElement<T>(dev_ctx, grad, lazy_mode, [=](int64_t i, T g) {
    const T mean = m[i] = beta1 * m[i] + (T{1} - beta1) * g;
    const T square = v[i] = beta2 * v[i] + (T{1} - beta2) * g * g;
    p[i] = p[i] - decay * p[i] - step * (mean / (std::sqrt(square) + floor));
  });
}

template <typename T, typename Grad>
void AdamKernel(const CPUContext& dev_ctx, const DenseTensor& param, const Grad& grad,
                const DenseTensor& learning_rate, const DenseTensor& moment1,
                const DenseTensor& moment2, const DenseTensor& beta1_pow,
                const DenseTensor& beta2_pow, float beta1, float beta2, float epsilon,
                bool lazy_mode, DenseTensor* param_out, DenseTensor* moment1_out,
                DenseTensor* moment2_out, DenseTensor* beta1_pow_out, DenseTensor* beta2_pow_out) {
  AdamWKernel<T>(dev_ctx, param, grad, learning_rate, moment1, moment2, beta1_pow, beta2_pow, beta1,
                 beta2, epsilon, lazy_mode, /*lr_ratio=*/1, /*coeff=*/0, /*with_decay=*/false,
                 param_out, moment1_out, moment2_out, beta1_pow_out, beta2_pow_out);
}

// In several sums, so that the additions do not wait for one another.
template <typename T>
T SumOfSquares(std::span<const T> x) {
  constexpr size_t kSums = 8;
  double sums[kSums] = {};
  size_t i = 0;
  for (; i + kSums <= x.size(); i += kSums) {
    for (size_t j = 0; j < kSums; ++j) sums[j] += static_cast<double>(x[i + j]) * x[i + j];
  }
  double total = 0;
  for (; i < x.size(); ++i) total += static_cast<double>(x[i]) * x[i];
  for (const double sum : sums) total += sum;
  return static_cast<T>(total);
}

template <typename T, typename Tensor>
void SquaredL2NormKernel(const CPUContext& dev_ctx, const Tensor& x, DenseTensor* out) {
  if constexpr (Tensor::kType == TensorType::kDense) {
    *dev_ctx.Alloc<T>(out) = SumOfSquares(std::span(x.template data<T>(), x.numel()));
  } else {
    *dev_ctx.Alloc<T>(out) = SumOfSquares(funcs::MergedRows<T>(dev_ctx, x).values());
  }
}

template <typename T, typename Context>
void SquaredL2NormGradKernel(const Context& dev_ctx, const DenseTensor& x,
                             const DenseTensor& out_grad, DenseTensor* x_grad) {
  const T factor = 2 * *out_grad.data<T>();
  T* to = dev_ctx.template Alloc<T>(x_grad);
  ForEachElement<T>(dev_ctx, x, false, [=](int64_t i, T element) { to[i] = factor * element; });
}

// The learning rate, which is the third input, may have another dtype than the parameter.
void CastLearningRate(const KernelKey& key, Kernel* kernel) {
  if (kernel->inputs().size() > 2) kernel->InputAt(2).SetDataType(key.dtype());
}

}  // namespace

#define REGISTER_FOR(Tensor, name, function)                                               \
  SKIFF_REGISTER_KERNEL(__COUNTER__, #name, CPU, ALL_LAYOUT, (function<T, Tensor>), float, \
                        double) {                                                          \
    CastLearningRate(kernel_key, kernel);                                                  \
  }
#define REGISTER_DENSE_AND_SPARSE(name, function) \
  REGISTER_FOR(DenseTensor, name, function)       \
  REGISTER_FOR(SelectedRows, name, function)

REGISTER_DENSE_AND_SPARSE(sgd, SgdKernel)
REGISTER_DENSE_AND_SPARSE(momentum, MomentumKernel)
REGISTER_DENSE_AND_SPARSE(adam, AdamKernel)
REGISTER_DENSE_AND_SPARSE(adamw, AdamWKernel)
REGISTER_DENSE_AND_SPARSE(squared_l2_norm, SquaredL2NormKernel)
PD_REGISTER_KERNEL(squared_l2_norm_grad, CPU, ALL_LAYOUT, SquaredL2NormGradKernel, float, double) {}

}  // namespace skiff::phi
