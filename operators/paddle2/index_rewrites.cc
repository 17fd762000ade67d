// Paddle 3 counts a negative index from the end. Paddle 2.6 refuses one, or reads out of bounds.
#include "skiff/operators/paddle2/common.h"

namespace skiff::operators {
namespace {

using Name = std::string;

framework::VarDesc Like(const Name& name, DataType dtype, OpRewriter* op) {
  framework::VarDesc var = op->Var(name);
  var.SetDataType(dtype);
  return var;
}

// The sizes of `slot` along the axes in the 1-D tensor `axes`, as a tensor of the shape `dims`.
Name Sizes(const char* slot, const Name& axes, const phi::DDim& dims, OpRewriter* op) {
  framework::VarDesc like = Like(axes, DataType::INT32, op);
  like.SetShape({op->Var(op->Input(slot)).GetShape().size()});
  const Name shape = op->Emit("shape", {{"Input", {op->Input(slot)}}}, {}, &like);
  like.SetShape({dims.Product()});
  const Name sizes = op->Emit("gather", {{"X", {shape}}, {"Index", {axes}}}, {}, &like);
  like.SetShape(dims);
  return op->Emit("reshape2", {{"X", {sizes}}}, {{"shape", dims.ToVector()}}, &like);
}

// Adds `sizes` to the negative elements of the index in `slot`.
void Wrap(const char* slot, const Name& sizes, OpRewriter* op) {
  const Name index = op->Input(slot);
  const DataType dtype = op->DataTypeOf(index);
  const framework::VarDesc flags = Like(index, DataType::BOOL, op);
  const Name zero = op->Emit("fill_any_like", {{"X", {index}}});
  const Name negative = op->Emit("less_than", {{"X", {index}}, {"Y", {zero}}}, {}, &flags);
  const Name shift = op->Emit(
      "elementwise_mul", {{"X", {op->Cast(negative, dtype)}}, {"Y", {op->Cast(sizes, dtype)}}});
  op->desc().SetInput(slot, {op->Emit("elementwise_add", {{"X", {index}}, {"Y", {shift}}})});
}

// `axis_name` is null if the axis is always 0.
void WrapAlongAxis(const char* data, const char* index, const char* axis_name, OpRewriter* op) {
  const int rank = op->Var(op->Input(data)).GetShape().size();
  if (rank == 0) return;
  Name axes;
  if (axis_name != nullptr && op->IsComputed(axis_name)) {
    const Name given = op->TakeAttrAsTensor(axis_name, DataType::INT32);
    axes = op->Emit("elementwise_mod",
                    {{"X", {given}}, {"Y", {op->Constant({rank}, DataType::INT32)}}});
    op->desc().SetAttr(axis_name, framework::VarRef{axes});
  } else if (op->desc().Input("Axis").empty()) {
    const int axis = axis_name == nullptr ? 0 : phi::NormalizeAxis(op->Attr<int>(axis_name), rank);
    if (axis_name != nullptr) op->desc().SetAttr(axis_name, axis);
    if (op->from_paddle3()) axes = op->Constant({axis}, DataType::INT32);
  }
  if (op->from_paddle3() && !axes.empty()) Wrap(index, Sizes(data, axes, {}, op), op);
}

// The last dimension of Index holds a coordinate for each of the first axes of X.
void WrapCoordinates(OpRewriter* op) {
  const phi::DDim& dims = op->Var(op->Input("Index")).GetShape();
  if (!op->from_paddle3() || dims.empty() || dims.back() < 1 || dims.back() > phi::DDim::kMaxRank)
    return;
  std::vector<Scalar> axes(dims.back());
  for (int axis = 0; axis < dims.back(); ++axis) axes[axis] = axis;
  Wrap("Index", Sizes("X", op->Constant(axes, DataType::INT32), {dims.back()}, op), op);
}

const Paddle2Rewrite kGather({"gather"},
                             [](OpRewriter* op) { WrapAlongAxis("X", "Index", "axis", op); });
const Paddle2Rewrite kIndexSelect({"index_select"},
                                  [](OpRewriter* op) { WrapAlongAxis("X", "Index", "dim", op); });
const Paddle2Rewrite kTakeAlongAxis({"take_along_axis"}, [](OpRewriter* op) {
  WrapAlongAxis("Input", "Index", "Axis", op);
});
const Paddle2Rewrite kScatter({"scatter"},
                              [](OpRewriter* op) { WrapAlongAxis("X", "Ids", nullptr, op); });
const Paddle2Rewrite kCoordinates({"gather_nd", "scatter_nd_add"}, WrapCoordinates);

}  // namespace
}  // namespace skiff::operators
