#include "skiff/phi/kernels/funcs/strided_copy.h"

#include <algorithm>

#include "skiff/phi/core/strides.h"
#include "skiff/phi/kernels/funcs/copy_bytes.h"
#include "skiff/phi/kernels/funcs/strided_loop.h"

namespace skiff::phi::funcs {
namespace {

using Loop = StridedLoop<2>;
constexpr int kTo = 0;
constexpr int kFrom = 1;

// Rows of the target gather from this many cache lines at a time: few enough for the first-level
// cache to hold them even when they all fall in a few of its sets.
constexpr int64_t kTileSide = 16;
constexpr int64_t kTileElements = 2048;

template <typename T>
void CopyRow(int64_t count, const T* from, int64_t from_stride, T* to, int64_t to_stride) {
  if (from_stride == 1 && to_stride == 1) {
    CopyBytes(reinterpret_cast<std::byte*>(to), reinterpret_cast<const std::byte*>(from),
              count * sizeof(T));
  } else if (from_stride == 0 && to_stride == 1) {
    std::fill_n(to, count, *from);
  } else {
    for (int64_t i = 0; i < count; ++i) to[i * to_stride] = from[i * from_stride];
  }
}

// The target is contiguous along axis 0, and the source along `across`.
template <typename T>
void Transpose(const CPUContext& dev_ctx, const Loop& loop, int across, const T* from, T* to) {
  const int64_t width = loop.size(0);
  const int64_t height = loop.size(across);
  const int64_t from_step = loop.strides(0)[kFrom];
  const int64_t to_step = loop.strides(across)[kTo];
  const int64_t tile_width =
      std::min(width, height < kTileSide ? kTileElements / height : kTileSide);
  const int64_t tile_height = std::min(height, kTileElements / tile_width);

  DDim tiles;
  std::array<DDim, 2> strides;
  for (int axis = loop.rank() - 1; axis >= 0; --axis) {
    const int64_t side = axis == 0 ? tile_width : axis == across ? tile_height : 1;
    tiles.push_back(CeilDiv(loop.size(axis), side));
    for (int operand : {kTo, kFrom}) strides[operand].push_back(loop.strides(axis)[operand] * side);
  }
  dev_ctx.ParallelFor(tiles.Product(), tile_width * tile_height, [&](int64_t begin, int64_t end) {
    for (int64_t tile = begin; tile < end; ++tile) {
      const T* source = from;
      T* target = to;
      int64_t columns = 0;
      int64_t rows = 0;
      int64_t rest = tile;
      for (int axis = 0; axis < loop.rank(); ++axis) {
        const int position = loop.rank() - 1 - axis;
        const int64_t index = rest % tiles[position];
        rest /= tiles[position];
        source += index * strides[kFrom][position];
        target += index * strides[kTo][position];
        if (axis == 0) columns = std::min(tile_width, width - index * tile_width);
        if (axis == across) rows = std::min(tile_height, height - index * tile_height);
      }
      if (columns >= kTileSide / 2) {
        for (int64_t i = 0; i < rows; ++i) {
          CopyRow(columns, source + i, from_step, target + i * to_step, 1);
        }
      } else {  // Such as a picture's three channels: keep the inner loop long.
        for (int64_t j = 0; j < columns; ++j) {
          CopyRow(rows, source + j * from_step, 1, target + j, to_step);
        }
      }
    }
  });
}

// With the stride of 2 in plain sight, the compiler vectorises this.
template <typename T>
void InterleaveRows(int64_t count, const T* __restrict even, const T* __restrict odd,
                    T* __restrict to) {
  for (int64_t i = 0; i < count; ++i) {
    to[2 * i] = even[i];
    to[2 * i + 1] = odd[i];
  }
}

// A transpose of two rows, as in each pixel of ShuffleNet. The loop has three axes.
template <typename T>
void Interleave(const CPUContext& dev_ctx, const Loop& loop, const T* from, T* to) {
  const int64_t count = loop.size(1);
  const int64_t gap = loop.strides(0)[kFrom];
  const Loop::Offsets step = loop.strides(2);
  dev_ctx.ParallelFor(loop.rows() / count, 2 * count, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      const T* even = from + i * step[kFrom];
      InterleaveRows(count, even, even + gap, to + i * step[kTo]);
    }
  });
}

template <typename T>
void CopyAs(const CPUContext& dev_ctx, const Loop& loop, const std::byte* from_bytes,
            std::byte* to_bytes) {
  const auto* from = reinterpret_cast<const T*>(from_bytes);
  auto* to = reinterpret_cast<T*>(to_bytes);
  const Loop::Offsets step = loop.row_strides();
  if (step[kTo] == 1 && step[kFrom] > 1) {
    if (loop.row_size() == 2 && loop.rank() == 3 && loop.strides(1) == Loop::Offsets{2, 1}) {
      return Interleave(dev_ctx, loop, from, to);
    }
    for (int axis = 1; axis < loop.rank(); ++axis) {
      if (loop.strides(axis)[kFrom] == 1) return Transpose(dev_ctx, loop, axis, from, to);
    }
  }
  dev_ctx.ParallelFor(loop.rows(), loop.row_size(), [&](int64_t begin, int64_t end) {
    loop.ForEachRow(begin, end, [&](const Loop::Offsets& at) {
      CopyRow(loop.row_size(), from + at[kFrom], step[kFrom], to + at[kTo], step[kTo]);
    });
  });
}

}  // namespace

void StridedCopy(const CPUContext& dev_ctx, const DDim& dims, size_t element_size,
                 const std::byte* from, const DDim& from_strides, std::byte* to,
                 const DDim& to_strides) {
  const Loop loop(dims, {to_strides, from_strides});
  if (loop.rows() == 0) return;
  switch (element_size) {
    case 1:
      return CopyAs<uint8_t>(dev_ctx, loop, from, to);
    case 2:
      return CopyAs<uint16_t>(dev_ctx, loop, from, to);
    case 4:
      return CopyAs<uint32_t>(dev_ctx, loop, from, to);
    case 8:
      return CopyAs<uint64_t>(dev_ctx, loop, from, to);
    default:
      PADDLE_THROW(errors::InvalidArgument("cannot copy elements of %d bytes", element_size));
  }
}

void GatherStrided(const CPUContext& dev_ctx, const std::byte* from, const DDim& from_strides,
                   DenseTensor* out) {
  const DDim dims = MemoryDims(*out);
  StridedCopy(dev_ctx, dims, out->element_size(), from, InMemoryOrder(*out, from_strides),
              dev_ctx.Alloc(out), RowMajorStrides(dims));
}

}  // namespace skiff::phi::funcs
