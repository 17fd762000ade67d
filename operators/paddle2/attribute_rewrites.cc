// Operators whose attributes Paddle 2.6 lacks, or holds differently.
#include <cmath>

#include "skiff/operators/paddle2/common.h"

namespace skiff::operators {
namespace {

// Paddle 2.6 rounds to integers, and halves away from zero.
void RewriteRound(OpRewriter* op) {
  const int decimals = op->TakeAttr<int>("decimals");
  const bool halves_to_even = op->TakeAttr<bool>("halves_to_even");
  const std::string x = op->Input("X");
  if (!phi::IsFloating(op->DataTypeOf(x))) {
    if (decimals < 0) op->Refuse("round of integers");
    return EndWith("assign", x, {}, op);
  }
  if (decimals == 0 && !halves_to_even) return;

  const auto unary = [op](const char* type, const std::string& a) {
    return op->Emit(type, {{"X", {a}}});
  };
  const auto binary = [op](const char* type, const std::string& a, const std::string& b) {
    return op->Emit(type, {{"X", {a}}, {"Y", {b}}});
  };
  const auto times = [op](const std::string& a, float factor) {
    return op->Emit("scale", {{"X", {a}}}, {{"scale", factor}});
  };
  const auto filled = [&](double value) {
    return op->Emit("fill_any_like", {{"X", {x}}}, {{"value", value}});
  };
  const char* shift[] = {"elementwise_mul", "elementwise_div"};
  const std::string power = decimals == 0 ? "" : filled(std::pow(10.0, std::abs(decimals)));
  const std::string shifted = decimals == 0 ? x : binary(shift[decimals < 0], x, power);
  std::string rounded = unary("round", shifted);
  if (halves_to_even) {
    const std::string error = unary("abs", binary("elementwise_sub", rounded, shifted));
    // `equal` has a tolerance, and no error is greater than a half.
    framework::VarDesc flags = op->Var(x);
    flags.SetDataType(DataType::BOOL);
    const std::string is_half =
        op->Emit("greater_equal", {{"X", {error}}, {"Y", {filled(0.5)}}}, {}, &flags);
    const std::string even = times(unary("round", times(shifted, 0.5F)), 2);
    rounded = op->Emit("where", {{"Condition", {is_half}}, {"X", {even}}, {"Y", {rounded}}}, {},
                       &op->Var(x));
  }
  EndWith("assign", decimals == 0 ? rounded : binary(shift[decimals > 0], rounded, power), {}, op);
}

void RewriteThresholdedRelu(OpRewriter* op) {
  if (op->TakeAttr<float>("value") != 0) op->Refuse("thresholded_relu with a value other than 0");
}

void RewriteDropout(OpRewriter* op) {
  const char* name = "dropout_implementation";
  if (op->desc().HasAttr(name) && op->Attr<std::string>(name) == "downscale_in_infer") {
    op->desc().SetAttr(name, "downgrade_in_infer");
  }
}

void RewriteMaxPoolWithIndex(OpRewriter* op) {
  if (op->TakeAttr<bool>("ceil_mode") && !op->Attr<bool>("adaptive")) {
    op->Refuse("ceil_mode for pooling with indices");
  }
}

void RewriteInterpolate(OpRewriter* op) {
  OpDesc& desc = op->desc();
  for (const char* name : {"size_list", "out_size", "step_from_scale"}) desc.RemoveAttr(name);
  for (const char* slot : {"OutSize", "SizeTensor"}) {
    std::vector<std::string> sizes = desc.Input(slot);
    for (std::string& size : sizes) size = op->Cast(op->Flatten(size), DataType::INT32);
    desc.SetInput(slot, sizes);
  }
  if (!desc.Input("Scale").empty()) {
    desc.SetInput("Scale", {op->Cast(op->Input("Scale"), DataType::FLOAT32)});
  }
  if (desc.Type().ends_with("_v2")) return;
  if (op->Attr<std::vector<float>>("scale").empty()) desc.SetAttr("scale", 0.0F);
  op->SaveAs("scale", AttrType::kFloat);
}

void RewriteSequenceMask(OpRewriter* op) {
  if (!op->IsComputed("maxlen")) return;
  op->desc().SetInput("MaxLenTensor", {op->TakeAttrAsTensor("maxlen", DataType::INT32)});
}

void RewriteQuantizeLinear(OpRewriter* op) {
  const int qmax = op->TakeAttr<int>("qmax");
  const double usual = std::ldexp(1.0, op->Attr<int>("bit_length") - 1) - 1;
  op->desc().RemoveAttr("qmin");
  if (qmax != 0 && qmax != usual) op->Refuse("qmax other than the one that bit_length gives");
}

void RewriteUnstack(OpRewriter* op) {
  op->desc().SetAttr("num", std::ssize(op->desc().Output("Y")));
}

void RewriteEinsum(OpRewriter* op) {
  for (const char* slot : {"InnerCache", "XShape"}) {
    std::vector<std::string> names = op->desc().Input("Operands");
    if (op->desc().Output(slot).size() == names.size()) continue;
    for (std::string& name : names) name = op->NewVariable(op->Var(name));
    op->desc().SetOutput(slot, names);
  }
}

const Paddle2Rewrite kRound({"round"}, RewriteRound);
const Paddle2Rewrite kThresholdedRelu({"thresholded_relu"}, RewriteThresholdedRelu);
const Paddle2Rewrite kDropout({"dropout"}, RewriteDropout);
const Paddle2Rewrite kMaxPoolWithIndex({"max_pool2d_with_index", "max_pool3d_with_index"},
                                       RewriteMaxPoolWithIndex);
const Paddle2Rewrite kInterpolate({"nearest_interp", "linear_interp", "bilinear_interp",
                                   "bicubic_interp", "trilinear_interp", "nearest_interp_v2",
                                   "linear_interp_v2", "bilinear_interp_v2", "bicubic_interp_v2",
                                   "trilinear_interp_v2"},
                                  RewriteInterpolate);
const Paddle2Rewrite kSequenceMask({"sequence_mask"}, RewriteSequenceMask);
const Paddle2Rewrite kQuantizeLinear({"quantize_linear", "dequantize_linear"},
                                     RewriteQuantizeLinear);
const Paddle2Rewrite kUnstack({"unstack"}, RewriteUnstack);
const Paddle2Rewrite kEinsum({"einsum"}, RewriteEinsum);
const Paddle2Rewrite kEmbedding({"lookup_table", "lookup_table_v2"},
                                [](OpRewriter* op) { op->SaveAs("padding_idx", AttrType::kLong); });
const Paddle2Rewrite kArgExtreme({"arg_max", "arg_min"},
                                 [](OpRewriter* op) { op->SaveAs("axis", AttrType::kLong); });
const Paddle2Rewrite kRoll({"roll"}, [](OpRewriter* op) {
  op->SaveAs("shifts", AttrType::kLongs);
  op->SaveAs("axis", AttrType::kLongs);
});

}  // namespace
}  // namespace skiff::operators
