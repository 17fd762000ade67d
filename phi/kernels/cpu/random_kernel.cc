#include <cmath>
#include <numbers>

#include "skiff/phi/infermeta/unary.h"
#include "skiff/phi/kernels/funcs/dropout.h"
#include "skiff/phi/kernels/funcs/register.h"

namespace skiff::phi {
namespace {

uint64_t KeyOf(int64_t seed) { return RandomBits(seed, 0); }

// In [0, 1).
double Uniform(uint64_t key, uint64_t index) {
  return static_cast<double>(RandomBits(key, index) >> 11) * 0x1p-53;
}

// The Box-Muller transform.
double Normal(uint64_t key, uint64_t index) {
  return std::sqrt(-2 * std::log(1 - Uniform(key, 2 * index))) *
         std::cos(2 * std::numbers::pi * Uniform(key, 2 * index + 1));
}

template <typename T, typename Draw>
void FillWith(const CPUContext& dev_ctx, int seed, DenseTensor* out, const Draw& draw) {
  const uint64_t key = seed != 0 ? KeyOf(seed) : dev_ctx.generator().NextKey();
  T* to = dev_ctx.Alloc<T>(out);
  dev_ctx.ParallelFor(out->numel(), 8, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) to[i] = static_cast<T>(draw(key, i));
  });
}

template <typename T>
void UniformKernel(const CPUContext& dev_ctx, const IntArray& /*shape*/, DataType /*dtype*/,
                   int seed, float min, float max, DenseTensor* out) {
  FillWith<T>(dev_ctx, seed, out, [=](uint64_t key, int64_t i) {
    const auto value = static_cast<T>(min + (double{max} - min) * Uniform(key, i));
    return value == max ? T{min} : value;  // Rounding can reach it.
  });
}

template <typename T>
void GaussianKernel(const CPUContext& dev_ctx, const IntArray& /*shape*/, DataType /*dtype*/,
                    int seed, float mean, float deviation, DenseTensor* out) {
  FillWith<T>(dev_ctx, seed, out,
              [=](uint64_t key, int64_t i) { return mean + deviation * Normal(key, i); });
}

template <typename T>
void TruncatedGaussianKernel(const CPUContext& dev_ctx, const IntArray& /*shape*/,
                             DataType /*dtype*/, int seed, float mean, float deviation,
                             DenseTensor* out) {
  FillWith<T>(dev_ctx, seed, out, [=](uint64_t key, int64_t i) {
    for (uint64_t attempt = 0;; ++attempt) {
      const double value = Normal(RandomBits(key, i), attempt);
      if (std::abs(value) <= 2) return mean + deviation * value;
    }
  });
}

// What multiplies an element that is kept.
template <typename T>
T KeptFactor(float probability, DropoutMode mode, bool is_test) {
  if (mode == DropoutMode::kDownscaleInInference) return is_test ? 1 - probability : 1;
  return is_test || probability == 1 ? 1 : T{1} / (1 - probability);
}

template <typename T>
void ApplyMask(const CPUContext& dev_ctx, const DenseTensor& x, const uint8_t* mask, T factor,
               DenseTensor* out) {
  const T* from = x.data<T>();
  T* to = dev_ctx.Alloc<T>(out);
  dev_ctx.ParallelFor(x.numel(), 1, [=](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      const T kept = from[i] * factor;
      to[i] = mask == nullptr || mask[i] != 0 ? kept : 0;
    }
  });
}

// Each element draws by its row-major position, so that both layouts drop the same ones.
void DrawMask(const CPUContext& dev_ctx, const MetaTensor& x, uint64_t key, float probability,
              uint8_t* mask) {
  const bool interleaved = x.layout() == DataLayout::NHWC && x.rank() > 2;
  const int64_t channels = interleaved ? x.dims()[1] : 1;
  const int64_t plane = interleaved ? x.dims().Product(2, x.rank()) : 1;
  dev_ctx.ParallelFor(x.numel() / channels, 4 * channels, [=](int64_t begin, int64_t end) {
    for (int64_t pixel = begin; pixel < end; ++pixel) {
      const int64_t first =
          channels == 1 ? pixel : pixel / plane * channels * plane + pixel % plane;
      for (int64_t c = 0; c < channels; ++c) {
        mask[pixel * channels + c] = Uniform(key, first + c * plane) >= probability;
      }
    }
  });
}

template <typename T>
void DropoutKernel(const CPUContext& dev_ctx, const DenseTensor& x, const DenseTensor* seed_tensor,
                   float probability, DropoutMode mode, bool is_test, bool fix_seed, int seed,
                   DenseTensor* out, DenseTensor* mask_out) {
  ScratchGuard scratch(dev_ctx);
  uint8_t* mask = nullptr;
  if (!is_test) {
    const uint64_t key = funcs::DropoutKey(dev_ctx, seed_tensor, fix_seed, seed);
    mask =
        mask_out != nullptr ? dev_ctx.Alloc<uint8_t>(mask_out) : scratch.Alloc<uint8_t>(x.numel());
    DrawMask(dev_ctx, x, key, probability, mask);
  }
  ApplyMask(dev_ctx, x, mask, KeptFactor<T>(probability, mode, is_test), out);
}

template <typename T>
void DropoutGradKernel(const CPUContext& dev_ctx, const DenseTensor* mask,
                       const DenseTensor& out_grad, float probability, DropoutMode mode,
                       bool is_test, bool /*fix_seed*/, int /*seed*/, DenseTensor* x_grad) {
  PADDLE_ENFORCE(is_test || mask != nullptr, errors::NotFound("input Mask is missing"));
  ApplyMask(dev_ctx, out_grad, is_test ? nullptr : mask->data<uint8_t>(),
            KeptFactor<T>(probability, mode, is_test), x_grad);
}

void SeedKernel(const CPUContext& dev_ctx, int seed, DenseTensor* out) {
  *dev_ctx.Alloc<int>(out) =
      seed != 0 ? seed : static_cast<int>(dev_ctx.generator().NextKey() >> 33);
}

}  // namespace

SKIFF_REGISTER_ROW_MAJOR(uniform, UniformKernel<T>, float, double)
SKIFF_REGISTER_ROW_MAJOR(gaussian, GaussianKernel<T>, float, double)
SKIFF_REGISTER_ROW_MAJOR(truncated_gaussian_random, TruncatedGaussianKernel<T>, float, double)
SKIFF_REGISTER_IN_BOTH_LAYOUTS(dropout, DropoutKernel<T>, double)
SKIFF_REGISTER_IN_BOTH_LAYOUTS(dropout_grad, DropoutGradKernel<T>, double)
SKIFF_REGISTER_ROW_MAJOR(seed, SeedKernel, int)

}  // namespace skiff::phi
