#include "skiff/framework/testing/gradient_check.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "skiff/framework/executor/elements.h"
#include "skiff/framework/testing/coverage.h"
#include "skiff/framework/testing/fault.h"
#include "skiff/framework/testing/weighted_loss.h"

namespace skiff::testing {
namespace {

using framework::FeedMap;
using framework::PrepareOptions;

class GradientChecker {
 public:
  GradientChecker(const Case& test, const GradientOptions& options)
      : test_(test), options_(options) {}

  GradientFindings Run() {
    WeightedLoss exact = MostExact();
    findings_.inputs = exact.inputs().size();
    for (const std::string& input : exact.inputs()) {
      reference_.contains(input) ? CompareWithDifferences(&exact, input)
                                 : findings_.without_gradient.push_back(input);
    }
    std::optional<WeightedLoss> single;
    try {
      if (findings_.dtype == DataType::FLOAT64) single.emplace(test_, DataType::FLOAT32, options_);
    } catch (const phi::EnforceNotMet& error) {
      if (!MayLackDtype(error)) throw;
    }
    CompareOtherWays(single ? *single : exact);
    return findings_;
  }

 private:
  WeightedLoss Solve(DataType dtype) {
    WeightedLoss loss(test_, dtype, options_);
    reference_ = loss.Gradients(loss.inputs(), loss.Home());
    findings_.dtype = dtype;
    return loss;
  }

  WeightedLoss MostExact() {
    try {
      return Solve(DataType::FLOAT64);
    } catch (const phi::EnforceNotMet& error) {
      if (!MayLackDtype(error)) throw;
      return Solve(DataType::FLOAT32);
    }
  }

  // Along single elements, which show where a fault is, and along one direction through all.
  void CompareWithDifferences(WeightedLoss* loss, const std::string& input) {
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
                     [&](double step) { return loss->ChangeAfter(input, direction, step); });
      // Outside the operator's domain the result stays a NaN, and any gradient will do.
      const bool is_excused =
          !options_.is_smooth && (measured == 0 || !std::isfinite(slope)) && !loss->IsDefined();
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
                        GetElement(loss->Value(input), i)));
      direction[i] = 0;
    }
    if (findings_.unsure > unsure_before) return;  // Many kinks at once can look smooth.
    const DenseTensor random = Random(grad.dims(), 7);
    std::copy_n(random.data<float>(), count, direction.begin());
    judge(std::inner_product(slopes.begin(), slopes.end(), direction.begin(), 0.0),
          largest * std::sqrt(count), "along a random direction");
  }

  void CompareOtherWays(const WeightedLoss& loss) const {
    for (const phi::Place place : options_.places) {
      // Another backend may draw other numbers.
      if (ProtoOf(test_.type).is_random && place != options_.places[0]) continue;
      for (const auto layout : {phi::DataLayout::NCHW, phi::DataLayout::NHWC}) {
        const PrepareOptions options = Target{place, layout}.options();
        const auto all = [&] { Compare(loss, loss.inputs(), options); };
        place.is_host() && options_.on_every_simd_target ? ForEachSimdTarget(all) : all();
        if (reference_.size() == 1) continue;
        for (const auto& [input, grad] : reference_) Compare(loss, {input}, options);
      }
      Compare(loss, loss.inputs(), {.place = place});
    }
  }

  void Compare(const WeightedLoss& loss, const Names& wanted, const PrepareOptions& options) const {
    for (const auto& [input, grad] : loss.Gradients(wanted, options)) {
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
  const WeightedLoss loss(test, DataType::UNDEFINED, options);
  Names reached;
  return loss.Backward(loss.inputs(), &reached);
}

}  // namespace skiff::testing
