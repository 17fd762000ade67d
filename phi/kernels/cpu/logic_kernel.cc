// Comparisons, logic, and choosing by their results.
#include <cmath>
#include <cstring>

#include "skiff/phi/kernels/funcs/broadcast.h"
#include "skiff/phi/kernels/funcs/broadcast_strides.h"
#include "skiff/phi/kernels/funcs/strided_loop.h"
#include "skiff/phi/kernels/funcs/unary.h"

namespace skiff::phi {
namespace {

template <typename T, bool kWanted, bool kStrict>
bool Equality(T x, T y) {
  if constexpr (std::is_floating_point_v<T>) {
    if (std::abs(static_cast<double>(x - y)) < (kStrict ? 1e-15 : 1e-8)) return kWanted;
  }
  return (x == y) == kWanted;
}

// Integers have one function for both settings.
template <typename T, bool kWanted>
constexpr auto kEqualityKernel = funcs::SwitchedBinaryKernel<
    funcs::ScalarBlock<T, Equality<T, kWanted, false>>,
    funcs::ScalarBlock<T, Equality<T, kWanted, std::is_floating_point_v<T>>>>;

// clang-format off
template <typename T> bool LessThan(T x, T y) { return x < y; }
template <typename T> bool LessEqual(T x, T y) { return x <= y; }
template <typename T> bool GreaterThan(T x, T y) { return x > y; }
template <typename T> bool GreaterEqual(T x, T y) { return x >= y; }

template <typename T> bool LogicalNot(T x) { return x == T{0}; }
template <typename T> bool LogicalAnd(T x, T y) { return !LogicalNot(x) && !LogicalNot(y); }
template <typename T> bool LogicalOr(T x, T y) { return !LogicalNot(x) || !LogicalNot(y); }
template <typename T> bool LogicalXor(T x, T y) { return LogicalNot(x) != LogicalNot(y); }

template <typename T> T BitwiseAnd(T x, T y) { return static_cast<T>(x & y); }
template <typename T> T BitwiseOr(T x, T y) { return static_cast<T>(x | y); }
template <typename T> T BitwiseXor(T x, T y) { return static_cast<T>(x ^ y); }
template <typename T> T BitwiseNot(T x) { return BitwiseXor(x, static_cast<T>(-1)); }

template <typename T> bool IsNan(T x) { return std::isnan(x); }
template <typename T> bool IsInf(T x) { return std::isinf(x); }
template <typename T> bool IsFinite(T x) { return std::isfinite(x); }
// clang-format on

// The operands are the condition, x, y and out.
template <int64_t kSize>
void Select(const funcs::StridedLoop<4>& loop, const bool* condition, const std::byte* x,
            const std::byte* y, std::byte* out) {
  loop.ForEach([&](const auto& at) {
    std::memcpy(out + at[3] * kSize, condition[at[0]] ? x + at[1] * kSize : y + at[2] * kSize,
                kSize);
  });
}

void WhereKernel(const CPUContext& dev_ctx, const DenseTensor& condition, const DenseTensor& x,
                 const DenseTensor& y, DenseTensor* out) {
  const auto strides = [&](const DenseTensor& tensor) {
    return funcs::TrailingBroadcastStrides(tensor.dims(), out->rank());
  };
  const funcs::StridedLoop<4> loop(out->dims(),
                                   {strides(condition), strides(x), strides(y), strides(*out)});
  const size_t size = x.element_size();
  const auto select = size == 1   ? Select<1>
                      : size == 2 ? Select<2>
                      : size == 4 ? Select<4>
                                  : Select<8>;
  select(loop, condition.data<bool>(), x.bytes(), y.bytes(), dev_ctx.Alloc(out));
}

}  // namespace

#define BIT_TYPES bool, uint8_t, int8_t, int16_t, int, int64_t

SKIFF_REGISTER_IN_BOTH_LAYOUTS(equal, (kEqualityKernel<T, true>), double, BIT_TYPES)
SKIFF_REGISTER_IN_BOTH_LAYOUTS(not_equal, (kEqualityKernel<T, false>), double, BIT_TYPES)
SKIFF_REGISTER_BINARY_KERNEL(less_than, LessThan, float, double, BIT_TYPES)
SKIFF_REGISTER_BINARY_KERNEL(less_equal, LessEqual, float, double, BIT_TYPES)
SKIFF_REGISTER_BINARY_KERNEL(greater_than, GreaterThan, float, double, BIT_TYPES)
SKIFF_REGISTER_BINARY_KERNEL(greater_equal, GreaterEqual, float, double, BIT_TYPES)

SKIFF_REGISTER_UNARY_KERNEL(logical_not, LogicalNot, double, BIT_TYPES)
SKIFF_REGISTER_BINARY_KERNEL(logical_and, LogicalAnd, float, double, BIT_TYPES)
SKIFF_REGISTER_BINARY_KERNEL(logical_or, LogicalOr, float, double, BIT_TYPES)
SKIFF_REGISTER_BINARY_KERNEL(logical_xor, LogicalXor, float, double, BIT_TYPES)

SKIFF_REGISTER_ROW_MAJOR(bitwise_not, funcs::Unary<BitwiseNot<T>>::Kernel, BIT_TYPES)
SKIFF_REGISTER_BINARY_KERNEL(bitwise_and, BitwiseAnd, BIT_TYPES)
SKIFF_REGISTER_BINARY_KERNEL(bitwise_or, BitwiseOr, BIT_TYPES)
SKIFF_REGISTER_BINARY_KERNEL(bitwise_xor, BitwiseXor, BIT_TYPES)

SKIFF_REGISTER_UNARY_KERNEL(isnan_v2, IsNan, double, int, int64_t)
SKIFF_REGISTER_UNARY_KERNEL(isinf_v2, IsInf, double, int, int64_t)
SKIFF_REGISTER_UNARY_KERNEL(isfinite_v2, IsFinite, double, int, int64_t)

PD_REGISTER_KERNEL_FOR_ALL_DTYPE(where, CPU, ALL_LAYOUT, WhereKernel) {}

}  // namespace skiff::phi
