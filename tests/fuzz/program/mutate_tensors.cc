#include <algorithm>

#include "tests/fuzz/program/mutations.h"

namespace skiff::fuzz {
namespace {

using Variable = Sample::Variable;

void MutateValues(Dice& dice, Variable* tensor) {
  Words& values = tensor->values;
  if (values.empty() || dice.OneIn(5)) values.assign(dice.OneOf({1, 1, 2, 3, 4, 5}), "1");
  std::string& value = dice.Among(values);
  value = tensor->dtype.find("float") != std::string::npos && !dice.OneIn(4)
              ? dice.Real()
              : std::to_string(dice.Integer(ToInteger(value), tensor->dtype != "int64"));
}

// Mostly valid, with empty sequences, none at all, or several levels.
void MutateLoD(Dice& dice, Variable* tensor) {
  if (!tensor->lod.empty() && !tensor->lod[0].empty() && dice.OneIn(6)) {
    int64_t& offset = dice.Among(tensor->lod[0]);
    offset = dice.Integer(offset, /*fits_int=*/false);
    return;
  }
  tensor->lod.resize(dice.OneOf({0, 1, 1, 1, 2, 3}));
  int64_t items = tensor->dims.empty() ? 1 : std::max<int64_t>(tensor->dims[0], 0);
  for (auto level = tensor->lod.rbegin(); level != tensor->lod.rend(); ++level) {
    *level = {items};
    if (items > 0 || dice.OneIn(2)) level->push_back(0);
    for (int cuts = dice.Below(4); cuts > 0; --cuts) {
      level->push_back(dice.Below(std::min<int64_t>(items, 1000) + 1));
    }
    std::ranges::sort(*level);
    items = std::ssize(*level) - 1;
  }
}

void MutateOne(Dice& dice, Variable* tensor) {
  switch (dice.Below(12)) {
    case 0:
    case 1:
      if (!tensor->dims.empty()) dice.Among(tensor->dims) = dice.Size();
      return;
    case 2:
    case 3:
      return dice.Rearrange<int64_t>(&tensor->dims, 1);
    case 4:
      tensor->dtype = dice.Dtype();
      return;
    case 5:
      tensor->role = tensor->role == "feed" ? "weight" : "feed";
      return;
    case 6:
      return MutateLoD(dice, tensor);
    default:
      return MutateValues(dice, tensor);
  }
}

void MutateDeclaration(Dice& dice, Variable* variable) {
  switch (dice.Below(4)) {
    case 0:
      variable->role = dice.OneOf({"feed", "weight", "weight", "state", "var"});
      return;
    case 1:
      variable->type = dice.OneOf({"dense", "rows", "rows", "array", "array", "scopes"});
      return;
    case 2:
      variable->dtype = dice.OneIn(4) ? "none" : dice.Dtype();
      return;
    default:
      return dice.Rearrange<int64_t>(&variable->dims, -1);
  }
}

// The same change to all that are like the model, so that they still fit one another.
// NOLINTNEXTLINE(performance-unnecessary-value-param): the model is among those that change.
void MutateAlike(Dice& dice, const Variable model, Sample* sample) {
  const std::string dtype = dice.Dtype();
  const int axis = dice.Below(model.dims.size() + 1);
  const int64_t size = dice.OneIn(2) ? dice.Size() : 1;
  const int change = dice.Below(6);
  for (Variable* each : AllVariables(sample)) {
    Sizes& dims = each->dims;
    if (change <= 1 && each->dtype == model.dtype) each->dtype = dtype;
    if (change == 2 && each->HasValue()) each->role = model.role == "feed" ? "weight" : "feed";
    if (dims.size() != model.dims.size()) continue;
    if (change == 3) dims.insert(dims.begin() + axis, size);
    if (change == 4 && axis < std::ssize(dims)) dims.erase(dims.begin() + axis);
    if (change == 5 && axis < std::ssize(dims) && dims[axis] == model.dims[axis]) dims[axis] = size;
  }
}

// A tensor with a size of 0 costs nothing, however large its other sizes are.
void EmptyAndEnlarge(Dice& dice, Variable* tensor, Sample* sample) {
  const int64_t huge = dice.Huge(/*fits_int=*/false);
  const Sizes dims = tensor->dims;
  const int empty = dice.Below(dims.size());
  const int large = dice.Below(dims.size());
  if (dice.OneIn(2)) {
    ReplaceSize(dims[empty], 0, sample);
    if (dims[large] != dims[empty] && dims[large] != 0) ReplaceSize(dims[large], huge, sample);
  } else {
    tensor->dims[large] = huge;
    tensor->dims[empty] = 0;
  }
}

}  // namespace

std::vector<Variable*> AllVariables(Sample* sample) {
  std::vector<Variable*> all;
  for (Sample::Block& block : sample->blocks) {
    for (Variable& variable : block.variables) all.push_back(&variable);
  }
  return all;
}

std::string AddVariable(Variable variable, Sample* sample) {
  const std::vector<Variable*> all = AllVariables(sample);
  size_t number = all.size();
  do {
    variable.name = "n" + std::to_string(number++);
  } while (std::ranges::count(all, variable.name, &Variable::name) != 0);
  return sample->blocks[0].variables.emplace_back(std::move(variable)).name;
}

void ReplaceSize(int64_t from, int64_t to, Sample* sample) {
  for (Variable* variable : AllVariables(sample)) ReplaceSize(from, to, variable);
}

void MutateTensors(Dice& dice, Sample* sample) {
  std::vector<Variable*> variables = AllVariables(sample);
  if (!variables.empty() && dice.OneIn(10)) return MutateDeclaration(dice, dice.Among(variables));
  std::erase_if(variables, [](const Variable* variable) { return !variable->HasValue(); });
  if (variables.empty()) return;
  Variable* tensor = dice.Among(variables);
  const int choice = dice.Below(12);
  if (choice < 2) return MutateAlike(dice, *tensor, sample);
  if (choice < 7 || tensor->dims.empty()) return MutateOne(dice, tensor);
  if (choice < 9) return EmptyAndEnlarge(dice, tensor, sample);
  if (choice < 11) return ReplaceSize(dice.Among(tensor->dims), dice.Size(), sample);
  sample->resize_from = dice.Among(tensor->dims);
  sample->resize_to = dice.Size();
}

}  // namespace skiff::fuzz
