#include "skiff/framework/training/training_program.h"

#include <fnmatch.h>

#include <algorithm>

#include "skiff/framework/program/op_variables.h"
#include "skiff/framework/registry/grad_op_maker.h"
#include "skiff/framework/training/modes.h"
#include "skiff/framework/training/program_editor.h"

namespace skiff::framework {
namespace {

using NameSet = std::set<std::string>;

NameSet Matching(const std::vector<std::string>& patterns, const Scope& parameters) {
  const std::vector<std::string> names = parameters.LocalVarNames();
  NameSet matched;
  for (const std::string& pattern : patterns) {
    NameSet found;
    std::ranges::copy_if(names, std::inserter(found, found.end()), [&](const std::string& name) {
      return name == pattern || fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
    });
    PADDLE_ENFORCE(
        !found.empty(),
        errors::NotFound(
            "the pattern '%s' matches no parameter. It takes * and ? as a "
            "shell does, and the names start with %s",
            pattern,
            std::vector(names.begin(), names.begin() + std::min<int64_t>(std::ssize(names), 6))));
    matched.merge(found);
  }
  return matched;
}

// Forward operators write persistable variables too: a batch norm's running statistics.
void DiscardWritesTo(const NameSet& frozen, ProgramDesc* program) {
  ProgramEditor editor(program, OpRole::kForward);
  std::deque<OpDesc>& ops = *program->MutableBlock(0)->MutableOps();
  std::erase_if(ops, [&](const OpDesc& op) {
    return IsOptimizerOp(op) && frozen.contains(op.Input("Param")[0]);
  });
  const auto divert = [&](const std::string& name) {
    if (!frozen.contains(name)) return name;
    const VarDesc& var = editor.Var(name);
    return editor.NewVar(name + ".discarded", var.GetDataType(), var.GetShape())->Name();
  };
  for (OpDesc& op : ops) RenameOutputs(divert, &op);
}

std::vector<Gradient> OwnGradients(const std::deque<OpDesc>& ops) {
  NameSet parameters;
  for (const OpDesc& op : ops) {
    if (IsOptimizerOp(op)) parameters.insert(op.Input("Param")[0]);
  }
  PADDLE_ENFORCE(!parameters.empty(),
                 errors::InvalidArgument("there is nothing to train: every parameter is frozen"));
  std::vector<Gradient> gradients;
  for (const std::string& name : parameters) gradients.push_back({name, GradVarName(name)});
  return gradients;
}

}  // namespace

std::vector<Gradient> MakeTrainingProgram(const TrainerOptions& options, Model* model) {
  ProgramDesc* program = &model->program;
  std::deque<OpDesc>& ops = *program->MutableBlock(0)->MutableOps();
  const bool has_optimizer = std::ranges::any_of(ops, IsOptimizerOp);
  PADDLE_ENFORCE(
      has_optimizer != options.optimizer.has_value(),
      errors::InvalidArgument(
          has_optimizer
              ? "the program has optimizer operators of its own, and takes no other optimizer"
              : "the program has no optimizer operators, so it needs an optimizer and a learning "
                "rate"));
  const NameSet frozen = Matching(options.frozen, model->parameters);
  if (options.train_mode) SwitchToTraining(frozen, program);
  DiscardWritesTo(frozen, program);
  std::vector<Gradient> gradients;
  if (options.optimizer) {
    std::erase_if(ops, [](const OpDesc& op) { return RoleOf(op) != OpRole::kForward; });
    gradients = AppendBackward(program, options.loss, {.no_grad_set = frozen});
    PADDLE_ENFORCE(!gradients.empty(),
                   errors::InvalidArgument("there is nothing to train: the loss %s depends on no "
                                           "parameter that is not frozen",
                                           options.loss));
    AppendOptimizer(model, gradients, *options.optimizer);
  } else {
    gradients = OwnGradients(ops);
  }
  if (options.recompute) ApplyRecompute(program, *options.recompute);
  return gradients;
}

}  // namespace skiff::framework
