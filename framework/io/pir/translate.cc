#include "skiff/framework/io/pir/translate.h"

#include <algorithm>
#include <map>
#include <unordered_set>

#include "skiff/framework/io/pir/control_flow.h"
#include "skiff/framework/io/pir/literals.h"
#include "skiff/framework/io/pir/signature.h"
#include "skiff/framework/io/pir/value_table.h"
#include "skiff/framework/program/feed_fetch.h"
#include "skiff/framework/registry/attr_lookup.h"
#include "skiff/framework/registry/op_info.h"
#include "skiff/phi/core/budget.h"

namespace skiff::framework::pir {
namespace {

AttributeMap RenamedAttributes(const Op& op, const PirForm& form) {
  AttributeMap attrs = op.attrs;
  for (const auto& [from, to] : form.renames) attrs.erase(from);
  for (const auto& [from, to] : form.renames) {
    if (op.attrs.contains(from)) attrs[to] = op.Attr(from);
  }
  return attrs;
}

// An empty tensor leaves an attribute as the file has it. If the file has none, it is the value of
// a list, whose default need not be empty.
bool OverridesAttribute(const Attribute& value, const std::string& name, const OpDesc& op,
                        const Signature& signature) {
  if (value.type() != AttrType::kLongs || !value.Get<phi::IntArray>().empty()) return true;
  const AttrDef* def = FindAttr(*signature.proto, name);
  return (def == nullptr || IsList(def->type)) && !op.HasAttr(name);
}

class Translator {
 public:
  Translator(const Block& source, size_t file_size) : source_(source), budget_(file_size) {}

  ProgramDesc Run() {
    program_.SetVersion(kVersion);
    FindOverwrittenValues(source_);
    TranslateBlock(source_, program_.MutableBlock(0));
    int column = 0;
    for (const auto& [stated, name] : outputs_)
      AppendFetch(name, column++, program_.MutableBlock(0));
    literals_.RemoveUnread(&program_);
    return std::move(program_);
  }

 private:
  // A `full` that is made only to be overwritten unread does not count, and so is dropped.
  void FindOverwrittenValues(const Block& block) {
    std::unordered_set<ValueId> placeholders;
    for (const Op& op : block.ops) {
      for (const Block& inner : op.blocks) FindOverwrittenValues(inner);
      if (op.name == "1.full" && values_.IsUsedOnce(op.Result().id))
        placeholders.insert(op.Result().id);
      const Signature* signature = signatures_.Find(op.name);
      if (signature == nullptr) continue;
      for (const auto& [result, operand] : signature->overwrites) {
        if (operand >= op.operands.size()) continue;
        const bool is_read =
            operand < signature->operands.size() && !signature->operands[operand].empty();
        if (is_read || !placeholders.contains(op.operands[operand]))
          overwritten_.insert(op.operands[operand]);
      }
    }
  }

  void TranslateBlock(const Block& source, BlockDesc* block) {
    for (const Op& op : source.ops) {
      try {
        phi::CheckInterruption();
        TranslateOp(op, block);
      } catch (phi::EnforceNotMet& error) {
        error.AddContext(
            phi::Format("in PIR operator %d, %s", op.position, WithoutDialect(op.name)));
        throw;
      }
    }
  }

  void TranslateOp(const Op& op, BlockDesc* block) {
    if (op.name == "p") return TranslateParameter(op);
    if (op.name == "1.data" || op.name == "1.feed") return TranslateInput(op);
    if (op.name == "1.fetch") return TranslateOutput(op, block);
    if (op.name == "0.combine") return TranslateCombine(op);
    if (op.name == "0.split" || op.name == "0.slice") return TranslateUnpacking(op);
    if (op.name == "1.if") return control_flow_.TranslateIf(op, block);
    if (op.name == "1.while") return control_flow_.TranslateWhile(op, block);
    if (op.name == "2.yield" || op.name == "0.shadow_output") return;
    if (op.name == "1.create_array") {
      values_.Define(op, op.Result(), block);  // An array starts empty.
    } else if (const Signature* signature = signatures_.Find(op.name)) {
      TranslateByForm(op, *signature, block);
    } else {
      TranslateUnknown(op, block);
    }
  }

