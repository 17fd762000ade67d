#include "skiff/phi/kernels/cpu/simd/recurrent.h"

#include "skiff/phi/kernels/cpu/simd/gemm.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "skiff/phi/kernels/cpu/simd/recurrent.cc"
#include "hwy/foreach_target.h"
// After foreach_target.h, which includes this file again for each instruction set.
#include "skiff/phi/kernels/cpu/simd/epilogue-inl.h"
#include "skiff/phi/kernels/cpu/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace skiff::phi::simd::HWY_NAMESPACE {
namespace {

// The first `columns` of kVectors vectors of columns, in a panel whose rows are `width` apart.
template <int kVectors>
HWY_INLINE void AddColumns(const float* row, const float* panel, int64_t k, int64_t width,
                           int64_t columns, float* out) {
  constexpr int kChains = 4;  // Of sums over k, to hide the latency of an addition.
  Vector sums[kChains][kVectors];
  SKIFF_UNROLLED(int i = 0; i < kChains * kVectors; ++i)
  sums[i / kVectors][i % kVectors] = Splat(0);
  const auto add = [&](int chain, int64_t i) HWY_ATTR {
    SKIFF_UNROLLED(int v = 0; v < kVectors; ++v) {
      sums[chain][v] =
          hn::MulAdd(Splat(row[i]), LoadVector(panel + i * width + v * kLanes), sums[chain][v]);
    }
  };
  int64_t i = 0;
  for (; i + kChains <= k; i += kChains) {
    SKIFF_UNROLLED(int chain = 0; chain < kChains; ++chain) add(chain, i + chain);
  }
  for (; i < k; ++i) add(0, i);
  SKIFF_UNROLLED(int v = 0; v < kVectors; ++v, out += kLanes) {
    const Vector sum = (sums[0][v] + sums[1][v]) + (sums[2][v] + sums[3][v]);
    StoreUpTo(LoadVector(out) + sum, columns - v * kLanes, out);
  }
}

void AddRowProduct(const float* row, const float* packed, int64_t k, int64_t n, float* out) {
  const Panels panels = PanelsFor(n);
  const int64_t count = panels.count();
  for (int64_t panel = 0; panel < count; ++panel) {
    const int64_t start = panels.start(panel);
    const int64_t width = panels.width(panel);
    for (int64_t i = 0; i < width; i += 2 * kLanes) {
      const float* weights = packed + start * k + i;
      if (i + kLanes < width) {
        AddColumns<2>(row, weights, k, width, n - start - i, out + start + i);
      } else {
        AddColumns<1>(row, weights, k, width, n - start - i, out + start + i);
      }
    }
  }
}

void UpdateLstm(const LstmGates<float>& gates, const float* peepholes, int64_t size, float* cell,
                float* hidden) {
  for (int64_t i = 0; i < size; i += kLanes) {
    const auto gate = [&](const float* sums, int peephole, Vector state) HWY_ATTR {
      const Vector sum = LoadVector(sums + i);
      if (peepholes == nullptr) return Sigmoid(sum);
      return Sigmoid(hn::MulAdd(state, LoadVector(peepholes + peephole * size + i), sum));
    };
    const Vector before = LoadVector(cell + i);
    const Vector gained = gate(gates.input, 0, before) * Tanh(LoadVector(gates.candidate + i));
    const Vector after = hn::MulAdd(gate(gates.forget, 1, before), before, gained);
    StoreUpTo(after, size - i, cell + i);
    StoreUpTo(gate(gates.output, 2, after) * Tanh(after), size - i, hidden + i);
  }
}

void UpdateGru(const float* from_input, const float* from_state, int64_t size, float* hidden) {
  for (int64_t i = 0; i < size; i += kLanes) {
    const Vector reset = Sigmoid(LoadVector(from_input + i) + LoadVector(from_state + i));
    const Vector update =
        Sigmoid(LoadVector(from_input + size + i) + LoadVector(from_state + size + i));
    const Vector candidate = Tanh(hn::MulAdd(reset, LoadVector(from_state + 2 * size + i),
                                             LoadVector(from_input + 2 * size + i)));
    StoreUpTo(hn::MulAdd(update, LoadVector(hidden + i), (Splat(1) - update) * candidate), size - i,
              hidden + i);
  }
}

}  // namespace
}  // namespace skiff::phi::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace skiff::phi::simd {

HWY_EXPORT(AddRowProduct);
HWY_EXPORT(UpdateLstm);
HWY_EXPORT(UpdateGru);

void AddRowProduct(const float* row, const float* packed, int64_t k, int64_t n, float* out) {
  HWY_DYNAMIC_DISPATCH(AddRowProduct)(row, packed, k, n, out);
}

void UpdateLstm(const LstmGates<float>& gates, const float* peepholes, int64_t size, float* cell,
                float* hidden) {
  HWY_DYNAMIC_DISPATCH(UpdateLstm)(gates, peepholes, size, cell, hidden);
}

void UpdateGru(const float* from_input, const float* from_state, int64_t size, float* hidden) {
  HWY_DYNAMIC_DISPATCH(UpdateGru)(from_input, from_state, size, hidden);
}

}  // namespace skiff::phi::simd
#endif
