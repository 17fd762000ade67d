// Operators whose attributes Paddle 2.6 lacks, or holds differently.
#include <cmath>

#include "skiff/operators/paddle2/common.h"

namespace skiff::operators {
namespace {

void RewriteThresholdedRelu(OpRewriter* op) {
  if (op->TakeAttr<float>("value") != 0) op->Refuse("thresholded_relu with a value other than 0");
}

// Of the reductions, only reduce_any and reduce_all have slots for their axes.
void RewriteReduce(OpRewriter* op) {
  OpDesc& desc = op->desc();
  std::vector<framework::VarRef> axes;
  for (const std::string& axis : desc.Input("AxisTensorList")) axes.push_back({axis});
  if (!axes.empty()) desc.SetAttr("dim", axes);
  if (!desc.Input("AxisTensor").empty())
    desc.SetAttr("dim", framework::VarRef{op->Input("AxisTensor")});
  desc.RemoveInput("AxisTensor");
  desc.RemoveInput("AxisTensorList");
  if (op->IsComputed("dim")) op->SaveAs("dim", AttrType::kVar);
}

void RewriteArrayPop(OpRewriter* op) { op->Refuse("operator that pops from an array"); }

void RewriteArgsort(OpRewriter* op) {
  if (op->TakeAttr<bool>("stable")) op->Refuse("stable sort");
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

void RewriteGridSampler(OpRewriter* op) {
  const bool nearest = op->desc().HasAttr("mode") && op->Attr<std::string>("mode") == "nearest";
  if (op->TakeAttr<bool>("halves_to_even") && nearest) {
    op->Refuse("nearest grid sampling that breaks ties as Paddle 3 does");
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

// Paddle tells the first version from the others by its outputs, and marks "no boxes" only in that.
void RewriteMulticlassNms(OpRewriter* op) {
  OpDesc& desc = op->desc();
  const bool first_version = desc.Type() == "multiclass_nms";
  if (op->TakeAttr<bool>("mark_empty") != first_version) op->Refuse("mark_empty");
  if (first_version) desc.SetOutput("Index", {});
  if (desc.Type() != "multiclass_nms3") desc.SetOutput("NmsRoisNum", {});
}

// Skiff takes the name of any rank. Paddle would take "NCHW" for channels-last here.
void RewriteVolumeFormat(OpRewriter* op) {
  if (!op->desc().HasAttr("data_format")) return;
  const auto format = op->Attr<std::string>("data_format");
  op->desc().SetAttr("data_format", format.ends_with('C') && format != "NC" ? "NDHWC" : "NCDHW");
}

void RewriteUnstack(OpRewriter* op) {
  op->desc().SetAttr("num", static_cast<int>(op->desc().Output("Y").size()));
}

void RewriteEinsum(OpRewriter* op) {
  for (const char* slot : {"InnerCache", "XShape"}) {
    std::vector<std::string> names = op->desc().Input("Operands");
    if (op->desc().Output(slot).size() == names.size()) continue;
    for (std::string& name : names) name = op->NewVariable(op->Var(name));
    op->desc().SetOutput(slot, names);
  }
}

const Paddle2Rewrite kReduce({"reduce_sum", "reduce_mean", "reduce_prod", "reduce_max",
                              "reduce_min", "reduce_amax", "reduce_amin", "frobenius_norm"},
                             RewriteReduce);
const Paddle2Rewrite kArgsort({"argsort"}, RewriteArgsort);
const Paddle2Rewrite kThresholdedRelu({"thresholded_relu"}, RewriteThresholdedRelu);
const Paddle2Rewrite kDropout({"dropout"}, RewriteDropout);
const Paddle2Rewrite kMaxPoolWithIndex({"max_pool2d_with_index", "max_pool3d_with_index"},
                                       RewriteMaxPoolWithIndex);
const Paddle2Rewrite kInterpolate({"nearest_interp", "linear_interp", "bilinear_interp",
                                   "bicubic_interp", "trilinear_interp", "nearest_interp_v2",
                                   "linear_interp_v2", "bilinear_interp_v2", "bicubic_interp_v2",
                                   "trilinear_interp_v2"},
                                  RewriteInterpolate);
const Paddle2Rewrite kGridSampler({"grid_sampler"}, RewriteGridSampler);
// On one device they are the same, and Paddle has only the second on a CPU.
const Paddle2Rewrite kSyncBatchNorm({"sync_batch_norm"},
                                    [](OpRewriter* op) { op->desc().SetType("batch_norm"); });
const Paddle2Rewrite kSequenceMask({"sequence_mask"}, RewriteSequenceMask);
const Paddle2Rewrite kQuantizeLinear({"quantize_linear", "dequantize_linear"},
                                     RewriteQuantizeLinear);
const Paddle2Rewrite kMulticlassNms({"multiclass_nms", "multiclass_nms2", "multiclass_nms3"},
                                    RewriteMulticlassNms);
const Paddle2Rewrite kVolumes({"pad3d", "pool3d"}, RewriteVolumeFormat);
const Paddle2Rewrite kUnstack({"unstack"}, RewriteUnstack);
const Paddle2Rewrite kArrayPop({"array_pop"}, RewriteArrayPop);
const Paddle2Rewrite kEinsum({"einsum"}, RewriteEinsum);
const Paddle2Rewrite kEmbedding({"lookup_table", "lookup_table_v2"},
                                [](OpRewriter* op) { op->SaveAs("padding_idx", AttrType::kLong); });
const Paddle2Rewrite kArgExtreme({"arg_max", "arg_min"},
                                 [](OpRewriter* op) { op->SaveAs("axis", AttrType::kLong); });
const Paddle2Rewrite kAnyAll({"reduce_any", "reduce_all"},
                             [](OpRewriter* op) { op->SaveAs("dim", AttrType::kLongs); });
const Paddle2Rewrite kEye({"eye"}, [](OpRewriter* op) {
  op->SaveAs("num_rows", AttrType::kLong);
  op->SaveAs("num_columns", AttrType::kLong);
});
const Paddle2Rewrite kRoll({"roll"}, [](OpRewriter* op) {
  op->SaveAs("shifts", AttrType::kLongs);
  op->SaveAs("axis", AttrType::kLongs);
});

}  // namespace
}  // namespace skiff::operators