  // Inputs and parameters keep their names, and belong to block 0.
  VarDesc* DeclareNamed(const Op& op) {
    const auto& name = op.Attr("name").Get<std::string>();
    const Value& result = op.Result();
    PADDLE_ENFORCE(
        !result.is_list && !result.types.empty() && result.types[0].kind == VarType::DENSE_TENSOR &&
            result.types[0].dtype != phi::DataType::UNDEFINED,
        errors::Unimplemented("%s is not a dense tensor of a dtype that Skiff has", name));
    const VarDesc* earlier = program_.Block(0).FindVar(name);
    const bool shared = earlier != nullptr && earlier->IsParameter() && op.name == "p";
    PADDLE_ENFORCE((earlier == nullptr || shared) && name != "feed" && name != "fetch",
                   errors::InvalidArgument("the name %s is taken", name));
    PADDLE_ENFORCE(!shared || (earlier->GetDataType() == result.types[0].dtype &&
                               earlier->GetShape() == result.types[0].dims),
                   errors::InvalidArgument("the parameter %s is declared with two types", name));
    values_.Bind(result, {name});
    return Declare(name, result.types[0], program_.MutableBlock(0));
  }

  void TranslateParameter(const Op& op) {
    VarDesc* var = DeclareNamed(op);
    // Paddle saves no value for one so named, such as the dropout state of nn.LSTM.
    var->SetPersistable(var->Name().find("__non_persistable") == std::string::npos);
    var->SetIsParameter(true);
  }

  void TranslateInput(const Op& op) {
    VarDesc* var = DeclareNamed(op);
    var->SetNeedCheckFeed(true);
    PrependFeed(var->Name(), inputs_++, program_.MutableBlock(0));
  }

  void TranslateOutput(const Op& op, BlockDesc* block) {
    PADDLE_ENFORCE_EQ(block->ID(), 0, errors::InvalidArgument("an inner block has an output"));
    std::string name = values_.GetOne(op.Operand(0));
    // Callers ask for outputs by name. Most values were given theirs when they were defined.
    const auto& wanted = op.Attr("name").Get<std::string>();
    const VarDesc* var = block->FindVar(name);
    if (name != wanted && var != nullptr) {
      const TensorType type = {var->GetType(), var->GetDataType(), var->GetShape()};
      name = values_.NewVariable(wanted, type, block);
      AppendAssign(var->Name(), name, block);
    }
    for (const Value& result : op.results) values_.Bind(result, {name});
    outputs_.emplace(op.Attr("col").As<int>(), name);
  }

  void TranslateCombine(const Op& op) {
    Names names;
    for (ValueId operand : op.operands) names.push_back(values_.GetOne(operand));
    values_.Bind(op.Result(), std::move(names));
  }

  void TranslateUnpacking(const Op& op) {
    int64_t index = op.name == "0.slice" ? op.Attr("index").As<int>() : 0;
    for (const Value& result : op.results) {
      values_.Bind(result, {values_.GetElement(op.Operand(0), index++)});
    }
  }

  void TranslateByForm(const Op& op, const Signature& signature, BlockDesc* block) {
    const PirForm& form = *signature.form;
    OpDesc desc(signature.proto->type, {}, {}, RenamedAttributes(op, form));
    for (size_t i = 0; i < op.operands.size(); ++i) TranslateOperand(op, i, signature, &desc);
    for (size_t i = 0; i < op.results.size(); ++i) {
      Names names = TranslateResult(op, i, signature, block);
      if (names.empty() || i >= signature.results.size() || signature.results[i].empty()) continue;
      if (!overwritten_.contains(op.results[i].id)) literals_.Record(op, names[0]);
      desc.SetOutput(signature.results[i], std::move(names));
    }
    for (const auto& [name, value] : form.fixed) desc.SetAttr(name, value);
    if (form.adjust != nullptr) form.adjust(&desc);
    if (op.name == "1.dequantize_linear") FollowPaddlesPredictor(*block, &desc);
    if (desc.Type() == "quantize_linear" && IsParameter(desc.Input("Scale"))) {
      quantized_.try_emplace({block->ID(), desc.Output("Y")}, desc.Input("X"));
    }
    block->AppendOp(std::move(desc));
  }

