#include "skiff/framework/io/paddle2/op_rewriter.h"

#include "skiff/framework/io/paddle2/spelling.h"
#include "skiff/framework/io/pir/translate.h"
#include "skiff/framework/registry/attr_lookup.h"
#include "skiff/framework/registry/op_info.h"

namespace skiff::framework {
namespace {

std::map<std::string, void (*)(OpRewriter*), std::less<>>& Rewrites() {
  static std::map<std::string, void (*)(OpRewriter*), std::less<>> rewrites;
  return rewrites;
}

std::string Only(const std::vector<std::string>& names, std::string_view slot) {
  PADDLE_ENFORCE_EQ(names.size(), 1U,
                    errors::InvalidArgument("%s takes one variable, not %s", slot, names));
  return names[0];
}

VarDesc Tensor(phi::DataType dtype, const phi::DDim& dims) {
  VarDesc var("");
  var.SetDataType(dtype);
  var.SetShape(dims);
  return var;
}

}  // namespace

Paddle2Rewrite::Paddle2Rewrite(std::initializer_list<const char*> types,
                               void (*rewrite)(OpRewriter*)) {
  for (const char* type : types) Rewrites()[type] = rewrite;
}

void OpRewriter::Run() {
  if (op_.HasAttr(pir::kUntranslated)) {
    PADDLE_THROW(errors::Unimplemented(
        "Skiff lacks the PIR operator %s, and so cannot restate it for Paddle 2.6", op_.Type()));
  }
  // An operator that Skiff lacks is kept as its file had it.
  if (!OpInfoMap::Instance().Has(op_.Type())) {
    block_->AppendOp(std::move(op_));
    return;
  }
  const OpProto& proto = OpInfoMap::Instance().Get(op_.Type()).proto;
  AddDefaults(proto, &op_);
  if (const auto found = Rewrites().find(proto.type); found != Rewrites().end())
    found->second(this);
  if (op_.Type() == proto.type) return Finish();
  OpRewriter(std::move(op_), program_, block_).Run();
}

void OpRewriter::Finish() {
  const OpProto& proto = OpInfoMap::Instance().Get(op_.Type()).proto;
  MoveComputedAttrsToSlots(proto, file_types_, this);
  NarrowAttrs(proto, file_types_, this);
  AddMissingOutputs(proto, this);
  block_->AppendOp(op_);
}

std::string OpRewriter::Input(std::string_view slot) const { return Only(op_.Input(slot), slot); }

std::string OpRewriter::Output(std::string_view slot) const { return Only(op_.Output(slot), slot); }

const VarDesc& OpRewriter::Var(const std::string& name) const {
  const VarDesc* var = program_->FindVarRecursive(block_->ID(), name);
  PADDLE_ENFORCE_NOT_NULL(var, errors::NotFound("variable %s is not declared", name));
  return *var;
}

bool OpRewriter::IsComputed(std::string_view name) const {
  const AttrType type = op_.HasAttr(name) ? op_.GetAttr(name).type() : AttrType::kNone;
  return type == AttrType::kVar || type == AttrType::kVars;
}

std::string OpRewriter::TakeAttrAsTensor(const std::string& name, phi::DataType dtype) {
  if (!IsComputed(name)) return Constant(TakeAttr<std::vector<phi::Scalar>>(name), dtype);
  std::vector<std::string> parts = VariablesOf(op_.GetAttr(name));
  op_.RemoveAttr(name);
  int64_t length = 0;
  for (std::string& part : parts) {
    part = Cast(Flatten(part), dtype);
    length = phi::AddDims(length, Var(part).GetShape()[0]);
  }
  const VarDesc like = Tensor(dtype, {length});
  return parts.size() == 1 ? parts[0] : Emit("concat", {{"X", parts}}, {}, &like);
}

std::string OpRewriter::NewVariable(const VarDesc& like) {
  // Unique in the whole program, as Paddle's passes expect.
  std::string name;
  for (size_t number = block_->AllVars().size(); name.empty(); ++number) {
    name = phi::Format("exported_%d.tmp_%d", block_->ID(), number);
    if (program_->FindVarRecursive(block_->ID(), name) != nullptr) name.clear();
  }
  VarDesc* var = block_->Var(name);
  var->SetDataType(like.GetDataType());
  var->SetShape(like.GetShape());
  return name;
}

std::string OpRewriter::Emit(const std::string& type, VariableNameMap inputs, AttributeMap attrs,
                             const VarDesc* like) {
  const OpProto& proto = OpInfoMap::Instance().Get(type).proto;
  std::string result =
      NewVariable(like != nullptr ? *like : Var(inputs.at(proto.inputs[0].name).at(0)));
  OpDesc op(type, std::move(inputs), {{proto.outputs[0].name, {result}}}, std::move(attrs));
  OpRewriter(std::move(op), program_, block_).Run();
  return result;
}

std::string OpRewriter::EmitSelf(const std::string& slot, phi::DataType dtype) {
  OpRewriter copy = *this;
  std::string result = NewVariable(Tensor(dtype, Var(Output(slot)).GetShape()));
  copy.op_.SetOutput(slot, {result});
  copy.Finish();
  return result;
}

std::string OpRewriter::Cast(const std::string& name, phi::DataType dtype) {
  if (DataTypeOf(name) == dtype) return name;
  const VarDesc like = Tensor(dtype, Var(name).GetShape());
  return Emit("cast", {{"X", {name}}}, {{"out_dtype", dtype}}, &like);
}

std::string OpRewriter::Flatten(const std::string& name) {
  if (Var(name).GetShape().size() == 1) return name;
  const VarDesc like = Tensor(DataTypeOf(name), {Var(name).GetShape().Product()});
  return Emit("reshape2", {{"X", {name}}}, {{"shape", phi::IntArray{-1}}}, &like);
}

std::string OpRewriter::Constant(const std::vector<phi::Scalar>& values, phi::DataType dtype) {
  const VarDesc like = Tensor(dtype, {std::ssize(values)});
  return Emit("assign_value", {},
              {{"shape", like.GetShape().ToVector()}, {"values", values}, {"dtype", dtype}}, &like);
}

void OpRewriter::Refuse(std::string_view what) const {
  PADDLE_THROW(errors::Unimplemented("Paddle 2.6 has no %s", what));
}

}  // namespace skiff::framework
