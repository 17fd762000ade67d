#include "skiff/framework/testing/gradient_check.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "skiff/framework/backward/backward.h"
#include "skiff/framework/executor/elements.h"
#include "skiff/framework/registry/op_info.h"
#include "skiff/framework/testing/coverage.h"
#include "skiff/framework/testing/fault.h"
#include "skiff/framework/testing/finite_differences.h"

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

// The operator, and a loss that weights each element of its outputs at random.
class Problem {
 public:
  Problem(const Case& given, DataType dtype, const GradientOptions& options)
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

  const Names& inputs() const { return inputs_; }
  const DenseTensor& Value(const std::string& input) const { return forward_.feeds.at(input); }
  PrepareOptions Home() const { return Target{options_.places[0]}.options(); }

  // `reached` gets the inputs whose gradients it fetches.
  CaseProgram Backward(const Names& wanted, Names* reached) const {
    CaseProgram backward = forward_;
    backward.fetches.clear();
    if (wanted.empty()) return backward;
    for (const Gradient& gradient : AppendGradients(&backward.program, targets_, {wanted})) {
      backward.fetches.push_back(gradient.grad);
      reached->push_back(gradient.var);
    }
    return backward;
  }

  // By the input's name. With passes on, it is the executor that runs, twice.
  FeedMap Gradients(const Names& wanted, const PrepareOptions& options) const {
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

  // Of the loss, when one input moves by `step` times `direction`.
  Change ChangeAfter(const std::string& input, const std::vector<double>& direction, double step) {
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

  bool IsDefined() const {
    return std::ranges::all_of(unmoved_,
                               [](auto& output) { return framework::FindNonFinite(output) < 0; });
  }

 private:
  static Tensors Run(framework::ExecutorPrepareContext* prepared, const FeedMap& feeds) {
    prepared->SetSeed(kTestSeed);
    return Executor::RunPreparedContext(prepared, feeds);
  }

  const GradientOptions& options_;
  Names target_slots_;
  Case test_;
  CaseProgram forward_;
  Names inputs_;
  std::vector<Gradient> targets_;
  Tensors unmoved_;  // The targets, in float64.
  std::unique_ptr<framework::ExecutorPrepareContext> prepared_;
};

class GradientChecker {
 public:
  GradientChecker(const Case& test, const GradientOptions& options)
      : test_(test), options_(options) {}

  GradientFindings Run() {
    Problem exact = MostExact();
    findings_.inputs = exact.inputs().size();
    for (const std::string& input : exact.inputs()) {
      reference_.contains(input) ? CompareWithDifferences(&exact, input)
                                 : findings_.without_gradient.push_back(input);
    }
    std::optional<Problem> single;
    try {
      if (findings_.dtype == DataType::FLOAT64) single.emplace(test_, DataType::FLOAT32, options_);
    } catch (const phi::EnforceNotMet& error) {
      if (!MayLackDtype(error)) throw;
    }
    CompareOtherWays(single ? *single : exact);
    return findings_;
  }

 private:
  Problem Solve(DataType dtype) {
    Problem problem(test_, dtype, options_);
    reference_ = problem.Gradients(problem.inputs(), problem.Home());
    findings_.dtype = dtype;
    return problem;
  }

  Problem MostExact() {
    try {
      return Solve(DataType::FLOAT64);
    } catch (const phi::EnforceNotMet& error) {
      if (!MayLackDtype(error)) throw;
      return Solve(DataType::FLOAT32);
    }
  }

  // Along single elements, which show where a fault is, and along one direction through all.
  void CompareWithDifferences(Problem* problem, const std::string& input) {
    const DenseTensor grad = Converted(reference_.at(input), DataType::FLOAT64);
    const int64_t count = grad.numel();
    if (count == 0) return;
    const std::span slopes(grad.data<double>(), count);
    std::vector<double> sizes;
    for (const double slope : slopes)
      sizes.push_back(std::max(std::isfinite(slope) ? std::abs(slope) : 0, 1e-3));
    std::ranges::sort(sizes);
    const double largest = sizes.back();
    // Near a pole, the largest is so large that it would excuse any error elsewhere.
    const double typical = options_.is_smooth ? largest : sizes[count * 3 / 4];
    std::vector<double> direction(count);
    const auto judge = [&](double slope, double scale, const std::string& where) {
      const auto [kind, measured] =
          JudgeSlope({slope, scale, findings_.dtype, options_.is_smooth},
                     [&](double step) { return problem->ChangeAfter(input, direction, step); });
      // Outside the operator's domain the result stays a NaN, and any gradient will do.
      const bool is_excused =
          !options_.is_smooth && (measured == 0 || !std::isfinite(slope)) && !problem->IsDefined();
      PADDLE_ENFORCE(kind != SlopeVerdict::Kind::kWrong || is_excused,
                     Fault(Check::kGradient,
                           "%s gives %s the gradient %f %s, but finite differences in %s give %f",
                           test_.type, input, slope, where, findings_.dtype, measured));
      ++(kind == SlopeVerdict::Kind::kRight ? findings_.confirmed : findings_.unsure);
    };
    const int64_t unsure_before = findings_.unsure;
    const int64_t tried = std::min(count, options_.most_elements);
    for (int64_t turn = 0; turn < tried; ++turn) {
      const int64_t i = tried == 1 ? 0 : turn * (count - 1) / (tried - 1);
      direction[i] = 1;
      judge(slopes[i], std::isfinite(slopes[i]) ? std::max(typical, std::abs(slopes[i])) : typical,
            phi::Format("at %s, where it is %s", framework::IndexAt(grad, i),
                        GetElement(problem->Value(input), i)));
      direction[i] = 0;
    }
    if (findings_.unsure > unsure_before) return;  // Many kinks at once can look smooth.
    const DenseTensor random = Random(grad.dims(), 7);
    std::copy_n(random.data<float>(), count, direction.begin());
    judge(std::inner_product(slopes.begin(), slopes.end(), direction.begin(), 0.0),
          largest * std::sqrt(count), "along a random direction");
  }

  void CompareOtherWays(const Problem& problem) const {
    for (const phi::Place place : options_.places) {
      // Another backend may draw other numbers.
      if (ProtoOf(test_.type).is_random && place != options_.places[0]) continue;
      for (const auto layout : {phi::DataLayout::NCHW, phi::DataLayout::NHWC}) {
        const PrepareOptions options = Target{place, layout}.options();
        const auto all = [&] { Compare(problem, problem.inputs(), options); };
        place.is_host() && options_.on_every_simd_target ? ForEachSimdTarget(all) : all();
        if (reference_.size() == 1) continue;
        for (const auto& [input, grad] : reference_) Compare(problem, {input}, options);
      }
      Compare(problem, problem.inputs(), {.place = place});
    }
  }

  void Compare(const Problem& problem, const Names& wanted, const PrepareOptions& options) const {
    for (const auto& [input, grad] : problem.Gradients(wanted, options)) {
      const DenseTensor want = Converted(reference_.at(input), grad.dtype());
      const std::string mismatch = Mismatch(grad, want, test_.tolerance);
      PADDLE_ENFORCE(
          mismatch.empty() || (!options_.is_smooth && DifferByNoise(grad, want)),
          Fault(Check::kGradient,
                "the gradient of %s of %s in %s, among %s, on %s in %s with passes %s, is not that "
                "in %s: %s",
                input, test_.type, grad.dtype(), wanted, options.place, options.preferred_layout,
                options.optimize ? "on" : "off", findings_.dtype, mismatch));
    }
  }

  // A gradient that cancels to nothing has no size of its own for errors to be relative to.
  bool DifferByNoise(const DenseTensor& got, const DenseTensor& want) const {
    for (int64_t i = 0; i < got.numel(); ++i) {
      const double error = GetElement(got, i).to<double>() - GetElement(want, i).to<double>();
      if (!(std::abs(error) <= test_.tolerance / 10)) return false;
    }
    return true;
  }

  const Case& test_;
  const GradientOptions& options_;
  FeedMap reference_;
  GradientFindings findings_{};
};

}  // namespace

GradientFindings CheckGradient(const Case& test, const GradientOptions& options) {
  return GradientChecker(test, options).Run();
}

CaseProgram BackwardProgram(const Case& test, phi::Place place) {
  const GradientOptions options{.places = {place}};
  const Problem problem(test, DataType::UNDEFINED, options);
  Names reached;
  return problem.Backward(problem.inputs(), &reached);
}

}  // namespace skiff::testing
