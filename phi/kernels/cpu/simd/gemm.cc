#include "skiff/phi/kernels/cpu/simd/gemm.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "skiff/phi/kernels/cpu/simd/gemm.cc"
#include "hwy/foreach_target.h"
#include "skiff/phi/kernels/cpu/simd/epilogue-inl.h"

HWY_BEFORE_NAMESPACE();
namespace skiff::phi::simd::HWY_NAMESPACE {
namespace {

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
  // Weights usually come from main memory, and would stall the first tile. So all tiles share the
  // fetching of the next panel, each by so many bytes for every step of k.
  const float* next_panel = nullptr;
  int64_t fetch_step = 0;
  int64_t columns = 0;
  float* out = nullptr;
  const float* bias = nullptr;
  const float* addend = nullptr;       // The residual, or what earlier passes stored.
  const Epilogue* epilogue = nullptr;  // Null if this pass does not finish the sums.
};

// Rows [begin, end).
template <int kRows, int kVectors>
HWY_NOINLINE void RunTiles(const Pass& pass, int64_t begin, int64_t end) {
  const int64_t last_lanes = pass.columns - (kVectors - 1) * kLanes;
  const int64_t fetch_step = pass.fetch_step;
  const char* ahead = reinterpret_cast<const char*>(pass.next_panel) +
                      begin / TileRows(kVectors) * pass.segments * pass.depth * fetch_step;
  for (int64_t first = begin; first < end; first += kRows) {
    // A tile that is still short repeats its last row, so that the loops below have no other form.
    const int64_t last_row = std::min<int64_t>(kRows, end - first) - 1;
    Vector sums[kRows * kVectors];
    SKIFF_UNROLLED(int v = 0; v < kVectors; ++v) {
      const Vector bias = pass.bias != nullptr ? LoadVector(pass.bias + v * kLanes) : Splat(0);
      SKIFF_UNROLLED(int r = 0; r < kRows; ++r) sums[r * kVectors + v] = bias;
    }
    if (pass.addend != nullptr) {
      SKIFF_UNROLLED(int r = 0; r < kRows; ++r) {
        const float* addend =
            pass.addend + (first + std::min<int64_t>(r, last_row)) * pass.out_stride;
        SKIFF_UNROLLED(int v = 0; v < kVectors; ++v) {
          sums[r * kVectors + v] += LoadVector(addend + v * kLanes);
        }
      }
    }

    const float* panel = pass.panel;
    for (int64_t segment = 0; segment < pass.segments; ++segment) {
      const float* const* table = pass.rows + segment * pass.m + first;
      const float* rows[kRows];
      SKIFF_UNROLLED(int r = 0; r < kRows; ++r) rows[r] = table[std::min<int64_t>(r, last_row)];
      const int64_t last = pass.offset + pass.depth;
      for (int64_t k = pass.offset; k < last; ++k, panel += kVectors * kLanes) {
        __builtin_prefetch(ahead, /*write=*/0, /*into L2=*/2);
        ahead += fetch_step;
        Vector weights[kVectors];
        SKIFF_UNROLLED(int v = 0; v < kVectors; ++v) weights[v] = LoadVector(panel + v * kLanes);
        SKIFF_UNROLLED(int r = 0; r < kRows; ++r) {
          const Vector x = Splat(rows[r][k]);
          SKIFF_UNROLLED(int v = 0; v < kVectors; ++v) {
            sums[r * kVectors + v] = hn::MulAdd(x, weights[v], sums[r * kVectors + v]);
          }
        }
      }
    }

    if (pass.epilogue != nullptr) FinishInRegisters(*pass.epilogue, sums);
    float* out = pass.out + first * pass.out_stride;
    const int64_t out_stride = pass.out_stride;
    SKIFF_UNROLLED(int r = 0; r < kRows; ++r, out += out_stride) {
      if (r > last_row) break;
      SKIFF_UNROLLED(int v = 0; v < kVectors - 1; ++v) {
        StoreVector(sums[r * kVectors + v], out + v * kLanes);
      }
      StoreUpTo(sums[r * kVectors + kVectors - 1], last_lanes, out + (kVectors - 1) * kLanes);
    }
  }
}

template <int kVectors>
void RunPass(const Pass& pass) {
  // Where the rows do not fill the last tile, some tiles give up one row each: 49 is 4 x 6 + 5 x 5.
  constexpr int kRows = TileRows(kVectors);
  const int64_t short_rows = std::min((RoundUp(pass.m, kRows) - pass.m) * (kRows - 1), pass.m);
  if (short_rows < pass.m) RunTiles<kRows, kVectors>(pass, 0, pass.m - short_rows);
  if (short_rows > 0) RunTiles<kRows - 1, kVectors>(pass, pass.m - short_rows, pass.m);
}

template <int kVectors = kPanelVectors + 1>
void RunPassOfWidth(int64_t vectors, const Pass& pass) {
  if (vectors == kVectors) return RunPass<kVectors>(pass);
  if constexpr (kVectors > 1) RunPassOfWidth<kVectors - 1>(vectors, pass);
}

}  // namespace

Panels PanelsFor(int64_t n) { return {kLanes, kPanelVectors, n}; }

void MultiplyBlock(const GemmBlock& block) {
  const Panels panels{kLanes, kPanelVectors, block.n};
  const Epilogue& epilogue = block.epilogue;
  const int64_t k = block.segments * block.depth;
  // A deep product is summed in even passes, so that the rows stay in the cache for every panel. A
  // pass takes either several whole segments or part of one.
  const int64_t depth = std::max<int64_t>(block.depth, 1);
  const int64_t pass_depth = EvenShare(depth, kPassDepth);
  const int64_t pass_segments =
      EvenShare(std::max<int64_t>(block.segments, 1), std::max<int64_t>(kPassDepth / depth, 1));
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
    if (is_last && epilogue.finishes_in_registers()) pass.epilogue = &epilogue;
    const float* bias = done == 0 ? epilogue.bias : nullptr;
    const float* addend = done == 0 ? epilogue.residual : block.out;
    for (int64_t panel = block.first_panel; panel < block.last_panel; ++panel) {
      const int64_t column = panels.start(panel);
      const int64_t width = panels.width(panel);
      pass.panel = block.packed + column * k + done * width;
      // After the last pass, the next product's weights often lie just beyond.
      const bool wraps = panel + 1 == block.last_panel && !is_last;
      const int64_t next = wraps ? block.first_panel : panel + 1;
      const int64_t next_width = next < block.last_panel ? panels.width(next) : width;
      const int64_t next_row = wraps ? done + pass_size : next < block.last_panel ? done : 0;
      pass.next_panel = block.packed + panels.start(next) * k + next_row * next_width;
      pass.fetch_step = CeilDiv(next_width * int64_t{sizeof(float)},
                                CeilDiv(block.m, TileRows(static_cast<int>(width / kLanes))));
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