  bool IsParameter(const Names& names) const {
    const VarDesc* var = names.empty() ? nullptr : program_.Block(0).FindVar(names[0]);
    return var != nullptr && var->IsParameter();
  }

  // Paddle 3.2's predictor, even with optimisation off, deletes a dequantize_linear that follows a
  // parameter or a quantize_linear, and runs any other on the kernel that quantises.
  void FollowPaddlesPredictor(const BlockDesc& block, OpDesc* op) {
    if (IsParameter(op->Input("X")) && IsParameter(op->Input("Scale"))) {
      return op->SetAttr("only_observer", true);
    }
    if (const auto found = quantized_.find({block.ID(), op->Input("X")});
        found != quantized_.end()) {
      for (const std::string& name : found->second)
        budget_.Spend(sizeof(std::string) + name.size());
      op->SetInput("X", found->second);
      return op->SetAttr("only_observer", true);
    }
    op->SetType("quantize_linear");
  }

  void TranslateOperand(const Op& op, size_t index, const Signature& signature, OpDesc* desc) {
    const ValueId id = op.operands[index];
    const Names& names = values_.Get(id);
    if (names.empty() && !values_.IsList(id)) return;
    if (index >= signature.operands.size()) {
      const bool is_destination = std::ranges::any_of(
          signature.overwrites, [&](const auto& pair) { return pair.second == index; });
      PADDLE_ENFORCE(is_destination,
                     errors::Unimplemented("it has %d operands, and Skiff knows %d",
                                           op.operands.size(), signature.operands.size()));
      return;
    }
    const std::string& name = signature.operands[index];
    if (name.empty()) return;
    if (!signature.IsAttribute(name)) return desc->SetInput(name, names);
    const Attribute value = literals_.ToAttribute(names, values_.IsList(id));
    if (OverridesAttribute(value, name, *desc, signature)) desc->SetAttr(name, value);
  }

  Names TranslateResult(const Op& op, size_t index, const Signature& signature, BlockDesc* block) {
    const Value& result = op.results[index];
    const auto overwrite = signature.overwrites.find(index);
    const ValueId operand =
        overwrite == signature.overwrites.end() ? kAbsent : op.Operand(overwrite->second);
    if (operand == kAbsent || result.types.empty() || !overwritten_.contains(operand)) {
      return values_.Define(op, result, block);
    }
    Names names = values_.Get(operand);
    values_.Bind(result, names);
    return names;
  }

  void TranslateUnknown(const Op& op, BlockDesc* block) {
    std::string type(WithoutDialect(op.name));
    // Some names mean one thing in PIR and another in Paddle 2.
    if (OpInfoMap::Instance().Has(type)) type = "pd_op." + type;
    Names inputs;
    for (ValueId operand : op.operands) {
      const Names& names = values_.Get(operand);
      inputs.insert(inputs.end(), names.begin(), names.end());
    }
    Names outputs;
    for (const Value& result : op.results) {
      const Names names = values_.Define(op, result, block);
      outputs.insert(outputs.end(), names.begin(), names.end());
    }
    block->AppendOp(OpDesc(type, {{"X", inputs}}, {{"Out", outputs}}, op.attrs))
        ->SetAttr(kUntranslated, true);
  }

  const Block& source_;
  ProgramDesc program_;
  Budget budget_;
  ValueTable values_{source_, &budget_};
  SignatureTable signatures_;
  Literals literals_{&budget_};
  std::unordered_set<ValueId> overwritten_;
  // By block and result: what each quantize_linear read, if its scale is a parameter.
  std::map<std::pair<int, Names>, Names> quantized_;
  int inputs_ = 0;
  std::multimap<int, std::string> outputs_;  // By column.
  ControlFlowTranslator control_flow_{
      &program_, &values_,
      [this](const Block& source, BlockDesc* block) { TranslateBlock(source, block); }};
};

}  // namespace

ProgramDesc Translate(const Block& program, size_t file_size) {
  return Translator(program, file_size).Run();
}

}  // namespace skiff::framework::pir
