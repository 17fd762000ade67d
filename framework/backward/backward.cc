#include "skiff/framework/backward/backward.h"

#include <algorithm>
#include <list>

#include "skiff/framework/backward/forward_pass.h"
#include "skiff/framework/graph/decode_op.h"
#include "skiff/framework/program/op_variables.h"
#include "skiff/framework/registry/unknown_operators.h"

namespace skiff::framework {
namespace {

constexpr const char* kRoleAttr = "op_role";

bool IsFloating(const VarDesc& var) { return phi::IsFloating(var.GetDataType()); }

// Builds the backward pass by walking the forward one from its end. Variables go by the names of
// their versions throughout.
class BackwardBuilder final : public GradContext {
 public:
  BackwardBuilder(ProgramDesc* program, const BackwardOptions& options)
      : block_(program->MutableBlock(0)), forward_(program), options_(options) {}

  std::vector<Gradient> Build(const std::vector<Gradient>& targets) {
    const Names parameters = Parameters();
    FindWhatDependsOn(parameters);
    for (const Gradient& target : targets) Seed(target);
    for (size_t i = forward_.ops().size(); i-- > 0;) Differentiate(&forward_.ops()[i]);
    std::vector<Gradient> gradients;
    for (const std::string& name : parameters) {
      const std::string version = forward_.FirstVersion(name);
      if (HasGradient(version)) gradients.push_back({name, Total(version)});
    }
    DropUnneeded(gradients);
    Append();
    return gradients;
  }

  const OpDesc& forward() const override { return op_->desc; }
  const VarDesc& Var(const std::string& name) const override { return forward_.Var(name); }
  std::string NewTemporary() override { return forward_.NewName(op_->writes[0] + "@TEMP"); }

  Names Output(std::string_view slot) override {
    op_->info->proto.OutputIndex(slot);
    if (op_->desc.Output(slot).empty()) forward_.AddOutput(op_, std::string(slot));
    return op_->desc.Output(slot);
  }

  Names OutputGrad(std::string_view slot) override {
    Names grads;
    for (const std::string& output : op_->desc.Output(slot)) {
      if (!HasGradient(output)) Fill(output, 0.0F);
      grads.push_back(Total(output));
      unread_.erase(output);
    }
    return grads;
  }

  Names InputGrad(std::string_view slot) override {
    const Names& inputs = op_->desc.Input(slot);
    const auto [entry, is_new] = input_grads_.try_emplace(std::string(slot));
    if (!is_new || !AnyNeedsGradient(inputs)) return entry->second;
    for (const std::string& input : inputs) {
      entry->second.push_back(needs_gradient_.contains(input) ? NewPart(input) : kEmptyVarName);
    }
    return entry->second;
  }

 private:
  using Ops = std::list<OpDesc>;

  // What the readers of one variable have added to its gradient.
  struct Parts {
    Names names;
    Ops::iterator first_writer;
    Ops::iterator last_writer;
  };

  Names Parameters() const {
    std::set<std::string> names(options_.parameters.begin(), options_.parameters.end());
    for (const std::string& name : names) {
      PADDLE_ENFORCE(IsFloating(Var(name)),
                     errors::InvalidArgument("%s is %s, which has no gradient", name,
                                             Var(name).GetDataType()));
    }
    if (names.empty()) {
      for (const auto& [name, var] : block_->AllVars()) {
        if (var.Persistable() && IsFloating(var)) names.insert(name);
      }
    }
    return {names.begin(), names.end()};
  }

  bool LetsGradientThrough(const std::string& version) const {
    const VarDesc& var = Var(version);
    return IsFloating(var) && !var.StopGradient() && !options_.no_grad_set.contains(var.Name());
  }

  bool AnyNeedsGradient(const Names& names) const {
    return std::ranges::any_of(names, [&](auto& name) { return needs_gradient_.contains(name); });
  }

  bool HasGradient(const std::string& version) const { return parts_.contains(version); }

