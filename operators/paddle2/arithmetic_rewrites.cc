// Arithmetic whose meaning changed in Paddle 3, composed from operators that have the old one.
#include <cmath>

#include "skiff/operators/paddle2/common.h"

namespace skiff::operators {
namespace {

using Name = std::string;

// Emits elementwise operators whose results have the shape of Out.
class Formula {
 public:
  explicit Formula(OpRewriter* op)
      : op_(op), numbers_(op->Var(op->Output("Out"))), flags_(numbers_) {
    numbers_.SetDataType(op->DataTypeOf(op->Input("X")));
    flags_.SetDataType(DataType::BOOL);
  }

  bool IsFloating() const { return phi::IsFloating(numbers_.GetDataType()); }

  Name Apply(const Name& type, const Name& x, framework::AttributeMap attrs = {}) {
    return op_->Emit(type, {{"X", {x}}}, std::move(attrs), &numbers_);
  }
  Name Combine(const Name& type, const Name& x, const Name& y) {
    return op_->Emit(type, {{"X", {x}}, {"Y", {y}}}, {}, &numbers_);
  }
  Name Test(const Name& type, const Name& x, const Name& y) {
    return op_->Emit(type, {{"X", {x}}, {"Y", {y}}}, {}, &flags_);
  }
  Name Where(const Name& condition, const Name& x, const Name& y) {
    return op_->Emit("where", {{"Condition", {condition}}, {"X", {x}}, {"Y", {y}}}, {}, &numbers_);
  }

 private:
  OpRewriter* op_;
  framework::VarDesc numbers_;
  framework::VarDesc flags_;
};

// Paddle 2.6 rounds only to integers, and takes halves away from zero.
void RewriteRound(OpRewriter* op) {
  const int decimals = op->TakeAttr<int>("decimals");
  const bool halves_to_even = op->TakeAttr<bool>("halves_to_even");
  Formula f(op);
  Name x = op->Input("X");
  if (!f.IsFloating()) {
    if (decimals < 0) op->Refuse("round of integers");
    return EndWith("assign", x, {}, op);
  }
  if (decimals == 0 && !halves_to_even) return;

  const auto constant = [&](double value) {
    return f.Apply("fill_any_like", x, {{"value", value}});
  };
  const Name power = decimals == 0 ? "" : constant(std::pow(10.0, std::fabs(decimals)));
  if (decimals != 0) x = f.Combine(decimals > 0 ? "elementwise_mul" : "elementwise_div", x, power);
  Name rounded = f.Apply("round", x);
  if (halves_to_even) {
    const Name error = f.Apply("abs", f.Combine("elementwise_sub", rounded, x));
    const Name half_of_even = f.Apply("round", f.Apply("scale", x, {{"scale", 0.5F}}));
    const Name even = f.Apply("scale", half_of_even, {{"scale", 2.0F}});
    rounded = f.Where(f.Test("greater_equal", error, constant(0.5)), even, rounded);
  }
  if (decimals != 0) {
    rounded = f.Combine(decimals > 0 ? "elementwise_div" : "elementwise_mul", rounded, power);
  }
  EndWith("assign", rounded, {}, op);
}

// Paddle 2.6 passes on a NaN only from Y, so X takes that place too.
void RewriteExtremum(OpRewriter* op) {
  if (!op->TakeAttr<bool>("keep_nan")) return;
  Formula f(op);
  if (!f.IsFloating()) return;
  const Name type = op->desc().Type();
  const Name forward = f.Combine(type, op->Input("X"), op->Input("Y"));
  const Name backward = f.Combine(type, op->Input("Y"), op->Input("X"));
  const Name x_is_number = f.Test("greater_equal", backward, backward);
  EndWith("assign", f.Where(x_is_number, forward, backward), {}, op);
}

// Paddle 2.6 takes floats within 1e-8 for equal.
void RewriteEquality(OpRewriter* op) {
  if (!op->TakeAttr<bool>("strict")) return;
  Formula f(op);
  if (!f.IsFloating()) return;
  const Name at_least = f.Test("greater_equal", op->Input("X"), op->Input("Y"));
  const Name at_most = f.Test("less_equal", op->Input("X"), op->Input("Y"));
  EndWith(op->desc().Type() == "equal" ? "assign" : "logical_not",
          f.Test("logical_and", at_least, at_most), {}, op);
}

// Paddle 2.6 wants all three inputs in one shape.
void RewriteWhere(OpRewriter* op) {
  const auto dims = [op](const char* slot) { return op->Var(op->Input(slot)).GetShape(); };
  if (!op->from_paddle3() || (dims("X") == dims("Y") && dims("X") == dims("Condition"))) return;
  framework::VarDesc like = op->Var(op->Output("Out"));
  like.SetDataType(DataType::INT32);
  Name zeros;
  for (const char* slot : {"Condition", "X", "Y"}) {
    const Name own =
        op->Emit("fill_any_like", {{"X", {op->Input(slot)}}}, {{"dtype", DataType::INT32}}, &like);
    zeros = zeros.empty() ? own : op->Emit("elementwise_add", {{"X", {zeros}}, {"Y", {own}}});
  }
  framework::VarDesc sizes = like;
  sizes.SetShape({like.GetShape().size()});
  const Name shape = op->Emit("shape", {{"Input", {zeros}}}, {}, &sizes);
  for (const char* slot : {"Condition", "X", "Y"}) {
    like.SetDataType(op->DataTypeOf(op->Input(slot)));
    op->desc().SetInput(
        slot, {op->Emit("expand_v2", {{"X", {op->Input(slot)}}, {"Shape", {shape}}}, {}, &like)});
  }
}

// Paddle 2.6 has them for floats alone.
void RewriteFloorOrCeil(OpRewriter* op) {
  if (phi::IsInteger(op->DataTypeOf(op->Input("X")))) EndWith("assign", op->Input("X"), {}, op);
}

void RewriteSigmoidCrossEntropy(OpRewriter* op) {
  if (op->TakeAttr<bool>("weigh_all") && !op->desc().Input("pos_weight").empty()) {
    op->Refuse("pos_weight that works as Paddle 3's does");
  }
}

void RewriteKlDivLoss(OpRewriter* op) {
  if (!op->TakeAttr<bool>("log_target")) return;
  op->desc().SetInput("Target", {op->Emit("exp", {{"X", {op->Input("Target")}}})});
}

const Paddle2Rewrite kFloorAndCeil({"floor", "ceil"}, RewriteFloorOrCeil);
const Paddle2Rewrite kWhere({"where"}, RewriteWhere);
const Paddle2Rewrite kRound({"round"}, RewriteRound);
const Paddle2Rewrite kExtremum({"elementwise_max", "elementwise_min"}, RewriteExtremum);
const Paddle2Rewrite kEquality({"equal", "not_equal"}, RewriteEquality);

const Paddle2Rewrite kSigmoidCrossEntropy({"sigmoid_cross_entropy_with_logits"},
                                          RewriteSigmoidCrossEntropy);
const Paddle2Rewrite kKlDivLoss({"kldiv_loss"}, RewriteKlDivLoss);

}  // namespace
}  // namespace skiff::operators
