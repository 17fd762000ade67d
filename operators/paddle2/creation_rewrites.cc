// Paddle 2.6 has no attribute that holds a number of any dtype, and each operator gets around that
// in a way of its own.
#include <charconv>

#include "skiff/operators/paddle2/common.h"

namespace skiff::operators {
namespace {

std::vector<Scalar> Converted(std::vector<Scalar> values, DataType dtype) {
  phi::VisitDataType(dtype, [&]<typename T>() {
    for (Scalar& value : values) value = value.to<T>();
  });
  return values;
}

void RewriteFill(OpRewriter* op) {
  OpDesc& desc = op->desc();
  const auto dtype = op->Attr<DataType>("dtype");
  if (op->IsComputed("value")) {
    desc.SetInput("ValueTensor", {op->TakeAttrAsTensor("value", dtype)});
  } else {
    // The text wins over `value`, which is a float32.
    const auto value = op->Attr<Scalar>("value");
    char text[32];
    desc.SetAttr("str_value",
                 std::string(text, std::to_chars(text, std::end(text), value.to<double>()).ptr));
    desc.SetAttr("value", value.to<float>());
    op->SaveAs("value", AttrType::kFloat);
  }
  if (desc.Type() != "fill_constant") return;
  op->SaveAs("shape", AttrType::kLongs);
  if (!desc.Input("ValueTensor").empty()) {
    desc.SetInput("ValueTensor", {op->Cast(op->Input("ValueTensor"), dtype)});
    desc.SetAttr("str_value", "");
  }
}

void RewriteFillLike(OpRewriter* op) {
  if (op->IsComputed("value")) return;
  const auto value = op->Attr<Scalar>("value");
  const DataType dtype = op->DataTypeOf(op->Output("Out"));
  if (dtype == DataType::FLOAT32 || value.to<float>() == value.to<double>()) return;
  op->desc().SetAttr("value", framework::VarRef{op->Constant({value}, dtype)});
}

void RewriteAssignValue(OpRewriter* op) {
  struct TypedList {
    DataType dtype;
    const char* name;
    AttrType type;
  };
  constexpr TypedList kLists[] = {{DataType::BOOL, "bool_values", AttrType::kInts},
                                  {DataType::INT32, "int32_values", AttrType::kInts},
                                  {DataType::INT64, "int64_values", AttrType::kLongs},
                                  {DataType::FLOAT32, "fp32_values", AttrType::kFloats},
                                  {DataType::FLOAT64, "fp64_values", AttrType::kDoubles}};
  const auto dtype = op->Attr<DataType>("dtype");
  for (const TypedList& list : kLists) {
    if (list.dtype != dtype) continue;
    op->desc().SetAttr(list.name, Converted(op->TakeAttr<std::vector<Scalar>>("values"), dtype));
    return op->SaveAs(list.name, list.type);
  }
  // A float32 holds any value of the narrower dtypes.
  op->desc().SetAttr("fp32_values", Converted(op->TakeAttr<std::vector<Scalar>>("values"), dtype));
  op->desc().SetAttr("dtype", DataType::FLOAT32);
  EndWith("cast", op->EmitSelf("Out", DataType::FLOAT32), {{"out_dtype", dtype}}, op);
}

// Out has the dtype of the bounds, which are always tensors.
void RewriteRange(OpRewriter* op) {
  op->desc().RemoveAttr("dtype");
  const DataType dtype = op->DataTypeOf(op->Output("Out"));
  for (const auto& [name, slot] : {std::pair{"start", "Start"}, {"end", "End"}, {"step", "Step"}}) {
    const bool given = !op->desc().Input(slot).empty();
    op->desc().SetInput(
        slot, {given ? op->Cast(op->Input(slot), dtype) : op->TakeAttrAsTensor(name, dtype)});
    op->desc().RemoveAttr(name);
  }
}

void RewriteLinspace(OpRewriter* op) {
  if (op->desc().Input("Num").empty()) {
    op->desc().SetInput("Num", {op->TakeAttrAsTensor("num", DataType::INT32)});
  }
  op->desc().RemoveAttr("num");
}

void RewriteShape(OpRewriter* op) {
  const auto dtype = op->TakeAttr<DataType>("out_dtype");
  if (dtype == DataType::INT32) return;
  EndWith("cast", op->EmitSelf("Out", DataType::INT32), {{"out_dtype", dtype}}, op);
}

void RewriteCast(OpRewriter* op) {
  const auto to = op->Attr<DataType>("out_dtype");
  const DataType from = op->DataTypeOf(op->Input("X"));
  const bool narrows =
      phi::IsFloating(to) && phi::SizeOf(to) == 2 && phi::SizeOf(from) > 1 && from != to;
  if (op->TakeAttr<bool>("round_to_nearest") && narrows) op->Refuse("cast that rounds to 16 bits");
  if (!op->desc().HasAttr("in_dtype") || op->Attr<DataType>("in_dtype") == DataType::UNDEFINED) {
    op->desc().SetAttr("in_dtype", from);
  }
}

const Paddle2Rewrite kFill({"fill_constant", "fill_constant_batch_size_like"}, RewriteFill);
const Paddle2Rewrite kFillLike({"fill_any_like"}, RewriteFillLike);
const Paddle2Rewrite kAssignValue({"assign_value"}, RewriteAssignValue);
const Paddle2Rewrite kRange({"range"}, RewriteRange);
const Paddle2Rewrite kLinspace({"linspace"}, RewriteLinspace);
const Paddle2Rewrite kShape({"shape"}, RewriteShape);
const Paddle2Rewrite kCast({"cast"}, RewriteCast);

}  // namespace
}  // namespace skiff::operators