  void FindWhatDependsOn(const Names& parameters) {
    const auto note = [&](const std::string& version) {
      if (LetsGradientThrough(version)) needs_gradient_.insert(version);
    };
    for (const std::string& name : parameters) note(forward_.FirstVersion(name));
    for (const ForwardOp& op : forward_.ops()) {
      if (AnyNeedsGradient(op.reads) && !StopsGradient(*op.info))
        std::ranges::for_each(op.writes, note);
    }
  }

  static bool StopsGradient(const OpInfo& info) {
    return dynamic_cast<EmptyGradOpMaker<OpDesc>*>(info.NewGradOpMaker().get()) != nullptr;
  }

  void Seed(const Gradient& target) {
    PADDLE_ENFORCE(IsFloating(Var(target.var)),
                   errors::InvalidArgument("%s is %s, which has no gradient", target.var,
                                           Var(target.var).GetDataType()));
    if (!needs_gradient_.contains(target.var)) return;
    if (target.grad.empty()) return Fill(target.var, 1.0F);
    Emit({"assign", {{"X", {Var(target.grad).Name()}}}, {{"Out", {NewPart(target.var)}}}});
  }

  void Fill(const std::string& version, float value) {
    Emit({"fill_any_like", {{"X", {version}}}, {{"Out", {NewPart(version)}}}, {{"value", value}}});
  }

  // The first is called `version`@GRAD. If it is not the only one, their sum takes that name.
  std::string NewPart(const std::string& version) {
    std::string name = forward_.NewName(GradVarName(version));
    owners_[name] = version;
    return name;
  }

  void Emit(OpDesc op) {
    const auto emitted = ops_.insert(ops_.end(), std::move(op));
    for (const std::string& name : OutputNames(*emitted)) {
      const auto owner = owners_.find(name);
      if (owner == owners_.end()) continue;
      Parts& parts = parts_[owner->second];
      if (parts.names.empty()) parts.first_writer = emitted;
      if (std::ranges::count(parts.names, name) == 0) parts.names.push_back(name);
      parts.last_writer = emitted;
    }
  }

  // The sum stands right after its last part, so that the parts can be freed early.
  std::string Total(const std::string& version) {
    Parts& parts = parts_.at(version);
    if (parts.names.size() == 1) return parts.names[0];
    std::string total = parts.names[0];
    parts.names[0] = NewPart(version);
    const auto rename = [&](const std::string& name) {
      return name == total ? parts.names[0] : name;
    };
    const auto after = std::next(parts.last_writer);
    for (auto op = parts.first_writer; op != after; ++op) {
      RenameInputs(rename, &*op);
      RenameOutputs(rename, &*op);
    }
    ops_.insert(after, {"sum", {{"X", parts.names}}, {{"Out", {total}}}});
    parts.names = {total};
    return total;
  }

  void Differentiate(ForwardOp* op) {
    unread_.clear();
    for (const std::string& output : op->writes) {
      if (HasGradient(output)) unread_.insert(output);
    }
    if (unread_.empty() || !AnyNeedsGradient(op->reads)) return;
    op_ = op;
    input_grads_.clear();
    try {
      const std::unique_ptr<GradOpDescMakerBase> maker = op->info->NewGradOpMaker();
      PADDLE_ENFORCE(maker != nullptr,
                     errors::Unimplemented("operator %s has no grad op maker, and the gradient of "
                                           "%s must pass through it. Register %s_grad, or stop the "
                                           "gradient there",
                                           op->desc.Type(), *unread_.begin(), op->desc.Type()));
      std::vector<OpDesc> grad_ops = (*maker)(this);
      PADDLE_ENFORCE(unread_.empty() || grad_ops.empty(),
                     errors::Unimplemented("operator %s gives no gradient through its output %s",
                                           op->desc.Type(), *unread_.begin()));
      for (OpDesc& grad_op : grad_ops) Emit(std::move(grad_op));
    } catch (phi::EnforceNotMet& error) {
      error.AddContext(phi::Format("in the gradient of operator %s (block 0, operator %d)",
                                   op->desc.Type(), op->position));
      throw;
    }
  }

