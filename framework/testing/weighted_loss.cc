#include "skiff/framework/testing/weighted_loss.h"

#include <algorithm>
#include <cmath>

#include "skiff/framework/executor/elements.h"
#include "skiff/framework/registry/op_info.h"
#include "skiff/framework/testing/fault.h"

namespace skiff::testing {
namespace {

using framework::Executor;
using framework::FeedMap;
using framework::Gradient;
using framework::PrepareOptions;

bool Has(const Names& names, const std::string& name) {
  return std::ranges::count(names, name) != 0;
}

Names DefaultOutputs(const std::string& type) {
  Names slots;
  if (framework::OpInfoMap::Instance().Has(type + "_grad")) {
    for (const framework::SlotDef& output : ProtoOf(type).outputs) {
      if (IndexByName(ProtoOf(type + "_grad").inputs, framework::GradVarName(output.name)) >= 0) {
        slots.push_back(output.name);
      }
    }
  }
  return slots.empty() ? Names{ProtoOf(type).outputs[0].name} : slots;
}

bool IsReal(const Case& test, const OpTest::Argument& input) {
  return phi::IsFloating(input.tensor.dtype()) &&
         IndexByName(ProtoOf(test.type).inputs, input.slot) >= 0;
}

// With all its floats in `dtype`, if that is given, and with the outputs that it needs and
// `targets`.
Case ForGradient(const Case& test, DataType dtype, const Names& targets) {
  Case result{test.type, test.inputs, {}, test.attrs};
  for (OpTest::Argument& input : result.inputs) {
    if (dtype != DataType::UNDEFINED && IsReal(test, input))
      input.tensor = Converted(input.tensor, dtype);
  }
  for (const framework::SlotDef& slot : ProtoOf(test.type).outputs) {
    if (slot.dispensable && !Has(targets, slot.name)) continue;
    const auto given = std::ranges::count(test.outputs, slot.name, &OpTest::Argument::slot);
    result.outputs.insert(result.outputs.end(), std::max<size_t>(given, 1), {slot.name, {}});
  }
  RemoveDroppedOutputs(&result);
  return result;
}

Tensors Run(framework::ExecutorPrepareContext* prepared, const FeedMap& feeds) {
  prepared->SetSeed(kTestSeed);
  return Executor::RunPreparedContext(prepared, feeds);
}

}  // namespace

WeightedLoss::WeightedLoss(const Case& given, DataType dtype, const GradientOptions& options)
    : options_(options),
      target_slots_(options.outputs.empty() ? DefaultOutputs(given.type) : options.outputs),
      test_(ForGradient(given, dtype, target_slots_)),
      forward_(test_) {
  const Names names = InputNames(test_);
  for (size_t i = 0; i < names.size(); ++i) {
    const OpTest::Argument& input = test_.inputs[i];
    if (options.inputs.empty() ? IsReal(test_, input) : Has(options.inputs, input.slot)) {
      inputs_.push_back(names[i]);
    }
  }
  const Tensors outputs = RunGuarded(forward_, Home(), options.reach).fetches;
  const Names output_names = std::exchange(forward_.fetches, {});
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!Has(target_slots_, test_.outputs[i].slot) || !phi::IsFloating(outputs[i].dtype()))
      continue;
    const int seed = 1000 + static_cast<int>(targets_.size());
    forward_.fetches.push_back(output_names[i]);
    forward_.Feed(
        targets_.emplace_back(Gradient{output_names[i], output_names[i] + ".weight"}).grad,
        Converted(Random(outputs[i].dims(), seed), outputs[i].dtype()));
    unmoved_.push_back(Converted(outputs[i], DataType::FLOAT64));
  }
}

CaseProgram WeightedLoss::Backward(const Names& wanted, Names* reached) const {
  CaseProgram backward = forward_;
  backward.fetches.clear();
  if (wanted.empty()) return backward;
  for (const Gradient& gradient : AppendGradients(&backward.program, targets_, {wanted})) {
    backward.fetches.push_back(gradient.grad);
    reached->push_back(gradient.var);
  }
  return backward;
}

FeedMap WeightedLoss::Gradients(const Names& wanted, const PrepareOptions& options) const {
  Names reached;
  const CaseProgram backward = Backward(wanted, &reached);
  if (reached.empty()) return {};
  Tensors results;
  if (options.optimize) {
    const auto prepared = backward.Prepare(options);
    for (int run = 0; run < 2; ++run) results = Run(prepared.get(), backward.feeds);
  } else {
    results = RunGuarded(backward, options, options_.reach).fetches;
  }
  FeedMap by_input;
  for (size_t i = 0; i < results.size(); ++i) {
    const DenseTensor& input = Value(reached[i]);
    PADDLE_ENFORCE(results[i].dims() == input.dims() && results[i].dtype() == input.dtype(),
                   Fault(Check::kGradient, "%s of %s is %s, but its gradient is %s", reached[i],
                         test_.type, input, results[i]));
    by_input[reached[i]] = results[i];
  }
  return by_input;
}

Change WeightedLoss::ChangeAfter(const std::string& input, const std::vector<double>& direction,
                                 double step) {
  if (!prepared_) prepared_ = forward_.Prepare(Home(), /*threads=*/1);
  FeedMap feeds = forward_.feeds;
  DenseTensor moved = Converted(Value(input), DataType::FLOAT64);
  for (size_t i = 0; i < direction.size(); ++i) moved.data<double>()[i] += step * direction[i];
  feeds[input] = Converted(moved, Value(input).dtype());
  constexpr Change kUndefined = {NAN, NAN};
  Tensors outputs;
  try {
    outputs = Run(prepared_.get(), feeds);
  } catch (const phi::EnforceNotMet&) {
    return kUndefined;  // It has left the operator's domain.
  }
  Change change;
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i].dims() != unmoved_[i].dims()) return kUndefined;
    const DenseTensor& weights = feeds[targets_[i].grad];
    for (int64_t j = 0; j < weights.numel(); ++j) {
      const auto now = GetElement(outputs[i], j).to<double>();
      const double before = unmoved_[i].data<double>()[j];
      if (now == before || (std::isnan(now) && std::isnan(before))) continue;
      const auto weight = GetElement(weights, j).to<double>();
      change.amount += weight * (now - before);
      change.magnitude += std::abs(weight * now);
    }
  }
  return change;
}

bool WeightedLoss::IsDefined() const {
  return std::ranges::all_of(unmoved_,
                             [](auto& output) { return framework::FindNonFinite(output) < 0; });
}

}  // namespace skiff::testing
