#include "skiff/phi/kernels/cpu/simd/quantize.h"

#include <algorithm>
#include <cmath>

#include "skiff/phi/kernels/cpu/common.h"

namespace skiff::phi {
namespace {

constexpr int kWholeTensor = -1;  // As the axis along which scales lie.

int GreatestLevel(int bits, int qmax = 0) { return qmax > 0 ? qmax : (1 << (bits - 1)) - 1; }

simd::Quantization Levels(int greatest, int round_type, bool dequantize) {
  return {static_cast<float>(greatest), round_type == 1, dequantize};
}

AxisSplit SplitByScale(const DenseTensor& x, int axis) {
  return axis == kWholeTensor ? AxisSplit{1, 1, x.numel()} : SplitAtAxis(x, axis);
}

// Calls `visit(first, count, scale_index)` on runs of elements that share a scale.
template <typename Visit>
void ForEachRun(const CPUContext& dev_ctx, const DenseTensor& x, int axis, const Visit& visit) {
  const AxisSplit split = SplitByScale(x, axis);
  dev_ctx.ParallelFor(x.numel(), 1, [&](int64_t begin, int64_t end) {
    if (begin == end) return;
    int64_t index = begin / split.inner % split.size;
    for (int64_t count = split.inner - begin % split.inner; begin < end; count = split.inner) {
      visit(begin, std::min(count, end - begin), index);
      begin += count;
      if (++index == split.size) index = 0;
    }
  });
}

void FindAbsMax(const DenseTensor& x, int axis, float* scales) {
  const AxisSplit split = SplitByScale(x, axis);
  std::fill_n(scales, split.size, 0.0F);
  const float* end = x.data<float>() + x.numel();
  for (const auto* next = x.data<float>(); next != end;) {
    for (int64_t c = 0; c < split.size; ++c) {
      float greatest = scales[c];
      for (int64_t i = 0; i < split.inner; ++i) greatest = std::max(greatest, std::abs(*next++));
      scales[c] = greatest;
    }
  }
}

// Fills a dispensable output.
void Report(const CPUContext& dev_ctx, const float* values, DenseTensor* out) {
  if (out != nullptr) std::copy_n(values, out->numel(), dev_ctx.Alloc<float>(out));
}

// Takes one training step, and returns the new scale.
float UpdateMovingAverage(const CPUContext& dev_ctx, const DenseTensor& x, const DenseTensor& accum,
                          const DenseTensor& state, float rate, DenseTensor* out_scale,
                          DenseTensor* out_state, DenseTensor* out_accum) {
  float abs_max = 0;
  FindAbsMax(x, kWholeTensor, &abs_max);
  const float sum = rate * *accum.data<float>() + abs_max;
  const float steps = rate * *state.data<float>() + 1;
  const float scale = sum / steps;
  Report(dev_ctx, &sum, out_accum);
  Report(dev_ctx, &steps, out_state);
  Report(dev_ctx, &scale, out_scale);
  return scale;
}

void PassThrough(const CPUContext& dev_ctx, const DenseTensor& x, DenseTensor* out) {
  if (dev_ctx.Alloc(out) != x.bytes()) std::copy_n(x.bytes(), x.nbytes(), out->bytes());
}

void Quantize(const CPUContext& dev_ctx, const DenseTensor& x, int axis, const float* scales,
              const simd::Quantization& how, DenseTensor* out) {
  const auto* from = x.data<float>();
  auto* to = dev_ctx.Alloc<float>(out);
  ForEachRun(dev_ctx, x, axis, [&](int64_t first, int64_t count, int64_t index) {
    simd::Quantize(how, scales[index], from + first, count, to + first);
  });
}

// An 8-bit floating-point format, whose values serve as levels.
struct Float8 {
  int greatest;
  int mantissa_bits;
  int least_exponent;
};
constexpr Float8 kFloat8Formats[] = {{448, 3, -6}, {57344, 2, -14}};

void QuantizeToFloat8(const CPUContext& dev_ctx, const DenseTensor& x, int axis,
                      const float* scales, const Float8& format, DenseTensor* out) {
  const auto* from = x.data<float>();
  auto* to = dev_ctx.Alloc<float>(out);
  const auto greatest = static_cast<float>(format.greatest);
  ForEachRun(dev_ctx, x, axis, [&](int64_t first, int64_t count, int64_t index) {
    const float factor = simd::LevelsPerUnit(greatest, scales[index]);
    for (int64_t i = first; i < first + count; ++i) {
      const float exact = std::clamp(from[i] * factor, -greatest, greatest);
      const int unit = std::max(std::ilogb(exact), format.least_exponent) - format.mantissa_bits;
      to[i] = std::ldexp(std::nearbyint(std::ldexp(exact, -unit)), unit);
    }
  });
}

// out = x * scales[index along axis] / range.
template <typename T>
void Dequantize(const CPUContext& dev_ctx, const DenseTensor& x, int axis, const T* scales, T range,
                DenseTensor* out) {
  const T* from = x.data<T>();
  T* to = dev_ctx.Alloc<T>(out);
  ForEachRun(dev_ctx, x, axis, [=](int64_t first, int64_t count, int64_t index) {
    const T scale = scales[index];
    for (int64_t i = first; i < first + count; ++i) to[i] = from[i] * scale / range;
  });
}

template <typename T, typename Context>
void FakeQuantizeAbsMaxKernel(const Context& dev_ctx, const DenseTensor& x, int bits,
                              int round_type, bool dequantize, DenseTensor* out,
                              DenseTensor* out_scale) {
  T scale = 0;
  FindAbsMax(x, kWholeTensor, &scale);
  Report(dev_ctx, &scale, out_scale);
  Quantize(dev_ctx, x, kWholeTensor, &scale, Levels(GreatestLevel(bits), round_type, dequantize),
           out);
}

template <typename T, typename Context>
void FakeChannelWiseQuantizeKernel(const Context& dev_ctx, const DenseTensor& x,
                                   const DenseTensor* stored, int bits, int round_type,
                                   bool dequantize, int axis, DenseTensor* out,
                                   DenseTensor* out_scales) {
  ScratchGuard scratch(dev_ctx);
  T* measured = scratch.Alloc<T>(x.dims()[axis]);
  if (stored == nullptr) FindAbsMax(x, axis, measured);
  const T* scales = stored == nullptr ? measured : stored->data<T>();
  Report(dev_ctx, scales, out_scales);
  Quantize(dev_ctx, x, axis, scales, Levels(GreatestLevel(bits), round_type, dequantize), out);
}

template <typename T, typename Context>
void FakeQuantizeMovingAverageKernel(const Context& dev_ctx, const DenseTensor& x,
                                     const DenseTensor& stored, const DenseTensor* accum,
                                     const DenseTensor* state, int bits, int round_type,
                                     bool dequantize, float rate, bool is_test, DenseTensor* out,
                                     DenseTensor* out_scale, DenseTensor* out_state,
                                     DenseTensor* out_accum) {
  const T scale = is_test ? *stored.data<T>()
                          : UpdateMovingAverage(dev_ctx, x, *accum, *state, rate, out_scale,
                                                out_state, out_accum);
  Quantize(dev_ctx, x, kWholeTensor, &scale, Levels(GreatestLevel(bits), round_type, dequantize),
           out);
}

template <typename T, typename Context>
void FakeQuantizeRangeKernel(const Context& dev_ctx, const DenseTensor& x,
                             const DenseTensor& stored, const DenseTensor* step,
                             const DenseTensor* window, int bits, int round_type, bool dequantize,
                             int window_size, bool is_test, DenseTensor* out,
                             DenseTensor* out_scale, DenseTensor* out_window) {
  T scale = *stored.data<T>();
  if (!is_test) {
    const auto steps = GetElement(*step, 0).to<int64_t>();
    PADDLE_ENFORCE_GE(steps, 0, errors::OutOfRange("Iter is negative: %d", steps));
    ScratchGuard scratch(dev_ctx);
    T* recent = scratch.Alloc<T>(window_size);
    std::copy_n(window->data<T>(), window_size, recent);
    T* newest = recent + steps % window_size;
    const bool scale_expires = std::abs(*newest - scale) < 1e-6;
    FindAbsMax(x, kWholeTensor, newest);
    if (*newest > scale) {
      scale = *newest;
    } else if (scale_expires) {
      scale = *std::max_element(recent, recent + std::min<int64_t>(steps, window_size));
    }
    Report(dev_ctx, &scale, out_scale);
    Report(dev_ctx, recent, out_window);
  }
  Quantize(dev_ctx, x, kWholeTensor, &scale, Levels(GreatestLevel(bits), round_type, dequantize),
           out);
}

template <typename T, typename Context>
void MovingAverageScaleKernel(const Context& dev_ctx, const DenseTensor& x,
                              const DenseTensor* accum, const DenseTensor* state, float rate,
                              bool is_test, DenseTensor* out, DenseTensor* out_scale,
                              DenseTensor* out_state, DenseTensor* out_accum) {
  if (!is_test) {
    UpdateMovingAverage(dev_ctx, x, *accum, *state, rate, out_scale, out_state, out_accum);
  }
  if (out != nullptr) PassThrough(dev_ctx, x, out);
}

template <typename T, typename Context>
void QuantizeLinearKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor& stored,
                          const DenseTensor* accum, const DenseTensor* state, int axis, int bits,
                          int qmax, bool only_observer, int round_type, float rate, bool is_test,
                          DenseTensor* out, DenseTensor* out_scales, DenseTensor* out_state,
                          DenseTensor* out_accum) {
  ScratchGuard scratch(dev_ctx);
  T* measured = scratch.Alloc<T>(SplitByScale(x, axis).size);
  if (!is_test && axis == kWholeTensor) {
    *measured =
        UpdateMovingAverage(dev_ctx, x, *accum, *state, rate, out_scales, out_state, out_accum);
  } else if (!is_test) {
    FindAbsMax(x, axis, measured);
    Report(dev_ctx, measured, out_scales);
    // Scales for slices keep no history.
    constexpr T kNone = 0;
    for (DenseTensor* history : {out_state, out_accum}) Report(dev_ctx, &kNone, history);
  }
  if (only_observer) return PassThrough(dev_ctx, x, out);
  const T* scales = is_test ? stored.data<T>() : measured;
  for (const Float8& format : kFloat8Formats) {
    if (qmax == format.greatest && round_type == 0) {
      return QuantizeToFloat8(dev_ctx, x, axis, scales, format, out);
    }
  }
  Quantize(dev_ctx, x, axis, scales, Levels(GreatestLevel(bits, qmax), round_type, false), out);
}

template <typename T, typename Context>
void DequantizeLinearKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor& scales,
                            int axis, int bits, int qmax, bool only_observer, DenseTensor* out) {
  if (only_observer) return PassThrough(dev_ctx, x, out);
  Dequantize(dev_ctx, x, axis, scales.data<T>(), static_cast<T>(GreatestLevel(bits, qmax)), out);
}

