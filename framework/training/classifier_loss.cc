#include "skiff/framework/training/classifier_loss.h"

#include <algorithm>

#include "skiff/framework/graph/variable_uses.h"
#include "skiff/framework/program/op_variables.h"
#include "skiff/framework/training/program_editor.h"

namespace skiff::framework {
namespace {

// Exporters end a model with one of these.
bool IsIdentity(const OpDesc& op) {
  const auto has = [&](const char* name, double usual) {
    return !op.HasAttr(name) || op.GetAttr(name).As<double>() == usual;
  };
  return op.Type() == "assign" ||
         (op.Type() == "scale" && InputNames(op).size() == 1 && has("scale", 1) && has("bias", 0));
}

// The position of the operator that computes the output, or -1.
int FindSource(const BlockDesc& block, std::string output) {
  for (int position = static_cast<int>(block.AllOps().size()); position-- > 0;) {
    const OpDesc& op = block.AllOps()[position];
    if (IsFeedOrFetch(op) || std::ranges::count(OutputNames(op), output) == 0) continue;
    if (!IsIdentity(op) || op.Input("X").empty()) return position;
    output = op.Input("X")[0];
  }
  return -1;
}

struct Logits {
  std::string name;
  int axis = -1;
  bool are_independent = false;  // They went into a sigmoid.
};

// A loss on probabilities would have no gradient where they have rounded to 0 or 1.
Logits FindLogits(ProgramDesc* program, const std::string& output) {
  BlockDesc* block = program->MutableBlock(0);
  const int position = FindSource(*block, output);
  if (position < 0) return {output};
  const OpDesc source = block->AllOps()[position];
  const bool is_sigmoid = source.Type() == "sigmoid";
  if ((source.Type() != "softmax" && !is_sigmoid) || source.Input("X").empty()) return {output};
  // Under a name of their own, since old exports write the probabilities over them.
  ProgramEditor editor(program, OpRole::kForward);
  const VarDesc& x = editor.Var(source.Input("X")[0]);
  const std::string name = editor.NewVar("logits", x.GetDataType(), x.GetShape())->Name();
  block->MutableOps()->insert(block->MutableOps()->begin() + position,
                              {"assign", {{"X", {x.Name()}}}, {{"Out", {name}}}});
  return {name, source.HasAttr("axis") ? source.GetAttr("axis").As<int>() : -1, is_sigmoid};
}

}  // namespace

ClassifierLoss AppendCrossEntropy(ProgramDesc* program, const std::string& output,
                                  const phi::MetaTensor& labels) {
  ProgramEditor editor(program, OpRole::kForward);
  const phi::DataType dtype = editor.Var(output).GetDataType();
  const phi::DDim dims = editor.Var(output).GetShape();
  PADDLE_ENFORCE(phi::IsFloating(dtype) && dims.size() >= 2,
                 errors::InvalidArgument("a classifier's output holds scores for each sample and "
                                         "class, but %s is %s%s",
                                         output, dtype, dims));
  const bool lacks_class_axis = labels.rank() == dims.size() - 1;
  PADDLE_ENFORCE(lacks_class_axis || labels.rank() == dims.size(),
                 errors::InvalidArgument("the labels %s do not suit the output %s, which is %s%s",
                                         labels, output, dtype, dims));
  const Logits logits = FindLogits(program, output);
  const phi::DDim unknown = phi::DDim::Filled(dims.size(), phi::kUnknownDim);
  const std::string input =
      editor.NewVar("label", labels.dtype(), unknown.Slice(0, labels.rank()))->Name();
  program->AddFeedTarget(input);

  // With one class there is nothing to choose, so a single column is one of indices.
  const bool are_probabilities =
      logits.are_independent ||
      (phi::IsFloating(labels.dtype()) && !lacks_class_axis &&
       labels.dims()[phi::NormalizeAxis(logits.axis, labels.rank())] != 1);
  const phi::DataType wanted = are_probabilities ? dtype : phi::DataType::INT64;
  std::string label = editor.NewVar(input + ".cast", wanted, editor.Var(input).GetShape())->Name();
  editor.Append({"cast", {{"X", {input}}}, {{"Out", {label}}}, {{"out_dtype", wanted}}});
  if (lacks_class_axis) {
    const int axis = logits.are_independent ? 1 : logits.axis;
    label = editor.Apply("unsqueeze2", {{"X", {label}}}, unknown, {{"axes", std::vector{axis}}});
  }

  std::string losses;
  if (logits.are_independent) {
    losses = editor.Apply("sigmoid_cross_entropy_with_logits",
                          {{"X", {logits.name}}, {"Label", {label}}}, unknown);
  } else {
    losses = editor.NewVar("losses", dtype, unknown)->Name();
    editor.Append(
        {"softmax_with_cross_entropy",
         {{"Logits", {logits.name}}, {"Label", {label}}},
         {{"Softmax", {editor.NewVar("probabilities", dtype, dims)->Name()}}, {"Loss", {losses}}},
         {{"axis", logits.axis}, {"soft_label", are_probabilities}}});
  }
  return {input, editor.Apply("reduce_mean", {{"X", {losses}}}, {}, {{"reduce_all", true}})};
}

}  // namespace skiff::framework