  void DropUnneeded(const std::vector<Gradient>& gradients) {
    for (const Gradient& gradient : gradients) needed_.insert(gradient.grad);
    const auto is_needed = [&](const std::string& name) { return needed_.contains(name); };
    for (auto op = ops_.end(); op != ops_.begin();) {
      if (std::ranges::none_of(OutputNames(*--op), is_needed)) {
        op = ops_.erase(op);
        continue;
      }
      for (const std::string& name : InputNames(*op)) needed_.insert(name);
    }
  }

  void Append() {
    forward_.Keep(needed_);
    for (OpDesc& op : ops_) {
      SetRole(OpRole::kBackward, &op);
      DeclareOutputs(op);
      block_->AppendOp(std::move(op));
    }
  }

  // Through a graph of this one operator, which also checks it against its maker. Declared ranks
  // are not trusted, so only types are taken from that.
  void DeclareOutputs(const OpDesc& op) {
    Graph graph;
    const auto read = [&](const std::string& name, const SlotDef& /*slot*/) {
      Value* value = graph.NewValue(name);
      value->meta = DeclaredMeta(Var(name));
      value->meta.set_rank_known(false);
      return value;
    };
    const auto write = [&](const std::string& name) { return graph.NewValue(name); };
    for (const Value* output : graph.Append(&graph.main, DecodeOp(op, {read, write}))->Writes()) {
      if (output->name == kEmptyVarName) continue;
      VarDesc* var = block_->Var(output->name);
      var->SetDataType(output->meta.dtype());
      var->SetShape(output->meta.dims());
      if (const auto owner = owners_.find(output->name); owner != owners_.end()) {
        DeclareLike(Var(owner->second), output->name, block_);
      }
      if (!output->is_dense()) var->SetType(VarType::SELECTED_ROWS);
    }
  }

  BlockDesc* block_;
  ForwardPass forward_;
  const BackwardOptions& options_;
  std::set<std::string> needs_gradient_;
  Ops ops_;
  std::set<std::string> needed_;               // What the operators that stay read or give.
  std::map<std::string, Parts> parts_;         // By version.
  std::map<std::string, std::string> owners_;  // The version whose gradient each variable holds.

  // Of the operator in hand.
  ForwardOp* op_ = nullptr;
  std::set<std::string> unread_;  // Outputs whose gradient its maker has not asked for.
  std::map<std::string, Names> input_grads_;
};

}  // namespace

OpRole RoleOf(const OpDesc& op) {
  // Paddle adds flags: 16 for the learning rate's schedule, and 256 for the loss.
  const int flags = op.HasAttr(kRoleAttr) ? op.GetAttr(kRoleAttr).As<int>() : 0;
  if ((flags & (static_cast<int>(OpRole::kOptimize) | 16)) != 0) return OpRole::kOptimize;
  return (flags & static_cast<int>(OpRole::kBackward)) != 0 ? OpRole::kBackward : OpRole::kForward;
}

void SetRole(OpRole role, OpDesc* op) { op->SetAttr(kRoleAttr, static_cast<int>(role)); }

std::vector<Gradient> AppendGradients(ProgramDesc* program, const std::vector<Gradient>& targets,
                                      const BackwardOptions& options) {
  CheckOperatorsAreKnown(*program);
  ProgramDesc result = *program;
  std::vector<Gradient> gradients = BackwardBuilder(&result, options).Build(targets);
  *program = std::move(result);
  return gradients;
}

std::vector<Gradient> AppendBackward(ProgramDesc* program, const std::string& loss,
                                     const BackwardOptions& options) {
  return AppendGradients(program, {{loss, ""}}, options);
}

}  // namespace skiff::framework
