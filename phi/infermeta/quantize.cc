#include "skiff/phi/infermeta/operands.h"

namespace skiff::phi {
namespace {

// One for each index along `axis`, or just one if that is -1.
int64_t ScaleCount(const MetaTensor& x, int axis) {
  if (axis < 0) return 1;
  PADDLE_ENFORCE_LT(
      axis, x.rank(),
      errors::InvalidArgument("X of shape %s has no axis %d for its scales to lie along", x.dims(),
                              axis));
  return x.dims()[axis];
}

const MetaTensor* NeededInTraining(const char* name, const MetaTensor* input) {
  PADDLE_ENFORCE_NOT_NULL(input, errors::InvalidArgument("%s is needed unless is_test", name));
  return input;
}

void MovingAverageScaleInferMeta(const MetaTensor& x, const MetaTensor* accum,
                                 const MetaTensor* state, float /*rate*/, bool is_test,
                                 MetaTensor* out, MetaTensor* out_scale, MetaTensor* out_state,
                                 MetaTensor* out_accum) {
  if (!is_test) {
    CheckParameter("InAccum", NeededInTraining("InAccum", accum), x, 1);
    CheckParameter("InState", NeededInTraining("InState", state), x, 1);
  }
  if (out != nullptr) out->share_meta(x);
  for (MetaTensor* single : {out_scale, out_state, out_accum}) SetMeta(single, x.dtype(), {1});
}

void FakeQuantizeAbsMaxInferMeta(const MetaTensor& x, int /*bits*/, int /*round_type*/,
                                 bool /*dequantize*/, MetaTensor* out, MetaTensor* out_scale) {
  out->share_meta(x);
  SetMeta(out_scale, x.dtype(), {1});
}

void FakeChannelWiseQuantizeInferMeta(const MetaTensor& x, const MetaTensor* scales, int /*bits*/,
                                      int /*round_type*/, bool /*dequantize*/, int axis,
                                      MetaTensor* out, MetaTensor* out_scales) {
  CheckParameter("InScale", scales, x, ScaleCount(x, axis));
  out->share_meta(x);
  SetMeta(out_scales, x.dtype(), {ScaleCount(x, axis)});
}

void FakeQuantizeMovingAverageInferMeta(const MetaTensor& x, const MetaTensor& scale,
                                        const MetaTensor* accum, const MetaTensor* state,
                                        int /*bits*/, int /*round_type*/, bool /*dequantize*/,
                                        float rate, bool is_test, MetaTensor* out,
                                        MetaTensor* out_scale, MetaTensor* out_state,
                                        MetaTensor* out_accum) {
  CheckParameter("InScale", &scale, x, 1);
  MovingAverageScaleInferMeta(x, accum, state, rate, is_test, out, out_scale, out_state, out_accum);
}

void FakeQuantizeRangeInferMeta(const MetaTensor& x, const MetaTensor& scale,
                                const MetaTensor* step, const MetaTensor* window, int /*bits*/,
                                int /*round_type*/, bool /*dequantize*/, int window_size,
                                bool is_test, MetaTensor* out, MetaTensor* out_scale,
                                MetaTensor* out_window) {
  CheckParameter("InScale", &scale, x, 1);
  if (!is_test) {
    CheckNumel("Iter", *NeededInTraining("Iter", step), 1);
    CheckIsInteger("Iter", *step);
    CheckParameter("InScales", NeededInTraining("InScales", window), x, window_size);
  }
  out->share_meta(x);
  SetMeta(out_scale, x.dtype(), {1});
  SetMeta(out_window, x.dtype(), {window_size});
}

void QuantizeLinearInferMeta(const MetaTensor& x, const MetaTensor& scales, const MetaTensor* accum,
                             const MetaTensor* state, int axis, int /*bits*/, int /*qmax*/,
                             bool only_observer, int /*round_type*/, float rate, bool is_test,
                             MetaTensor* out, MetaTensor* out_scales, MetaTensor* out_state,
                             MetaTensor* out_accum) {
  const int64_t count = ScaleCount(x, axis);
  if (is_test && !only_observer) CheckParameter("Scale", &scales, x, count);
  MovingAverageScaleInferMeta(x, accum, state, rate, is_test || axis >= 0, out, nullptr, out_state,
                              out_accum);
  SetMeta(out_scales, x.dtype(), {count});
}

void DequantizeLinearInferMeta(const MetaTensor& x, const MetaTensor& scales, int axis,
                               int /*bits*/, int /*qmax*/, bool only_observer, MetaTensor* out) {
  if (!only_observer) CheckNumel("Scale", scales, ScaleCount(x, axis));
  out->share_meta(x);
  out->set_dtype(scales.dtype());
}

void FakeDequantizeInferMeta(const MetaTensor& x, const MetaTensor& scale, float /*max_range*/,
                             MetaTensor* out) {
  CheckParameter("Scale", &scale, x, 1);
  out->share_meta(x);
}

void FakeChannelWiseDequantizeInferMeta(const MetaTensor& x, MetaTensorList scales,
                                        const std::vector<int>& bits, int weight_axis,
                                        int product_axis, MetaTensor* out) {
  PADDLE_ENFORCE(
      (scales.size() == 1 || scales.size() == 2) && std::ssize(bits) >= scales.size(),
      errors::InvalidArgument("Scales must be one or two tensors, each with its quant_bits, not %d "
                              "with %s",
                              scales.size(), bits));
  const int axis = scales.size() == 1 ? weight_axis : product_axis;
  CheckParameter("Scales[0]", scales[0], x, ScaleCount(x, axis));
  if (scales.size() == 2) CheckParameter("Scales[1]", scales[1], x, 1);
  out->share_meta(x);
}

}  // namespace

PD_REGISTER_INFER_META_FN(fake_quantize_abs_max, FakeQuantizeAbsMaxInferMeta);
PD_REGISTER_INFER_META_FN(fake_channel_wise_quantize, FakeChannelWiseQuantizeInferMeta);
PD_REGISTER_INFER_META_FN(fake_quantize_moving_average, FakeQuantizeMovingAverageInferMeta);
PD_REGISTER_INFER_META_FN(fake_quantize_range_abs_max, FakeQuantizeRangeInferMeta);
PD_REGISTER_INFER_META_FN(moving_average_abs_max_scale, MovingAverageScaleInferMeta);
PD_REGISTER_INFER_META_FN(quantize_linear, QuantizeLinearInferMeta);
PD_REGISTER_INFER_META_FN(dequantize_linear, DequantizeLinearInferMeta);
PD_REGISTER_INFER_META_FN(fake_dequantize_max_abs, FakeDequantizeInferMeta);
PD_REGISTER_INFER_META_FN(fake_channel_wise_dequantize_max_abs, FakeChannelWiseDequantizeInferMeta);

}  // namespace skiff::phi
