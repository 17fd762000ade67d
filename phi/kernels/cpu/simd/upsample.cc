#include "skiff/phi/kernels/cpu/simd/upsample.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "skiff/phi/kernels/cpu/simd/upsample.cc"
#include "hwy/foreach_target.h"
#include "skiff/phi/kernels/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace skiff::phi::simd::HWY_NAMESPACE {

void AddUpsampledRow(const UpsampledRow& given) {
  const UpsampledRow row = given;  // A copy, which no store can change.
  const int64_t channels = row.channels;
  const bool has_sides = row.window == 3;
  for (int64_t x = 0; x < row.width; ++x) {
    const auto tap = [&](int64_t at, int64_t index) {
      return row.low + (at >> row.shift) * row.low_stride + index * channels;
    };
    const float* centre = tap(x, has_sides ? 1 : 0);
    const float* left = has_sides && x > 0 ? tap(x - 1, 0) : nullptr;
    const float* right = has_sides && x + 1 < row.width ? tap(x + 1, 2) : nullptr;
    for (int64_t c = 0; c < channels; c += kLanes) {
      Vector sum = LoadVector(centre + c);
      if (left != nullptr) sum += LoadVector(left + c);
      if (right != nullptr) sum += LoadVector(right + c);
      if (row.addend != nullptr) {
        const Vector addend = LoadVector(row.addend + x * row.addend_stride + c);
        sum =
            row.gate != nullptr ? hn::MulAdd(addend, LoadVector(row.gate + c), sum) : sum + addend;
      }
      StoreUpTo(sum, channels - c, row.out + x * channels + c);
    }
  }
}

}  // namespace skiff::phi::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace skiff::phi::simd {

HWY_EXPORT(AddUpsampledRow);

void AddUpsampledRow(const UpsampledRow& row) { HWY_DYNAMIC_DISPATCH(AddUpsampledRow)(row); }

}  // namespace skiff::phi::simd
#endif
