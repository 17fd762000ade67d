#include "skiff/phi/kernels/cpu/simd/gemm.h"

#include "skiff/phi/backends/cpu/cpu_info.h"
#include "skiff/phi/core/allocator.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "skiff/phi/kernels/cpu/simd/gemm.cc"
#include "hwy/foreach_target.h"
#include "skiff/phi/kernels/cpu/simd/epilogue-inl.h"

HWY_BEFORE_NAMESPACE();
namespace skiff::phi::simd::HWY_NAMESPACE {
namespace {

constexpr int64_t kFloatBytes = sizeof(float);

// A tile's sums, one row of its panel and one broadcast element must all fit in registers.
constexpr int kPanelVectors = kRegisters / 8;
constexpr int TileRows(int vectors) {
  const int fit = (kRegisters - 1 - vectors) / vectors;
  return fit >= 8 ? 8 : fit >= 6 ? 6 : 4;
}

// One pass: part of k, for all rows of a block, in one panel.
struct Pass {
  const float* const* rows;
  int64_t m;
  int64_t segments;
  int64_t offset;  // Into each segment.
  int64_t depth;
  int64_t out_stride;
  const float* panel = nullptr;
  // What comes next from main memory would stall the first tile to use it. So all tiles share its
  // fetching, each by so many bytes for every step of k.
  const char* ahead = nullptr;
  int64_t fetch_step = 0;
  int64_t columns = 0;
  float* out = nullptr;
  const float* bias = nullptr;
  const float* addend = nullptr;     // The residual, or what earlier passes stored.
  const Finisher* finish = nullptr;  // Null if this pass does not finish the sums.
};

template <int kRows, int kVectors>
HWY_INLINE void AddProducts(const float* const (&rows)[kRows], int64_t k, const float* panel,
                            Vector (&sums)[kRows * kVectors]) {
  Vector weights[kVectors];
  SKIFF_UNROLLED(int v = 0; v < kVectors; ++v) weights[v] = LoadVector(panel + v * kLanes);
  SKIFF_UNROLLED(int r = 0; r < kRows; ++r) {
    const Vector x = Splat(rows[r][k]);
    SKIFF_UNROLLED(int v = 0; v < kVectors; ++v) {
      Accumulate(x, weights[v], sums[r * kVectors + v]);
    }
  }
}

// `count` tiles from row `first`. Returns how far they have fetched ahead.
template <int kRows, int kVectors>
HWY_NOINLINE const char* RunTiles(const Pass& pass, int64_t first, int64_t count,
                                  const char* ahead) {
  constexpr int64_t kWidth = kVectors * kLanes;
  // The loop's own instructions matter where two threads share a core. It can take several steps
  // at once if one fetch still covers them.
  constexpr int kSteps = kRows + 1 >= TileRows(kVectors) ? 4 : 1;
  const int64_t fetch_step = pass.fetch_step;
  const int64_t last = pass.offset + pass.depth;
  const int64_t last_unrolled =
      kSteps > 1 && fetch_step * kSteps <= int64_t{kAlignment} ? last - kSteps : -1;
  const int64_t out_stride = pass.out_stride;
  for (const int64_t end = first + count * kRows; first < end; first += kRows) {
    Vector sums[kRows * kVectors];
    SKIFF_UNROLLED(int v = 0; v < kVectors; ++v) {
      const Vector bias = pass.bias != nullptr ? LoadVector(pass.bias + v * kLanes) : Splat(0);
      SKIFF_UNROLLED(int r = 0; r < kRows; ++r) sums[r * kVectors + v] = bias;
    }
    if (pass.addend != nullptr) {
      const float* addend = pass.addend + first * out_stride;
      SKIFF_UNROLLED(int r = 0; r < kRows; ++r, addend += out_stride) {
        __builtin_prefetch(addend + kRows * out_stride);
        SKIFF_UNROLLED(int v = 0; v < kVectors; ++v) {
          sums[r * kVectors + v] += LoadVector(addend + v * kLanes);
        }
      }
    }

    const float* panel = pass.panel;
    const float* const* table = pass.rows + first;
    for (int64_t segment = 0; segment < pass.segments; ++segment, table += pass.m) {
      const float* rows[kRows];
      SKIFF_UNROLLED(int r = 0; r < kRows; ++r) rows[r] = table[r];
      int64_t k = pass.offset;
      for (; k <= last_unrolled;
           k += kSteps, panel += kSteps * kWidth, ahead += kSteps * fetch_step) {
        __builtin_prefetch(ahead, /*write=*/0, /*into L2=*/2);
        SKIFF_UNROLLED(int step = 0; step < kSteps; ++step) {
          AddProducts<kRows, kVectors>(rows, k + step, panel + step * kWidth, sums);
        }
      }
      for (; k < last; ++k, panel += kWidth, ahead += fetch_step) {
        __builtin_prefetch(ahead, /*write=*/0, /*into L2=*/2);
        AddProducts<kRows, kVectors>(rows, k, panel, sums);
      }
    }

    if (pass.finish != nullptr) (*pass.finish)(sums);
    float* out = pass.out + first * out_stride;
    const int64_t last_lanes = pass.columns - (kVectors - 1) * kLanes;
    if (HWY_LIKELY(last_lanes == kLanes)) {
      SKIFF_UNROLLED(int r = 0; r < kRows; ++r, out += out_stride) {
        __builtin_prefetch(out + kRows * out_stride, /*write=*/1);
        SKIFF_UNROLLED(int v = 0; v < kVectors; ++v)
        StoreVector(sums[r * kVectors + v], out + v * kLanes);
      }
      continue;
    }
    SKIFF_UNROLLED(int r = 0; r < kRows; ++r, out += out_stride) {
      SKIFF_UNROLLED(int v = 0; v < kVectors - 1; ++v) {
        StoreVector(sums[r * kVectors + v], out + v * kLanes);
      }
      StoreFewer(kFloats, sums[r * kVectors + kVectors - 1], last_lanes,
                 out + (kVectors - 1) * kLanes);
    }
  }
  return ahead;
}

template <int kVectors, int kRows = TileRows(kVectors)>
const char* RunTilesOfHeight(int64_t height, const Pass& pass, int64_t first, int64_t count,
                             const char* ahead) {
  if constexpr (kRows > 1) {
    if (height < kRows)
      return RunTilesOfHeight<kVectors, kRows - 1>(height, pass, first, count, ahead);
  }
  return count == 0 ? ahead : RunTiles<kRows, kVectors>(pass, first, count, ahead);
}

// The rows are shared evenly among as few tiles as can hold them: 49 is 4 x 6 + 5 x 5.
template <int kVectors>
void RunPass(const Pass& pass) {
  constexpr int64_t kRows = TileRows(kVectors);
  const int64_t tiles = CeilDiv(pass.m, kRows);
  int64_t height = kRows;
  while (tiles * (height - 1) >= pass.m) --height;
  const int64_t tall = pass.m - tiles * (height - 1);
  const char* ahead = RunTilesOfHeight<kVectors>(height, pass, 0, tall, pass.ahead);
  RunTilesOfHeight<kVectors>(height - 1, pass, tall * height, tiles - tall, ahead);
}

// Has the tiles of a panel of that width fetch, between them, so many floats for each step of k.
void FetchAhead(const float* from, int64_t floats, int64_t width, Pass* pass) {
  pass->ahead = reinterpret_cast<const char*>(from);
  pass->fetch_step =
      CeilDiv(floats * kFloatBytes, CeilDiv(pass->m, TileRows(static_cast<int>(width / kLanes))));
}

template <int kVectors = kPanelVectors + 1>
void RunPassOfWidth(int64_t vectors, const Pass& pass) {
  if (vectors == kVectors) return RunPass<kVectors>(pass);
  if constexpr (kVectors > 1) RunPassOfWidth<kVectors - 1>(vectors, pass);
}

}  // namespace

Panels PanelsFor(int64_t n) { return {kLanes, kPanelVectors, n}; }

void MultiplyBlock(const GemmBlock& block) {
  if (block.m == 0) return;
  const Panels panels{kLanes, kPanelVectors, block.n};
  const Epilogue& epilogue = block.epilogue;
  const int64_t k = block.segments * block.depth;
  // A deep product is summed in even passes, so that the rows stay in the cache for every panel. A
  // pass takes either several whole segments or part of one.
  const int64_t depth = std::max<int64_t>(block.depth, 1);
  const int64_t pass_depth = EvenShare(depth, kPassDepth);
  const int64_t pass_segments =
      EvenShare(std::max<int64_t>(block.segments, 1), std::max<int64_t>(kPassDepth / depth, 1));
  const Finisher finish(epilogue);
  // Small weights stay in the cache from one block to the next, and it is the rows that must be
  // fetched. Those of the next block usually follow these.
  const bool fetches_rows = block.segments == 1 && block.m >= 2 * kRowMultiple &&
                            k * block.n * kFloatBytes <= L2CacheBytes() / 4;
  int64_t done = 0;
  do {
    const int64_t segment = done / depth;
    Pass pass{.rows = block.rows + segment * block.m,
              .m = block.m,
              .segments = std::min(pass_segments, block.segments - segment),
              .offset = done % depth,
              .depth = std::min(pass_depth, block.depth - done % depth),
              .out_stride = block.out_stride};
    const int64_t pass_size = pass.segments * pass.depth;
    const bool is_last = done + pass_size == k;
    if (is_last) pass.finish = &finish;
    const float* bias = done == 0 ? epilogue.bias : nullptr;
    const float* addend = done == 0 ? epilogue.residual : block.out;
    for (int64_t panel = block.first_panel; panel < block.last_panel; ++panel) {
      const int64_t column = panels.start(panel);
      const int64_t width = panels.width(panel);
      pass.panel = block.packed + column * k + done * width;
      if (fetches_rows) {
        const int64_t share = CeilDiv(block.m, block.last_panel - block.first_panel);
        FetchAhead(block.rows[block.m - 1] + k * (1 + (panel - block.first_panel) * share), share,
                   width, &pass);
      } else {
        // After the last pass, the next product's weights often lie just beyond.
        const bool wraps = panel + 1 == block.last_panel && !is_last;
        const int64_t next = wraps ? block.first_panel : panel + 1;
        const int64_t next_width = next < block.last_panel ? panels.width(next) : width;
        const int64_t next_row = wraps ? done + pass_size : next < block.last_panel ? done : 0;
        FetchAhead(block.packed + panels.start(next) * k + next_row * next_width, next_width, width,
                   &pass);
      }
      pass.columns = std::min(width, block.n - column);
      pass.out = block.out + column;
      if (bias != nullptr) pass.bias = bias + column;
      if (addend != nullptr) pass.addend = addend + column;
      RunPassOfWidth(width / kLanes, pass);
    }
    done += pass_size;
  } while (done < k);

  if (epilogue.finishes_in_registers()) return;
  const int64_t column = panels.start(block.first_panel);
  epilogue.FinishStored(block.m, std::min(panels.start(block.last_panel), block.n) - column,
                        block.out + column, block.out_stride);
}

}  // namespace skiff::phi::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace skiff::phi::simd {

HWY_EXPORT(PanelsFor);
HWY_EXPORT(MultiplyBlock);

Panels PanelsFor(int64_t n) { return HWY_DYNAMIC_DISPATCH(PanelsFor)(n); }
void MultiplyBlock(const GemmBlock& block) { HWY_DYNAMIC_DISPATCH(MultiplyBlock)(block); }

}  // namespace skiff::phi::simd
#endif
