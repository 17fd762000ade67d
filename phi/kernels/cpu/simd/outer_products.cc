#include "skiff/phi/kernels/cpu/simd/outer_products.h"

#include <algorithm>

#include "skiff/phi/backends/cpu/cpu_info.h"
#include "skiff/phi/core/allocator.h"
#include "skiff/phi/core/ddim.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "skiff/phi/kernels/cpu/simd/outer_products.cc"
#include "hwy/foreach_target.h"
#include "skiff/phi/kernels/cpu/simd/epilogue-inl.h"

HWY_BEFORE_NAMESPACE();
namespace skiff::phi::simd::HWY_NAMESPACE {
namespace {

// A tile's sums, one row of b and one element of a must all fit in registers.
constexpr int kTileHeight = 6;
constexpr int kTileVectors = kRegisters / 8;

// Tiles read down the columns of a block, which no hardware prefetcher follows. So between them
// they fetch the next block in order, by so many bytes for every row that they read.
struct Fetch {
  const char* at = nullptr;
  int64_t step = 0;

  HWY_INLINE void Advance() {
    __builtin_prefetch(at, /*write=*/0, /*into L2=*/2);
    at += step;
  }
};

struct Ahead {
  Fetch a;
  Fetch b;
};

// The rows of the next block usually follow these. Its step is 0 where they are too many to keep,
// or are not evenly spread, as when some are padding.
Fetch FetchAfter(const float* first_row, const float* last_row, int64_t steps) {
  const int64_t bytes =
      reinterpret_cast<intptr_t>(last_row) - reinterpret_cast<intptr_t>(first_row);
  const bool is_worth_it = bytes > 0 && bytes <= L2CacheBytes() / 4;
  return {reinterpret_cast<const char*>(last_row),
          is_worth_it ? std::min<int64_t>(CeilDiv(bytes, steps), kAlignment) : 0};
}

struct Tile {
  const float* const* a;  // The table of its first segment.
  int64_t offset;         // Into the segment.
  const float* panel;     // Its columns of b, in whole vectors.
  int64_t columns;
  float* out;
  Ahead* ahead;
};

template <bool kDepthwise, int kHeight, int kVectors>
HWY_NOINLINE void RunTile(const OuterProducts& block, const Tile& tile) {
  const int64_t rows = block.rows;
  const int64_t offset = tile.offset;
  const float* const* table = tile.a;
  const float* panel = tile.panel;
  Ahead ahead = *tile.ahead;
  Vector sums[kHeight][kVectors];
  SKIFF_UNROLLED(auto& line : sums) SKIFF_UNROLLED(Vector & sum : line) sum = Splat(0);
  for (const float* const* end = table + rows; table < end; ++table, panel += kVectors * kLanes) {
    ahead.a.Advance();
    ahead.b.Advance();
    Vector b[kVectors];
    SKIFF_UNROLLED(int v = 0; v < kVectors; ++v) b[v] = LoadVector(panel + v * kLanes);
    SKIFF_UNROLLED(int i = 0; i < kHeight; ++i) {
      const float* a = table[kDepthwise ? i * rows : 0] + offset;
      SKIFF_UNROLLED(int v = 0; v < kVectors; ++v) {
        Accumulate(kDepthwise ? LoadVector(a + v * kLanes) : Splat(a[i]), b[v], sums[i][v]);
      }
    }
  }
  *tile.ahead = ahead;

  const int64_t out_stride = block.out_stride;
  const int64_t last_lanes = tile.columns - (kVectors - 1) * kLanes;
  float* out = tile.out;
  if (block.accumulate) {
    SKIFF_UNROLLED(int i = 0; i < kHeight; ++i) SKIFF_UNROLLED(int v = 0; v < kVectors; ++v) {
      sums[i][v] += LoadVector(out + i * out_stride + v * kLanes);
    }
  }
  SKIFF_UNROLLED(int i = 0; i < kHeight; ++i, out += out_stride) {
    SKIFF_UNROLLED(int v = 0; v < kVectors - 1; ++v) StoreVector(sums[i][v], out + v * kLanes);
    StoreUpTo(sums[i][kVectors - 1], last_lanes, out + (kVectors - 1) * kLanes);
  }
}

template <bool kDepthwise, int kVectors, int kHeight = kTileHeight>
void RunTileOfHeight(int64_t height, const OuterProducts& block, const Tile& tile) {
  if (height == kHeight) return RunTile<kDepthwise, kHeight, kVectors>(block, tile);
  if constexpr (kHeight > 1)
    RunTileOfHeight<kDepthwise, kVectors, kHeight - 1>(height, block, tile);
}

// Shares `count` lines of the output evenly among as few tiles as can hold them: 16 is 6 + 5 + 5.
template <typename Visit>
HWY_INLINE void ForEachTile(int64_t count, const Visit& visit) {
  const int64_t tiles = CeilDiv(count, kTileHeight);
  for (int64_t tile = 0, first = 0; tile < tiles; ++tile) {
    const int64_t height = count / tiles + (tile < count % tiles ? 1 : 0);
    visit(first, height);
    first += height;
  }
}

// Every tile reads the same columns of b. Far apart, they would fall in few sets of the first-level
// cache, so they are copied together first.
template <int kVectors = kTileVectors>
void RunPanel(const OuterProducts& block, int64_t column, int64_t columns, Ahead* ahead) {
  if constexpr (kVectors > 1) {
    if (columns <= (kVectors - 1) * kLanes)
      return RunPanel<kVectors - 1>(block, column, columns, ahead);
  }
  HWY_ALIGN float panel[kMostOuterProducts * kVectors * kLanes];
  for (int64_t row = 0; row < block.rows; ++row) {
    SKIFF_UNROLLED(int v = 0; v < kVectors; ++v) {
      StoreVector(LoadVector(block.b + row * block.b_stride + column + v * kLanes),
                  panel + (row * kVectors + v) * kLanes);
    }
  }
  const auto tile_at = [&](int64_t segment, int64_t offset, int64_t line) {
    return Tile{block.a + segment * block.rows,
                offset,
                panel,
                columns,
                block.out + line * block.out_stride + column,
                ahead};
  };
  if (block.depthwise) {
    return ForEachTile(block.segments, [&](int64_t first, int64_t height) {
      RunTileOfHeight<true, kVectors>(height, block, tile_at(first, column, first));
    });
  }
  for (int64_t segment = 0; segment < block.segments; ++segment) {
    ForEachTile(block.depth, [&](int64_t first, int64_t height) {
      RunTileOfHeight<false, kVectors>(height, block,
                                       tile_at(segment, first, segment * block.depth + first));
    });
  }
}

void AddOuterProducts(const OuterProducts& block) {
  constexpr int64_t kWidth = kTileVectors * kLanes;
  const int64_t tiles = block.depthwise ? CeilDiv(block.segments, kTileHeight)
                                        : block.segments * CeilDiv(block.depth, kTileHeight);
  const int64_t steps =
      block.rows * tiles * CeilDiv(block.last_column - block.first_column, kWidth);
  Ahead ahead{.a = {},
              .b = FetchAfter(block.b, block.b + (block.rows - 1) * block.b_stride, steps)};
  // Of a window's taps, the last are the first to reach new memory.
  for (int64_t segment = block.segments - 1; segment >= 0 && ahead.a.step == 0; --segment) {
    const float* const* rows = block.a + segment * block.rows;
    ahead.a = FetchAfter(rows[0], rows[block.rows - 1], steps);
  }
  for (int64_t column = block.first_column; column < block.last_column; column += kWidth) {
    RunPanel(block, column, std::min(kWidth, block.last_column - column), &ahead);
  }
}

}  // namespace
}  // namespace skiff::phi::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace skiff::phi::simd {

HWY_EXPORT(AddOuterProducts);

void AddOuterProducts(const OuterProducts& block) { HWY_DYNAMIC_DISPATCH(AddOuterProducts)(block); }

}  // namespace skiff::phi::simd
#endif
