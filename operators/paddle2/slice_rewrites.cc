#include <algorithm>
#include <limits>

#include "skiff/operators/paddle2/common.h"

namespace skiff::operators {
namespace {

// An open end is the largest integer, of whichever width.
void ClampBoundsTo32Bits(OpRewriter* op) {
  constexpr int64_t kLimit = std::numeric_limits<int>::max();
  for (const char* name : {"starts", "ends", "strides"}) {
    if (!op->desc().HasAttr(name) || op->IsComputed(name)) continue;
    auto bounds = op->Attr<IntArray>(name);
    for (int64_t& bound : bounds) bound = std::clamp(bound, -kLimit, kLimit);
    op->desc().SetAttr(name, bounds);
  }
}

// Where `backward` is 1, bound b becomes -1 - b: the same place, counted from the other end.
void MirrorBounds(const char* name, const IntArray& backward, OpRewriter* op) {
  if (!op->IsComputed(name)) {
    auto bounds = op->Attr<IntArray>(name);
    for (size_t i = 0; i < std::min(bounds.size(), backward.size()); ++i) bounds[i] ^= -backward[i];
    return op->desc().SetAttr(name, bounds);
  }
  std::vector<Scalar> masks;
  for (int64_t flag : backward) masks.emplace_back(-flag);
  const std::string bounds = op->TakeAttrAsTensor(name, DataType::INT64);
  const std::string mask = op->Constant(masks, DataType::INT64);
  op->desc().SetAttr(name,
                     framework::VarRef{op->Emit("bitwise_xor", {{"X", {bounds}}, {"Y", {mask}}})});
}

// With a negative step, Paddle 2.6 reads bounds otherwise than Python and Paddle 3 do. All agree on
// positive steps, so Input is flipped and walked forward. Returns the axes that were flipped.
IntArray WalkForward(const char* steps_name, OpRewriter* op) {
  if (op->IsComputed(steps_name)) {
    op->Refuse("slice that follows Paddle 3 whatever the sign of a computed step");
  }
  const auto axes = op->Attr<IntArray>("axes");
  auto steps = op->Attr<IntArray>(steps_name);
  IntArray backward(axes.size());
  IntArray flipped;
  for (size_t i = 0; i < std::min(axes.size(), steps.size()); ++i) {
    if (steps[i] >= 0) continue;
    backward[i] = 1;
    steps[i] = -std::max(steps[i], -std::numeric_limits<int64_t>::max());
    flipped.push_back(axes[i]);
  }
  if (flipped.empty()) return {};
  op->desc().SetAttr(steps_name, steps);
  MirrorBounds("starts", backward, op);
  MirrorBounds("ends", backward, op);
  op->desc().SetInput("Input",
                      {op->Emit("flip", {{"X", {op->Input("Input")}}}, {{"axis", flipped}})});
  return flipped;
}

// strided_slice does not clamp a start beyond the end, so slice cuts the window first.
void CutThenStride(OpRewriter* op) {
  OpDesc& desc = op->desc();
  framework::AttributeMap window;
  for (const char* name : {"axes", "starts", "ends"}) window[name] = desc.GetAttr(name);
  desc.SetInput("Input", {op->Emit("slice", {{"Input", {op->Input("Input")}}}, window)});
  const size_t count = op->Attr<IntArray>("axes").size();
  desc.SetAttr("starts", IntArray(count, 0));
  desc.SetAttr("ends", IntArray(count, std::numeric_limits<int>::max()));
}

void RewriteSlice(OpRewriter* op) {
  if (op->desc().Type() == "strided_slice" && op->TakeAttr<bool>("python_bounds")) {
    WalkForward("strides", op);
    CutThenStride(op);
  }
  ClampBoundsTo32Bits(op);
  // A -1 keeps Paddle's shape inference from reading that axis's bounds out of the attributes.
  const bool computed = op->IsComputed("starts") || op->IsComputed("ends") ||
                        op->IsComputed("strides") ||
                        std::ranges::any_of(op->desc().Inputs(), [](const auto& slot) {
                          return slot.first != "Input" && !slot.second.empty();
                        });
  op->desc().SetAttr("infer_flags",
                     std::vector<int>(op->Attr<IntArray>("axes").size(), computed ? -1 : 1));
}

void RewriteSetValue(OpRewriter* op) {
  const IntArray flipped =
      op->TakeAttr<bool>("python_bounds") ? WalkForward("steps", op) : IntArray();
  const DataType dtype = op->DataTypeOf(op->Input("Input"));
  op->desc().SetAttr("dtype", dtype);
  op->SaveAs("values", AttrType::kScalars);
  for (const char* name :
       {"axes", "starts", "ends", "steps", "decrease_axes", "none_axes", "shape"}) {
    op->SaveAs(name, AttrType::kLongs);
  }
  if (!flipped.empty()) EndWith("flip", op->EmitSelf("Out", dtype), {{"axis", flipped}}, op);
}

const Paddle2Rewrite kSlice({"slice", "strided_slice"}, RewriteSlice);
const Paddle2Rewrite kSetValue({"set_value"}, RewriteSetValue);

}  // namespace
}  // namespace skiff::operators
