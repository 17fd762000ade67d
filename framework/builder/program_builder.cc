#include "skiff/framework/builder/program_builder.h"

#include "skiff/framework/graph/decode_op.h"

namespace skiff::framework {
namespace {

VarType VarTypeOf(phi::TensorType type) {
  if (type == phi::TensorType::kSelectedRows) return VarType::SELECTED_ROWS;
  return type == phi::TensorType::kTensorArray ? VarType::TENSOR_ARRAY : VarType::DENSE_TENSOR;
}

}  // namespace

VarDesc* ProgramBuilder::Declare(const std::string& name, phi::DataType dtype,
                                 const phi::DDim& dims) {
  BlockDesc* main = model_.program.MutableBlock(0);
  PADDLE_ENFORCE(main->FindVar(name) == nullptr,
                 errors::AlreadyExists("the program already has a variable %s", name));
  VarDesc* var = main->Var(name);
  var->SetDataType(dtype);
  var->SetShape(dims);
  return var;
}

std::string ProgramBuilder::Data(const std::string& name, const phi::DDim& dims,
                                 phi::DataType dtype) {
  Declare(name, dtype, dims)->SetNeedCheckFeed(true);
  model_.program.AddFeedTarget(name);
  return name;
}

std::string ProgramBuilder::Parameter(const std::string& name, phi::DenseTensor value) {
  VarDesc* var = Declare(name, value.dtype(), value.dims());
  var->SetPersistable(true);
  var->SetIsParameter(true);
  model_.parameters.SetTensor(name, std::move(value));
  return name;
}

void ProgramBuilder::Fetch(const std::string& name) {
  model_.program.AddFetchTarget(Var(name).Name());
}

std::string ProgramBuilder::Op(const std::string& type, VariableNameMap inputs,
                               AttributeMap attrs) {
  const OpProto& proto = OpInfoMap::Instance().Get(type).proto;
  OpDesc op(type, std::move(inputs), {}, std::move(attrs));
  std::string first;
  for (const SlotDef& slot : proto.outputs) {
    if (slot.dispensable && !first.empty()) continue;
    std::string name;
    do {
      name = phi::Format("%s_%d", type, results_++);
    } while (model_.program.FindVarRecursive(block_, name) != nullptr);
    op.SetOutput(slot.name, {name});
    if (first.empty()) first = name;
  }
  AppendOp(std::move(op));
  return first;
}

void ProgramBuilder::AppendOp(OpDesc op) {
  // A graph of this one operator, whose inputs are as they were declared.
  Graph graph;
  const auto read = [&](const std::string& name, const SlotDef& /*slot*/) {
    Value* value = graph.NewValue(name);
    value->meta = DeclaredMeta(Var(name));
    value->meta.set_dims(Var(name).GetShape());
    value->meta.set_rank_known(!guessed_.contains(name));
    return value;
  };
  const auto write = [&](const std::string& name) {
    Value* value = graph.NewValue(name);
    if (const VarDesc* var = model_.program.FindVarRecursive(block_, name)) {
      value->meta = value->declared = DeclaredMeta(*var);
    }
    return value;
  };
  Node decoded = DecodeOp(op, {read, write});
  decoded.origin =
      phi::Format("block %d, operator %d", block_, model_.program.Block(block_).AllOps().size());
  const Node* node = graph.Append(&graph.main, std::move(decoded));

  for (const Value* output : node->Writes()) {
    int home = block_;
    while (home >= 0 && model_.program.Block(home).FindVar(output->name) == nullptr) {
      home = model_.program.Block(home).Parent();
    }
    VarDesc* var = model_.program.MutableBlock(home >= 0 ? home : block_)->Var(output->name);
    var->SetType(VarTypeOf(output->meta.type()));
    var->SetDataType(output->meta.dtype());
    var->SetShape(output->meta.dims());
    if (!output->meta.rank_known()) guessed_.insert(output->name);
  }
  model_.program.MutableBlock(block_)->AppendOp(std::move(op));
}

void ProgramBuilder::BeginBlock() { block_ = model_.program.AppendBlock(block_)->ID(); }

BlockRef ProgramBuilder::EndBlock() {
  PADDLE_ENFORCE_NE(block_, 0, errors::PreconditionNotMet("EndBlock has no BeginBlock"));
  return {std::exchange(block_, model_.program.Block(block_).Parent())};
}

const VarDesc& ProgramBuilder::Var(const std::string& name) const {
  const VarDesc* var = model_.program.FindVarRecursive(block_, name);
  PADDLE_ENFORCE_NOT_NULL(var, errors::NotFound("the program has no variable %s", name));
  return *var;
}

}  // namespace skiff::framework
