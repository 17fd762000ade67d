// Attention, one head and one block of queries at a time, so that the scores never leave the cache.

#include <algorithm>

#include "skiff/phi/backends/cpu/cpu_info.h"
#include "skiff/phi/infermeta/attention.h"
#include "skiff/phi/kernels/cpu/common.h"
#include "skiff/phi/kernels/cpu/simd/attention.h"
#include "skiff/phi/kernels/cpu/simd/binary.h"
#include "skiff/phi/kernels/cpu/simd/softmax.h"
#include "skiff/phi/kernels/funcs/broadcast_strides.h"
#include "skiff/phi/kernels/funcs/packed_gemm.h"

namespace skiff::phi::fused {
namespace {

using Ints = const std::vector<int>&;

// Where an input's [batch, heads, rows, columns] lie. Sizes of 1 have the stride 0.
struct Heads {
  DDim strides;
  int64_t offset = 0;

  const float* Row(const DenseTensor& x, int64_t batch, int64_t head, int64_t row = 0) const {
    return x.data<float>() + offset + batch * strides[0] + head * strides[1] + row * strides[2];
  }
  int64_t row_stride() const { return strides[2]; }
};

Heads FindHeads(const char* name, const DenseTensor& x, Ints axes, int part) {
  const HeadView view(name, x, axes, part);
  const DDim strides = funcs::TrailingBroadcastStrides(x.dims(), x.rank());
  return {view.Pick(strides), view.part_axis < 0 ? 0 : part * strides[view.part_axis]};
}

struct AttentionPlan : KernelPlan {
  Heads q;
  Heads k;
  Heads v;
  Heads mask;
  int64_t keys;
  int64_t block_rows;
  float scale;
  float output_scale;
};

// As many queries as keep their scores within a quarter of the second-level cache.
int64_t BlockRows(int64_t queries, int64_t keys) {
  const int64_t fit = L2CacheBytes() / 4 / int64_t{sizeof(float)} / std::max<int64_t>(keys, 1);
  const int64_t most = std::clamp(fit, simd::kRowMultiple, 4 * simd::kRowMultiple);
  return RoundUp(simd::EvenShare(queries, most), simd::kRowMultiple);
}

AttentionPlan PlanAttention(const CPUContext& /*dev_ctx*/, const DenseTensor& q,
                            const DenseTensor& k, const DenseTensor& v, const DenseTensor* mask,
                            Ints q_axes, Ints k_axes, Ints v_axes, Ints parts, float scale,
                            float output_scale, DenseTensor* out) {
  const int64_t keys = v.dims()[v_axes[2]];
  return {{},
          FindHeads("Q", q, q_axes, parts[0]),
          FindHeads("K", k, k_axes, parts[1]),
          FindHeads("V", v, v_axes, parts[2]),
          {funcs::TrailingBroadcastStrides(mask != nullptr ? mask->dims() : DDim(), 4)},
          keys,
          BlockRows(out->dims()[1], keys),
          scale,
          output_scale};
}

// out = a[m, k] times a packed matrix [k, n]. `rows` is room for m pointers.
void Multiply(int64_t m, int64_t n, int64_t k, funcs::Matrix<float> a, const float* packed,
              float* out, int64_t out_stride, const float** rows) {
  for (int64_t i = 0; i < m; ++i) rows[i] = a.data + i * a.row_stride;
  simd::MultiplyBlock({.rows = rows,
                       .m = m,
                       .segments = 1,
                       .depth = k,
                       .packed = packed,
                       .n = n,
                       .first_panel = 0,
                       .last_panel = simd::PanelsFor(n).count(),
                       .out = out,
                       .out_stride = out_stride,
                       .epilogue = {}});
}

template <typename T, typename Context>
void HeadAttentionKernel(const Context& dev_ctx, const DenseTensor& q, const DenseTensor& k,
                         const DenseTensor& v, const DenseTensor* mask, const AttentionPlan& plan,
                         DenseTensor* out) {
  T* result = dev_ctx.template Alloc<T>(out);
  const int64_t keys = plan.keys;
  if (keys == 0) {
    std::fill_n(result, out->numel(), T{0});
    return;
  }
  const int64_t queries = out->dims()[1];
  const int64_t heads = out->dims()[2];
  const int64_t width = out->dims()[3];
  const int64_t depth = q.dims().back();
  const int64_t blocks = CeilDiv(queries, plan.block_rows);

  ScratchGuard scratch(dev_ctx);
  const auto for_each_worker = [&](int64_t floats) {
    const int64_t share = RoundUp(floats, kAlignment / sizeof(T));
    T* memory = scratch.Alloc<T>(MultiplyDims(dev_ctx.threads(), share));
    return [=](int worker) { return memory + worker * share; };
  };
  const auto packed_keys = for_each_worker(funcs::PackedSize(depth, keys));
  const auto packed_values = for_each_worker(funcs::PackedSize(keys, width));
  const auto scores_of = for_each_worker(MultiplyDims(plan.block_rows, keys));
  const auto sums_of = for_each_worker(plan.block_rows);
  auto* pointers = scratch.Alloc<const T*>(dev_ctx.threads() * plan.block_rows);

  const auto attend = [&](int64_t batch, int64_t head, int64_t first, int worker) {
    const int64_t count = std::min(plan.block_rows, queries - first);
    const T** rows = pointers + worker * plan.block_rows;
    T* scores = scores_of(worker);
    Multiply(count, keys, depth, {plan.q.Row(q, batch, head, first), plan.q.row_stride()},
             packed_keys(worker), scores, keys, rows);
    if (mask != nullptr) {
      const simd::Rows addend{plan.mask.Row(*mask, batch, head, first), plan.mask.row_stride(),
                              plan.mask.strides[3] == 0};
      simd::Combine(simd::BinaryOp::kAdd, count, keys, {scores, keys, false}, addend, scores);
    }
    // The division by the sums waits for the result, whose rows are usually shorter.
    simd::ExponentiateRows(scores, count, keys, sums_of(worker));
    T* to = result + ((batch * queries + first) * heads + head) * width;
    Multiply(count, width, keys, {scores, keys}, packed_values(worker), to, heads * width, rows);
    simd::DivideRows(plan.output_scale, sums_of(worker), count, width, to, heads * width);
  };

  const int64_t cost = std::min(plan.block_rows, queries) * keys * ((depth + width) / 8 + 4);
  dev_ctx.ParallelFor(out->dims()[0] * heads * blocks, cost,
                      [&](int64_t begin, int64_t end, int worker) {
                        for (int64_t task = begin; task < end; ++task) {
                          const int64_t batch = task / blocks / heads;
                          const int64_t head = task / blocks % heads;
                          if (task == begin || task % blocks == 0) {
                            simd::PackKeys(plan.k.Row(k, batch, head), plan.k.row_stride(), keys,
                                           depth, plan.scale, packed_keys(worker));
                            simd::PackValues(plan.v.Row(v, batch, head), plan.v.row_stride(), keys,
                                             width, packed_values(worker));
                          }
                          attend(batch, head, task % blocks * plan.block_rows, worker);
                        }
                      });
}

}  // namespace

PD_REGISTER_KERNEL(fused_head_attention, CPU, ALL_LAYOUT, HeadAttentionKernel, float) {
  kernel->SetPlanner(PlanAttention);
}

}  // namespace skiff::phi::fused
