#include "skiff/phi/kernels/cpu/simd/binary.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "skiff/phi/kernels/cpu/simd/binary.cc"
#include "hwy/foreach_target.h"
// After foreach_target.h, which includes this file once for each instruction set.
#include "skiff/phi/kernels/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace skiff::phi::simd::HWY_NAMESPACE {
namespace {

template <BinaryOp kOp>
HWY_INLINE Vector Apply(Vector x, Vector y) {
  using enum BinaryOp;
  if constexpr (kOp == kAdd) return x + y;
  if constexpr (kOp == kSubtract) return x - y;
  if constexpr (kOp == kMultiply) return x * y;
  if constexpr (kOp == kDivide) return x / y;
  if constexpr (kOp == kMaximum) return hn::IfThenElse(x > y, x, y);
  if constexpr (kOp == kMinimum) return hn::IfThenElse(x < y, x, y);
  if constexpr (kOp == kMaximumOrNan) return hn::IfThenElse(hn::Or(x > y, hn::IsNaN(x)), x, y);
  if constexpr (kOp == kMinimumOrNan) return hn::IfThenElse(hn::Or(x < y, hn::IsNaN(x)), x, y);
  if constexpr (kOp == kLeak) return hn::IfThenElse(x > Splat(0), x, x * y);
}

template <BinaryOp kOp>
void CombineWith(int64_t rows, int64_t columns, Rows x, Rows y, float* out) {
  // A repeated value is loaded from a copy that fills a vector, so one loop serves every case.
  HWY_ALIGN float repeated[kLanes];
  const int64_t x_step = x.repeats ? 0 : kLanes;
  const int64_t y_step = y.repeats ? 0 : kLanes;
  for (; rows > 0; --rows, x.data += x.stride, y.data += y.stride) {
    if (x.repeats || y.repeats) StoreVector(Splat(x.repeats ? *x.data : *y.data), repeated);
    const float* a = x.repeats ? repeated : x.data;
    const float* b = y.repeats ? repeated : y.data;
    int64_t left = columns;
    for (; left >= kLanes; left -= kLanes, a += x_step, b += y_step, out += kLanes) {
      StoreVector(Apply<kOp>(LoadVector(a), LoadVector(b)), out);
    }
    if (left > 0) StoreFewer(kFloats, Apply<kOp>(LoadVector(a), LoadVector(b)), left, out);
    out += left;
  }
}

}  // namespace

void CombineRows(BinaryOp op, int64_t rows, int64_t columns, Rows x, Rows y, float* out) {
  using enum BinaryOp;
  switch (op) {
    case kAdd:
      return CombineWith<kAdd>(rows, columns, x, y, out);
    case kSubtract:
      return CombineWith<kSubtract>(rows, columns, x, y, out);
    case kMultiply:
      return CombineWith<kMultiply>(rows, columns, x, y, out);
    case kDivide:
      return CombineWith<kDivide>(rows, columns, x, y, out);
    case kMaximum:
      return CombineWith<kMaximum>(rows, columns, x, y, out);
    case kMinimum:
      return CombineWith<kMinimum>(rows, columns, x, y, out);
    case kMaximumOrNan:
      return CombineWith<kMaximumOrNan>(rows, columns, x, y, out);
    case kMinimumOrNan:
      return CombineWith<kMinimumOrNan>(rows, columns, x, y, out);
    case kLeak:
      return CombineWith<kLeak>(rows, columns, x, y, out);
  }
}

}  // namespace skiff::phi::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace skiff::phi::simd {

HWY_EXPORT(CombineRows);

void Combine(BinaryOp op, int64_t rows, int64_t columns, Rows x, Rows y, float* out) {
  // A few channels against a whole map would spend their time on the ends of rows. Copying them
  // this many times makes longer rows, which are whole vectors on every target.
  constexpr int64_t kCopies = 16;
  constexpr int64_t kShortRow = 48;
  Rows& channels = x.stride == 0 ? x : y;
  Rows& map = x.stride == 0 ? y : x;
  if (columns <= kShortRow && rows >= 4 * kCopies && channels.stride == 0 &&
      map.stride == columns && !x.repeats && !y.repeats) {
    const Rows long_map = {map.data, kCopies * columns, false};
    alignas(64) float copies[kCopies * kShortRow];
    for (int64_t i = 0; i < kCopies; ++i) std::copy_n(channels.data, columns, copies + i * columns);
    const Rows long_channels = {copies, 0, false};
    HWY_DYNAMIC_DISPATCH(CombineRows)
    (op, rows / kCopies, long_map.stride, x.stride == 0 ? long_channels : long_map,
     x.stride == 0 ? long_map : long_channels, out);
    const int64_t done = rows / kCopies * long_map.stride;
    map.data += done;
    out += done;
    rows %= kCopies;
  }
  HWY_DYNAMIC_DISPATCH(CombineRows)(op, rows, columns, x, y, out);
}

}  // namespace skiff::phi::simd
#endif
