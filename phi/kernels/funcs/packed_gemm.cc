#include "skiff/phi/kernels/funcs/packed_gemm.h"

#include <algorithm>

#include "skiff/phi/backends/cpu/cpu_info.h"
#include "skiff/phi/core/budget.h"
#include "skiff/phi/kernels/cpu/simd/outer_products.h"
#include "skiff/phi/kernels/funcs/copy_bytes.h"

namespace skiff::phi::funcs {
namespace {

// Each panel is read from memory once for a block, and by this height that cost has vanished.
constexpr int64_t kMostBlockRows = 8 * simd::kRowMultiple;
constexpr int64_t kBlocksPerThread = 4;
constexpr int64_t kPackedRowsAtOnce = 128;

// As many rows as leave half of the second-level cache to the panels and the output.
int64_t BlockRows(int64_t m, int64_t k) {
  const int64_t row_bytes = std::clamp<int64_t>(k, 1, simd::kPassDepth) * int64_t{sizeof(float)};
  const int64_t most =
      std::clamp(L2CacheBytes() / 2 / row_bytes, simd::kRowMultiple, kMostBlockRows);
  return RoundUp(simd::EvenShare(m, most), simd::kRowMultiple);
}

void MultiplyRows(const PackedGemm& gemm, const PackedGemm::Rows& rows,
                  PackedGemm::Operands operands, int64_t first_panel, int64_t last_panel) {
  const int64_t at = rows.first * gemm.out_stride;
  if (operands.epilogue.residual != nullptr) operands.epilogue.residual += at;
  simd::MultiplyBlock({rows.pointers, rows.count, gemm.segments, gemm.depth, operands.packed,
                       gemm.n, first_panel, last_panel, operands.out + at, gemm.out_stride,
                       operands.epilogue});
}

// A tall sum into a small gradient is cut into parts, for threads to share. The sizes alone decide
// where, so that the result is always the same.
int64_t PartRows(int64_t m, int64_t gradient_floats) {
  constexpr int64_t kMostParts = 16;
  constexpr int64_t kMostFloats = 1 << 18;
  constexpr int64_t kFewestRows = 4 * simd::kMostOuterProducts;
  const int64_t parts =
      std::clamp<int64_t>(std::min(m / kFewestRows, kMostFloats / gradient_floats), 1, kMostParts);
  return RoundUp(CeilDiv(m, parts), simd::kMostOuterProducts);
}

}  // namespace

int64_t PackedSize(int64_t k, int64_t n) { return MultiplyDims(k, simd::PanelsFor(n).padded_n()); }

void PackRows(Matrix<float> b, int64_t first_row, int64_t rows, int64_t k, int64_t n,
              float* packed) {
  if (b.row_stride == 1 && b.column_stride == k && rows == k)
    return PackFilter(b.data, n, k, 1, packed);
  const simd::Panels panels = simd::PanelsFor(n);
  for (int64_t panel = 0; panel < panels.count(); ++panel) {
    const int64_t start = panels.start(panel);
    const int64_t width = panels.width(panel);
    const int64_t columns = std::min(width, n - start);
    float* to = packed + start * k + first_row * width;
    const float* from = b.data + start * b.column_stride;
    for (int64_t row = 0; row < rows; ++row, to += width, from += b.row_stride) {
      if (b.column_stride == 1) {
        CopyBytes(reinterpret_cast<std::byte*>(to), reinterpret_cast<const std::byte*>(from),
                  columns * sizeof(float));
      } else {
        for (int64_t j = 0; j < columns; ++j) to[j] = from[j * b.column_stride];
      }
      std::fill(to + columns, to + width, 0.0F);
    }
  }
}

void PackFilter(const float* filter, int64_t n, int64_t channels, int64_t taps, float* packed) {
  // Each filter is read in runs, and the rows that those fill stay in the first-level cache.
  const int64_t run = CeilDiv(kPackedRowsAtOnce, taps);
  const simd::Panels panels = simd::PanelsFor(n);
  for (int64_t panel = 0; panel < panels.count(); ++panel) {
    const int64_t start = panels.start(panel);
    const int64_t width = panels.width(panel);
    float* to = packed + start * taps * channels;
    if (start + width > n) std::fill_n(to, width * taps * channels, 0.0F);
    for (int64_t first = 0; first < channels; first += run) {
      const int64_t last = std::min(first + run, channels);
      for (int64_t j = 0; j < std::min(width, n - start); ++j) {
        for (int64_t tap = 0; tap < taps; ++tap) {
          const float* from = filter + (start + j) * channels * taps + tap;
          float* column = to + tap * channels * width + j;
          for (int64_t c = first; c < last; ++c) column[c * width] = from[c * taps];
        }
      }
    }
  }
}

void PackedGemm::Rows::PointAt(Matrix<float> a, int64_t k) const {
  for (int64_t i = 0; i < count; ++i) {
    pointers[i] = a.data + (first + i) * a.row_stride;
    if (a.column_stride == 1) continue;
    for (int64_t j = 0; j < k; ++j) copies[i * k + j] = pointers[i][j * a.column_stride];
    pointers[i] = copies + i * k;
  }
}

void PackedGemm::Run(const CPUContext& dev_ctx, absl::FunctionRef<Operands(int64_t)> operands_of,
                     absl::FunctionRef<void(const Rows&)> find_rows) const {
  if (batch == 0 || m == 0 || n == 0) return;
  const int64_t k = segments * depth;
  const int64_t panels = simd::PanelsFor(n).count();
  const int64_t threads = dev_ctx.threads();
  int64_t block_rows = BlockRows(m, k);
  // With too few blocks to go round, cut the larger operand: each thread then reads only its share.
  int64_t column_groups = 1;
  const int64_t cuts = CeilDiv(threads * kBlocksPerThread, batch * CeilDiv(m, block_rows));
  if (threads > 1 && cuts > 1) {
    if (n > m) column_groups = std::min(panels, RoundUp(cuts, threads));
    const int64_t row_blocks = CeilDiv(threads * kBlocksPerThread, batch * column_groups);
    block_rows = std::min(block_rows, RoundUp(CeilDiv(m, row_blocks), simd::kRowMultiple));
  }
  const int64_t row_blocks = CeilDiv(m, block_rows);

  ScratchGuard scratch(dev_ctx);
  const int64_t pointer_share = MultiplyDims(segments, block_rows);
  const int64_t copy_share = copies_rows ? MultiplyDims(k, block_rows) : 0;
  auto* pointers = scratch.Alloc<const float*>(MultiplyDims(threads, pointer_share));
  auto* copies = scratch.Alloc<float>(MultiplyDims(threads, copy_share));

  // The microkernel does about eight multiplications in the time that it takes to touch an element.
  const int64_t cost = std::min(block_rows, m) * CeilDiv(n, column_groups) * (k / 8 + 1);
  dev_ctx.ParallelFor(
      batch * row_blocks * column_groups, cost, [&](int64_t begin, int64_t end, int worker) {
        for (int64_t task = begin; task < end; ++task) {
          const int64_t group = task % column_groups;
          const int64_t first = task / column_groups % row_blocks * block_rows;
          const Rows rows{task / column_groups / row_blocks, first, std::min(block_rows, m - first),
                          pointers + worker * pointer_share, copies + worker * copy_share};
          if (task == begin || group == 0) find_rows(rows);
          MultiplyRows(*this, rows, operands_of(rows.product), panels * group / column_groups,
                       panels * (group + 1) / column_groups);
        }
      });
}

int64_t PackedGemm::ScratchBytes() const {
  const int64_t segment_bytes =
      int64_t{sizeof(float*)} + (copies_rows ? depth * int64_t{sizeof(float)} : 0);
  return MultiplyDims(kMostBlockRows * segments, segment_bytes);
}

void PackedGemm::RunAlone(std::byte* scratch, int64_t product, const Operands& operands,
                          absl::FunctionRef<void(const Rows&)> find_rows) const {
  if (m == 0 || n == 0) return;
  const int64_t block_rows = BlockRows(m, segments * depth);
  const int64_t panels = simd::PanelsFor(n).count();
  auto* pointers = reinterpret_cast<const float**>(scratch);
  auto* copies = reinterpret_cast<float*>(pointers + kMostBlockRows * segments);
  InterruptionPoll poll;
  for (int64_t first = 0; first < m; first += block_rows) {
    poll.Count(n * segments * depth);
    const Rows rows{product, first, std::min(block_rows, m - first), pointers, copies};
    find_rows(rows);
    MultiplyRows(*this, rows, operands, 0, panels);
  }
}

void PackedGemm::RightGradients(const CPUContext& dev_ctx,
                                absl::FunctionRef<const float*(int64_t)> out_grad_of,
                                absl::FunctionRef<void(const Rows&)> find_rows, float* grads,
                                bool depthwise) const {
  constexpr int64_t kBlockRows = simd::kMostOuterProducts;
  constexpr int64_t kWidestTile = 64;
  const int64_t k = segments * depth;
  const int64_t size = batch * k * n;
  if (m == 0) std::fill_n(grads, size, 0.0F);
  if (m == 0 || size == 0) return;
  const int64_t threads = dev_ctx.threads();
  const int64_t part_rows = PartRows(m, size);
  const int64_t parts = CeilDiv(m, part_rows);
  const int64_t cuts = threads == 1 ? 1 : CeilDiv(threads * kBlocksPerThread, batch * parts);
  const int64_t columns = RoundUp(CeilDiv(n, cuts), kWidestTile);
  const int64_t column_groups = CeilDiv(n, columns);

  ScratchGuard scratch(dev_ctx);
  const int64_t pointer_share = MultiplyDims(segments, kBlockRows);
  const int64_t copy_share = copies_rows ? MultiplyDims(k, kBlockRows) : 0;
  auto* pointers = scratch.Alloc<const float*>(MultiplyDims(threads, pointer_share));
  auto* copies = scratch.Alloc<float>(MultiplyDims(threads, copy_share));
  auto* later_parts = scratch.Alloc<float>((parts - 1) * size);

  const auto sum_part = [&](int64_t task, int worker) {
    const int64_t column = task % column_groups * columns;
    const int64_t product = task / column_groups % batch;
    const int64_t part = task / column_groups / batch;
    float* sums = (part == 0 ? grads : later_parts + (part - 1) * size) + product * k * n;
    const int64_t start = part * part_rows;
    for (int64_t first = start; first < std::min(start + part_rows, m); first += kBlockRows) {
      CheckInterruption();
      const Rows rows{product, first, std::min(kBlockRows, m - first),
                      pointers + worker * pointer_share, copies + worker * copy_share};
      find_rows(rows);
      simd::AddOuterProducts({rows.pointers, rows.count, segments, depth, depthwise,
                              out_grad_of(product) + first * out_stride, out_stride, column,
                              std::min(column + columns, n), sums, n, first != start});
    }
  };
  const int64_t cost = std::min(part_rows, m) * std::min(columns, n) * (k / 8 + 1);
  dev_ctx.ParallelFor(parts * batch * column_groups, cost,
                      [&](int64_t begin, int64_t end, int worker) {
                        for (int64_t task = begin; task < end; ++task) sum_part(task, worker);
                      });
  dev_ctx.ParallelFor(size, parts - 1, [&](int64_t begin, int64_t end) {
    for (const float* part = later_parts; part < later_parts + (parts - 1) * size; part += size) {
      for (int64_t i = begin; i < end; ++i) grads[i] += part[i];
    }
  });
}

}  // namespace skiff::phi::funcs
