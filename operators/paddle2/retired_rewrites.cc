// What old models do that Paddle 2.6 no longer allows.
#include "skiff/operators/paddle2/common.h"

namespace skiff::operators {
namespace {

void UseSecondVersion(OpRewriter* op) { op->desc().SetType(op->desc().Type() + "2"); }

void RewriteOneHot(OpRewriter* op) {
  op->desc().SetInput("X",
                      {op->Emit("squeeze2", {{"X", {op->Input("X")}}}, {{"axes", IntArray{-1}}})});
  op->desc().SetType("one_hot_v2");
}

// As a volume of depth 1.
void RewritePad2d(OpRewriter* op) {
  const OpDesc& desc = op->desc();
  const auto text = [&](const char* name, const char* fallback) {
    return desc.HasAttr(name) ? op->Attr<std::string>(name) : fallback;
  };
  const bool channels_last = text("data_format", "NCHW") == "NHWC";
  const std::string mode = text("mode", "constant");
  framework::AttributeMap attrs = {{"mode", mode == "edge" ? "replicate" : mode},
                                   {"value", desc.GetAttr("pad_value")},
                                   {"data_format", channels_last ? "NDHWC" : "NCDHW"}};
  if (op->IsComputed("paddings") || !desc.Input("Paddings").empty()) {
    op->Refuse("pad2d, and computed paddings are not rewritten");
  }
  const auto sides = op->Attr<IntArray>("paddings");
  PADDLE_ENFORCE_EQ(sides.size(), 4U, errors::InvalidArgument("pad2d takes 4 paddings"));
  attrs["paddings"] = IntArray{sides[2], sides[3], sides[0], sides[1], 0, 0};

  const framework::AttributeMap depth = {{"axes", IntArray{channels_last ? 1 : 2}}};
  const std::string volume = op->Emit("unsqueeze2", {{"X", {op->Input("X")}}}, depth);
  EndWith("squeeze2", op->Emit("pad3d", {{"X", {volume}}}, attrs), depth, op);
}

// A scalar that a file declares as [1] is now 0-D, which concat refuses.
void RewriteConcat(OpRewriter* op) {
  std::vector<std::string> parts = op->desc().Input("X");
  for (std::string& part : parts) {
    const phi::DDim& dims = op->Var(part).GetShape();
    if (dims.size() > 1 || dims.Product() != 1) continue;
    part = op->Emit("reshape2", {{"X", {part}}}, {{"shape", IntArray{-1}}});
  }
  op->desc().SetInput("X", parts);
}

const Paddle2Rewrite kFirstVersions({"flatten", "squeeze", "unsqueeze"}, UseSecondVersion);
const Paddle2Rewrite kOneHot({"one_hot"}, RewriteOneHot);
const Paddle2Rewrite kPad2d({"pad2d"}, RewritePad2d);
const Paddle2Rewrite kConcat({"concat"}, RewriteConcat);

}  // namespace
}  // namespace skiff::operators
