#include <algorithm>
#include <cmath>

#include "skiff/phi/kernels/funcs/broadcast.h"

namespace skiff::phi {
namespace {

template <typename T>
T Add(T x, T y) {
  return static_cast<T>(x + y);
}

template <typename T>
T Subtract(T x, T y) {
  return static_cast<T>(x - y);
}

template <typename T>
T Multiply(T x, T y) {
  if constexpr (std::is_same_v<T, bool>) {
    return x && y;
  } else {
    return static_cast<T>(x * y);
  }
}

// Integers round toward zero.
template <typename T>
T Divide(T x, T y) {
  if constexpr (std::is_integral_v<T>) {
    PADDLE_ENFORCE_NE(y, 0, errors::InvalidArgument("integer division by zero"));
    // The processor traps on the lowest integer over -1, as it does on 0.
    if constexpr (std::is_signed_v<T>) {
      if (y == -1) return static_cast<T>(-x);
    }
  }
  return static_cast<T>(x / y);
}

template <typename T>
T Maximum(T x, T y) {
  return x > y ? x : y;
}

template <typename T>
T Minimum(T x, T y) {
  return x < y ? x : y;
}

template <typename T>
T MaximumOrNan(T x, T y) {
  return std::isnan(x) ? x : Maximum(x, y);
}

template <typename T>
T MinimumOrNan(T x, T y) {
  return std::isnan(x) ? x : Minimum(x, y);
}

template <typename T>
T Power(T x, T y) {
  return ConvertElement<T>(std::pow(x, y));
}

// What Divide leaves over, which has the sign of x.
template <typename T>
T Remainder(T x, T y) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(x - Divide(x, y) * y);
  } else {
    return std::fmod(x, y);
  }
}

template <typename T>
bool SignsDiffer(T remainder, T y) {
  return remainder != 0 && (remainder > 0) != (y > 0);
}

template <typename T>
T Modulo(T x, T y) {
  const T remainder = Remainder(x, y);
  return SignsDiffer(remainder, y) ? Add(remainder, y) : remainder;
}

// Not floor(x / y), which is 10 for 1 and 0.1 although 0.1 is stored as slightly more than a tenth.
template <typename T>
T FloorDivide(T x, T y) {
  if (y == 0) return Divide(x, y);
  const T remainder = Remainder(x, y);
  T quotient = Divide(Subtract(x, remainder), y);
  if constexpr (std::is_floating_point_v<T>) quotient = std::round(quotient);
  return SignsDiffer(remainder, y) ? Subtract(quotient, T{1}) : quotient;
}

// Sums in the order of the terms, as Paddle does.
template <typename T, typename Context>
void SumKernel(const Context& dev_ctx, TensorList terms, DenseTensor* out) {
  T* sum = dev_ctx.template Alloc<T>(out);
  dev_ctx.ParallelFor(out->numel(), terms.size(), [&](int64_t begin, int64_t end) {
    std::fill(sum + begin, sum + end, T{0});
    for (const DenseTensor* term : terms) {
      if (term->numel() == 0) continue;
      const T* values = term->data<T>();
      for (int64_t i = begin; i < end; ++i) sum[i] += values[i];
    }
  });
}

}  // namespace

// For a function that has a BinaryOp of the same name.
#define BLOCK(function) (funcs::VectorBlock<T, function<T>, simd::BinaryOp::k##function>)

SKIFF_REGISTER_IN_BOTH_LAYOUTS(elementwise_add, funcs::BinaryKernel<BLOCK(Add)>, double, bool,
                               uint8_t, int8_t, int16_t, int, int64_t)
SKIFF_REGISTER_IN_BOTH_LAYOUTS(elementwise_sub, funcs::BinaryKernel<BLOCK(Subtract)>, double,
                               int16_t, int, int64_t)
SKIFF_REGISTER_IN_BOTH_LAYOUTS(elementwise_mul, funcs::BinaryKernel<BLOCK(Multiply)>, double, bool,
                               int, int64_t)
SKIFF_REGISTER_IN_BOTH_LAYOUTS(elementwise_div, funcs::BinaryKernel<BLOCK(Divide)>, double, uint8_t,
                               int8_t, int16_t, int, int64_t)
SKIFF_REGISTER_IN_BOTH_LAYOUTS(elementwise_max,
                               (funcs::SwitchedBinaryKernel<BLOCK(Maximum), BLOCK(MaximumOrNan)>),
                               double, int, int64_t)
SKIFF_REGISTER_IN_BOTH_LAYOUTS(elementwise_min,
                               (funcs::SwitchedBinaryKernel<BLOCK(Minimum), BLOCK(MinimumOrNan)>),
                               double, int, int64_t)
SKIFF_REGISTER_BINARY_KERNEL(elementwise_pow, Power, float, double, int, int64_t)
SKIFF_REGISTER_BINARY_KERNEL(elementwise_mod, Modulo, float, double, int, int64_t)
SKIFF_REGISTER_BINARY_KERNEL(elementwise_floordiv, FloorDivide, float, double, uint8_t, int8_t,
                             int16_t, int, int64_t)
PD_REGISTER_KERNEL(sum, CPU, ALL_LAYOUT, SumKernel, float, double, int, int64_t) {}
PD_REGISTER_KERNEL(sum, CPU, NHWC, SumKernel, float) {}

}  // namespace skiff::phi
