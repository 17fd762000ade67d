#include "skiff/framework/training/optimizer.h"

#include <algorithm>
#include <cmath>

#include "skiff/framework/training/program_editor.h"

namespace skiff::framework {
namespace {

using Kind = OptimizerOptions::Kind;

void CheckOptions(const OptimizerOptions& options) {
  const auto check = [](const char* name, double value, double limit) {
    PADDLE_ENFORCE(
        value >= 0 && value < limit,
        errors::InvalidArgument("%s must be at least 0 and below %s, not %s", name, limit, value));
  };
  check("the learning rate", options.learning_rate, HUGE_VAL);
  check("the weight decay", options.weight_decay.value_or(0), HUGE_VAL);
  check("the norm to clip at", options.clip_global_norm, HUGE_VAL);
  check("the momentum", options.momentum, 1);
  check("beta1", options.beta1, 1);
  check("beta2", options.beta2, 1);
  check("epsilon", options.epsilon, HUGE_VAL);
}

class OptimizerBuilder {
 public:
  OptimizerBuilder(Model* model, const OptimizerOptions& options)
      : editor_(&model->program, OpRole::kOptimize),
        scope_(&model->parameters),
        options_(options),
        learning_rate_(State("learning_rate", phi::DataType::FLOAT32, {1}, options.learning_rate)) {
  }

  void Clip(std::vector<Gradient>* gradients) {
    std::vector<std::string> squares;
    for (const auto& [var, grad] : *gradients) {
      squares.push_back(
          editor_.NewVar(grad + ".square", editor_.Var(var).GetDataType(), {1})->Name());
      editor_.Append({"squared_l2_norm", {{"X", {grad}}}, {{"Out", {squares.back()}}}});
    }
    const std::string total = editor_.Apply("sum", {{"X", squares}}, {1});
    const std::string norm = editor_.Apply("sqrt", {{"X", {total}}}, {1});
    const std::string limit = editor_.Apply("fill_any_like", {{"X", {norm}}}, {1},
                                            {{"value", options_.clip_global_norm}});
    const std::string larger =
        editor_.Apply("elementwise_max", {{"X", {limit}}, {"Y", {norm}}}, {1});
    const std::string factor =
        editor_.Apply("elementwise_div", {{"X", {limit}}, {"Y", {larger}}}, {1});
    for (auto& [var, grad] : *gradients) {
      grad = editor_.Apply("elementwise_mul", {{"X", {grad}}, {"Y", {factor}}}, DimsOf(var));
    }
  }

  void Update(const Gradient& gradient) {
    const std::string& param = gradient.var;
    OpDesc op(
        "sgd",
        {{"Param", {param}}, {"Grad", {Decayed(gradient)}}, {"LearningRate", {learning_rate_}}},
        {{"ParamOut", {param}}});
    const auto add_state = [&](const std::string& slot, const phi::DDim& dims, double value) {
      op.SetInput(slot, {State(param + "." + slot, editor_.Var(param).GetDataType(), dims, value)});
      op.SetOutput(slot + "Out", op.Input(slot));
    };
    if (options_.kind == Kind::kMomentum) {
      op.SetType("momentum");
      add_state("Velocity", DimsOf(param), 0);
      op.SetAttrMap({{"mu", options_.momentum},
                     {"use_nesterov", options_.use_nesterov},
                     {"regularization_method", "l2_decay"},
                     {"regularization_coeff", options_.weight_decay.value_or(0)}});
    } else if (options_.kind != Kind::kSgd) {
      op.SetType("adam");
      add_state("Moment1", DimsOf(param), 0);
      add_state("Moment2", DimsOf(param), 0);
      add_state("Beta1Pow", {1}, options_.beta1);
      add_state("Beta2Pow", {1}, options_.beta2);
      op.SetAttrMap({{"beta1", options_.beta1},
                     {"beta2", options_.beta2},
                     {"epsilon", options_.epsilon},
                     {"lazy_mode", options_.lazy_mode}});
    }
    if (options_.kind == Kind::kAdamW) {
      op.SetType("adamw");
      op.SetAttr("with_decay", true);
      op.SetAttr("coeff", options_.weight_decay.value_or(0.01));
    }
    editor_.Append(std::move(op));
  }

 private:
  const phi::DDim& DimsOf(const std::string& param) const {
    return scope_->GetTensor(param).dims();
  }

  std::string State(const std::string& stem, phi::DataType dtype, const phi::DDim& dims,
                    double value) {
    VarDesc* var = editor_.NewVar(stem, dtype, dims);
    var->SetPersistable(true);
    var->SetStopGradient(true);
    phi::DenseTensor tensor(dtype, dims);
    phi::VisitDataType(dtype, [&]<typename T>() {
      std::fill_n(tensor.data<T>(), tensor.numel(), phi::ConvertElement<T>(value));
    });
    scope_->SetTensor(var->Name(), std::move(tensor));
    return var->Name();
  }

  // The operators momentum and adamw do this themselves.
  std::string Decayed(const Gradient& gradient) {
    const double decay = options_.weight_decay.value_or(0);
    if (decay == 0 || options_.kind == Kind::kMomentum || options_.kind == Kind::kAdamW) {
      return gradient.grad;
    }
    const phi::DDim& dims = DimsOf(gradient.var);
    const std::string pull =
        editor_.Apply("scale", {{"X", {gradient.var}}}, dims, {{"scale", decay}});
    return editor_.Apply("sum", {{"X", {pull, gradient.grad}}}, dims);
  }

  ProgramEditor editor_;
  Scope* scope_;
  const OptimizerOptions& options_;
  std::string learning_rate_;
};

}  // namespace

void AppendOptimizer(Model* model, const std::vector<Gradient>& gradients,
                     const OptimizerOptions& options) {
  CheckOptions(options);
  PADDLE_ENFORCE(!gradients.empty(), errors::InvalidArgument("there is no parameter to update"));
  OptimizerBuilder builder(model, options);
  std::vector<Gradient> clipped = gradients;
  if (options.clip_global_norm > 0) builder.Clip(&clipped);
  for (const Gradient& gradient : clipped) builder.Update(gradient);
}

bool IsOptimizerOp(const OpDesc& op) {
  return op.Input("Param").size() == 1 && !op.Input("Grad").empty() &&
         !op.Output("ParamOut").empty();
}

}  // namespace skiff::framework