template <typename T, typename Context>
void FakeDequantizeKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor& scale,
                          float max_range, DenseTensor* out) {
  Dequantize(dev_ctx, x, kWholeTensor, scale.data<T>(), T{max_range}, out);
}

template <typename T, typename Context>
void FakeChannelWiseDequantizeKernel(const Context& dev_ctx, const DenseTensor& x,
                                     TensorList scales, const std::vector<int>& bits,
                                     int weight_axis, int product_axis, DenseTensor* out) {
  auto range = static_cast<T>(GreatestLevel(bits[0]));
  if (scales.size() == 2) range *= static_cast<T>(GreatestLevel(bits[1])) / *scales[1]->data<T>();
  Dequantize(dev_ctx, x, scales.size() == 1 ? weight_axis : product_axis, scales[0]->data<T>(),
             range, out);
}

}  // namespace

PD_REGISTER_KERNEL(fake_channel_wise_quantize, CPU, ALL_LAYOUT, FakeChannelWiseQuantizeKernel,
                   float) {}

// Those that lie between a network's layers take activations in either layout.
#define REGISTER_FOR_ACTIVATIONS(name, function, ...)                 \
  PD_REGISTER_KERNEL(name, CPU, ALL_LAYOUT, function, __VA_ARGS__) {} \
  PD_REGISTER_KERNEL(name, CPU, NHWC, function, float) {}

