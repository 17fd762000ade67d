#include "skiff/framework/io/pir/control_flow.h"

#include <map>
#include <set>

#include "skiff/framework/io/pir/literals.h"

namespace skiff::framework::pir {
namespace {

// The variables of outer blocks that a block uses.
struct Captures {
  // Also what it writes, which must keep its value if the block does not run.
  std::set<std::string> read;
  std::set<std::string> written;

  explicit Captures(const BlockDesc& body) {
    for (const OpDesc& op : body.AllOps()) {
      for (const std::string& name : VariablesRead(op)) {
        if (body.FindVar(name) == nullptr) read.insert(name);
      }
      for (const auto& [slot, names] : op.Outputs()) {
        for (const std::string& name : names) {
          if (body.FindVar(name) == nullptr) written.insert(name);
        }
      }
    }
    read.insert(written.begin(), written.end());
  }
};

Names ToList(const std::set<std::string>& names) { return {names.begin(), names.end()}; }

const TensorType& TypeOf(const Value& value) {
  PADDLE_ENFORCE(
      !value.is_list && value.types.size() == 1,
      errors::Unimplemented("value %d passes through control flow, and is not a tensor", value.id));
  return value.types[0];
}

}  // namespace

void AppendAssign(const std::string& source, const std::string& target, BlockDesc* block) {
  block->AppendOp(OpDesc("assign", {{"X", {source}}}, {{"Out", {target}}}));
}

void ControlFlowTranslator::TranslateIf(const Op& op, BlockDesc* block) {
  PADDLE_ENFORCE_EQ(op.blocks.size(), 2U, errors::InvalidArgument("an if needs two regions"));
  const std::string stem = phi::Format("if_%d", op.position);
  const std::string condition = values_->GetOne(op.Operand(0));

  // Both are made first, since a branch might overwrite the condition.
  const std::string negated = NewVariableLike(condition, stem + ".not", block);
  block->AppendOp(OpDesc("logical_not", {{"X", {condition}}}, {{"Out", {negated}}}));
  const std::string mask = NewVariableLike(condition, stem + ".mask", block);
  block->Var(mask)->SetDataType(phi::DataType::INT32);
  block->AppendOp(OpDesc("cast", {{"X", {condition}}}, {{"Out", {mask}}},
                         {{"in_dtype", phi::DataType::BOOL}, {"out_dtype", phi::DataType::INT32}}));

  BlockDesc* bodies[2];
  Names yields[2];
  for (int branch = 0; branch < 2; ++branch) {
    bodies[branch] = program_->AppendBlock(block->ID());
    yields[branch] = TranslateBody(op.blocks[branch], op.results.size(), bodies[branch]);
  }

  std::vector<OpDesc> selections;
  for (size_t i = 0; i < op.results.size(); ++i) {
    const Value& result = op.results[i];
    if (result.types.empty()) {
      values_->Bind(result, {});
    } else if (TypeOf(result).kind == VarType::TENSOR_ARRAY && yields[0][i] == yields[1][i]) {
      values_->Bind(result, {yields[0][i]});
    } else {
      Names choices(2);  // By the mask: else, then.
      for (int branch = 0; branch < 2; ++branch) {
        const std::string name = phi::Format("%s.%s_%d", stem, branch == 0 ? "then" : "else", i);
        choices[1 - branch] = values_->NewVariable(name, TypeOf(result), block);
        if (yields[branch][i].empty()) continue;
        AppendAssign(yields[branch][i], choices[1 - branch], bodies[branch]);
      }
      selections.push_back(OpDesc("select_input", {{"X", choices}, {"Mask", {mask}}},
                                  {{"Out", values_->Define(op, result, block)}}));
    }
  }

  for (int branch = 0; branch < 2; ++branch) {
    Captures captures(*bodies[branch]);
    // The branch's own results have no value before it.
    for (const OpDesc& selection : selections)
      captures.read.erase(selection.Input("X")[1 - branch]);
    block->AppendOp(
        OpDesc("conditional_block",
               {{"Cond", {branch == 0 ? condition : negated}}, {"Input", ToList(captures.read)}},
               {{"Out", ToList(captures.written)}, {"Scope", {NewScope(stem, block)}}},
               {{"sub_block", BlockRef{bodies[branch]->ID()}}, {"is_scalar_condition", true}}));
  }
  for (OpDesc& selection : selections) block->AppendOp(std::move(selection));
}

void ControlFlowTranslator::TranslateWhile(const Op& op, BlockDesc* block) {
  const size_t count = op.results.size();
  PADDLE_ENFORCE(
      op.blocks.size() == 1 && op.operands.size() == count + 1 &&
          op.blocks[0].arguments.size() == count,
      errors::InvalidArgument("a while needs one block, and an operand and an argument for each "
                              "of its %d results",
                              count));
  Names initial;
  for (ValueId operand : op.operands) initial.push_back(values_->GetOne(operand));

  const std::string stem = phi::Format("while_%d", op.position);
  const std::string condition = NewVariableLike(initial[0], stem + ".condition", block);
  AppendAssign(initial[0], condition, block);
  Names carried = {condition};
  std::map<std::string_view, int> times_given;
  for (const std::string& name : initial) ++times_given[name];
  for (size_t i = 0; i < count; ++i) {
    const std::string& start = initial[i + 1];
    // The loop takes over an array that nothing else will look at, rather than copy it.
    if (TypeOf(op.results[i]).kind == VarType::TENSOR_ARRAY && block->FindVar(start) != nullptr &&
        !values_->IsReadAfter(start, op) && times_given[start] == 1) {
      values_->Bind(op.results[i], {start});
      carried.push_back(start);
    } else {
      carried.push_back(values_->Define(op, op.results[i], block)[0]);
      AppendAssign(start, carried.back(), block);
    }
    values_->Bind(op.blocks[0].arguments[i], {carried.back()});
  }

  BlockDesc* body = program_->AppendBlock(block->ID());
  AssignAtOnce(TranslateBody(op.blocks[0], count + 1, body), carried, body);

  Captures captures(*body);
  captures.read.erase(condition);
  block->AppendOp(
      OpDesc("while", {{"Condition", {condition}}, {"X", ToList(captures.read)}},
             {{"Out", ToList(captures.written)}, {"StepScopes", {NewScope(stem, block)}}},
             {{"sub_block", BlockRef{body->ID()}}, {"is_test", true}}));
}

Names ControlFlowTranslator::TranslateBody(const Block& source, size_t count, BlockDesc* body) {
  translate_block_(source, body);
  Names yielded;
  if (!source.ops.empty() && source.ops.back().name == "2.yield") {
    for (ValueId operand : source.ops.back().operands) {
      yielded.push_back(values_->Get(operand).empty() ? "" : values_->GetOne(operand));
    }
  }
  PADDLE_ENFORCE_EQ(
      yielded.size(), count,
      errors::InvalidArgument("a block yields %d values, not %d", yielded.size(), count));
  return yielded;
}

// A source that is also an earlier target, as in a swap, is copied aside first.
void ControlFlowTranslator::AssignAtOnce(Names sources, const Names& targets, BlockDesc* block) {
  std::set<std::string> assigned;
  for (size_t i = 0; i < sources.size(); ++i) {
    if (sources[i].empty() || sources[i] == targets[i]) continue;
    if (assigned.contains(sources[i])) {
      const std::string copy = NewVariableLike(sources[i], sources[i] + ".before", block);
      AppendAssign(sources[i], copy, block);
      sources[i] = copy;
    }
    assigned.insert(targets[i]);
  }
  for (size_t i = 0; i < sources.size(); ++i) {
    if (assigned.contains(targets[i])) AppendAssign(sources[i], targets[i], block);
  }
}

std::string ControlFlowTranslator::NewVariableLike(const std::string& model,
                                                   const std::string& stem, BlockDesc* block) {
  const VarDesc* var = program_->FindVarRecursive(block->ID(), model);
  PADDLE_ENFORCE_NOT_NULL(var, errors::InvalidArgument("%s is read outside its block", model));
  return values_->NewVariable(stem, {var->GetType(), var->GetDataType(), var->GetShape()}, block);
}

std::string ControlFlowTranslator::NewScope(const std::string& stem, BlockDesc* block) {
  return values_->NewVariable(stem + ".scope", {.kind = VarType::STEP_SCOPES}, block);
}

}  // namespace skiff::framework::pir
