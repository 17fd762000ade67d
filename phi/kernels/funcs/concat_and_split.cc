#include "skiff/phi/kernels/funcs/concat_and_split.h"

#include <algorithm>

#include "skiff/phi/core/strides.h"
#include "skiff/phi/kernels/funcs/copy_bytes.h"

namespace skiff::phi::funcs {
namespace {

template <typename Byte>
struct Part {
  Byte* data;
  int64_t row_bytes;
};

// Of the two sides, the constant one is the source.
void Move(std::byte* whole, const std::byte* part, int64_t size) { CopyBytes(whole, part, size); }
void Move(const std::byte* whole, std::byte* part, int64_t size) { CopyBytes(part, whole, size); }

// Moves bytes [begin, end) of the whole, in order.
template <typename WholeByte, typename PartByte>
void MoveRange(WholeByte* whole, int64_t row_bytes, std::span<Part<PartByte>> parts, int64_t begin,
               int64_t end) {
  const auto move_clipped = [&](int64_t row) {
    int64_t offset = row * row_bytes;
    for (const auto [data, size] : parts) {
      const int64_t first = std::max(offset, begin);
      const int64_t last = std::min(offset + size, end);
      if (first < last) Move(whole + first, data + row * size + (first - offset), last - first);
      offset += size;
    }
  };
  const int64_t first_row = begin / row_bytes;
  const int64_t last_row = (end - 1) / row_bytes;
  move_clipped(first_row);
  WholeByte* position = whole + (first_row + 1) * row_bytes;
  for (int64_t row = first_row + 1; row < last_row; ++row) {
    for (const auto [data, size] : parts) {
      Move(position, data + row * size, size);
      position += size;
    }
  }
  if (last_row > first_row) move_clipped(last_row);
}

// Threads share the bytes of the whole and not its rows, of which there may be only one.
template <typename Whole, typename Tensor>
void MoveAll(const CPUContext& dev_ctx, Whole& whole, int axis, TensorSpan<Tensor> tensors) {
  using PartByte = std::remove_pointer_t<decltype(tensors[0]->bytes())>;
  constexpr int64_t kBlockBytes = 1024;
  const auto bytes = static_cast<int64_t>(whole.nbytes());
  if (bytes == 0) return;
  const int64_t rows = SplitAtAxis(whole, axis).outer;

  ScratchGuard scratch(dev_ctx);
  const std::span parts(scratch.Alloc<Part<PartByte>>(tensors.size()), tensors.size());
  for (int i = 0; i < tensors.size(); ++i) {
    parts[i] = {tensors[i]->bytes(), static_cast<int64_t>(tensors[i]->nbytes()) / rows};
  }
  dev_ctx.ParallelFor(CeilDiv(bytes, kBlockBytes), kBlockBytes / 4,
                      [&](int64_t begin, int64_t end) {
                        MoveRange(whole.bytes(), bytes / rows, parts, begin * kBlockBytes,
                                  std::min(end * kBlockBytes, bytes));
                      });
}

}  // namespace

void Concat(const CPUContext& dev_ctx, TensorList parts, int axis, DenseTensor* whole) {
  dev_ctx.Alloc(whole);
  MoveAll(dev_ctx, *whole, axis, parts);
}

void Split(const CPUContext& dev_ctx, const DenseTensor& whole, int axis, MutableTensorList parts) {
  for (DenseTensor* part : parts) dev_ctx.Alloc(part);
  MoveAll(dev_ctx, whole, axis, parts);
}

}  // namespace skiff::phi::funcs