REGISTER_FOR_ACTIVATIONS(fake_quantize_abs_max, FakeQuantizeAbsMaxKernel, float)
REGISTER_FOR_ACTIVATIONS(fake_quantize_moving_average, FakeQuantizeMovingAverageKernel, float)
REGISTER_FOR_ACTIVATIONS(fake_quantize_range_abs_max, FakeQuantizeRangeKernel, float)
REGISTER_FOR_ACTIVATIONS(moving_average_abs_max_scale, MovingAverageScaleKernel, float)
REGISTER_FOR_ACTIVATIONS(quantize_linear, QuantizeLinearKernel, float)
REGISTER_FOR_ACTIVATIONS(fake_dequantize_max_abs, FakeDequantizeKernel, float, double)
REGISTER_FOR_ACTIVATIONS(fake_channel_wise_dequantize_max_abs, FakeChannelWiseDequantizeKernel,
                         float, double)

PD_REGISTER_KERNEL(dequantize_linear, CPU, ALL_LAYOUT, DequantizeLinearKernel, float, double) {
  kernel->InputAt(0).SetDataType(kernel_key.dtype());
}
PD_REGISTER_KERNEL(dequantize_linear, CPU, NHWC, DequantizeLinearKernel, float) {
  kernel->InputAt(0).SetDataType(kernel_key.dtype());
}

}  // namespace skiff::phi
