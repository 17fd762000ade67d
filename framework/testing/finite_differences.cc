#include "skiff/framework/testing/finite_differences.h"

#include <algorithm>
#include <cmath>
#include <span>

namespace skiff::testing {
namespace {

using Kind = SlopeVerdict::Kind;

struct Stencil {
  double step;
  double tolerance;
  double rounding;  // Of one term, relative to its size.
};

// A small step is the most exact where the arithmetic is. The larger ones are for a float64 kernel
// that rounds to float32 somewhere.
constexpr Stencil kDoubleStencils[] = {{1e-6, 1e-5, 1e-15}, {1e-3, 1e-3, 2e-7}, {1e-2, 1e-3, 2e-7}};
constexpr Stencil kFloatStencils[] = {{1e-2, 2e-3, 2e-7}, {2e-3, 2e-3, 2e-7}, {4e-2, 2e-3, 2e-7}};

SlopeVerdict JudgeWith(const Stencil& stencil, const SlopeClaim& claim,
                       const std::function<Change(double)>& change, bool allow_for_error) {
  const double step = stencil.step;
  const Change above = change(step);
  const Change below = change(-step);
  const double near = (above.amount - below.amount) / (2 * step);
  if (std::abs(near - claim.slope) <= stencil.tolerance * claim.scale) return {Kind::kRight, near};
  if (!allow_for_error) return {Kind::kWrong, near};

  const Change far_above = change(2 * step);
  const Change far_below = change(-2 * step);
  const double far = (far_above.amount - far_below.amount) / (4 * step);
  // Both of these vanish for a parabola, and a kink within reach makes one of them large.
  const double odd_part = std::abs(near - far);
  const double even_part =
      std::abs(4 * (above.amount + below.amount) - (far_above.amount + far_below.amount)) /
      (2 * step);
  const double rounding = stencil.rounding * std::max(above.magnitude, below.magnitude) / step;
  const double roughness = 2 * (odd_part + even_part);
  const double doubt = roughness + rounding;
  const double measured = (4 * near - far) / 3;  // Richardson's extrapolation.
  // A step across a pole measures something else, which may be far less than the slope.
  if (!(roughness <= std::abs(measured) / 4 + rounding)) return {Kind::kUnsure};
  const double scale = std::max(claim.scale, std::abs(measured));
  if (!(std::abs(measured - claim.slope) <= stencil.tolerance * scale + doubt)) {
    return {Kind::kWrong, measured};
  }
  return {doubt <= 10 * stencil.tolerance * scale ? Kind::kRight : Kind::kUnsure, measured};
}

}  // namespace

SlopeVerdict JudgeSlope(const SlopeClaim& claim, const std::function<Change(double)>& change) {
  const bool is_double = claim.dtype == phi::DataType::FLOAT64;
  if (is_double && claim.is_smooth) {
    return JudgeWith(kDoubleStencils[0], claim, change, /*allow_for_error=*/false);
  }
  // Chance can mislead one step, so it takes two to call a slope wrong.
  int objections = 0;
  double measured = 0;
  for (const Stencil& stencil :
       is_double ? std::span(kDoubleStencils) : std::span(kFloatStencils)) {
    const SlopeVerdict verdict = JudgeWith(stencil, claim, change, /*allow_for_error=*/true);
    if (verdict.kind == Kind::kRight) return verdict;
    if (verdict.kind == Kind::kWrong && objections++ == 0) measured = verdict.measured;
  }
  return {objections >= 2 ? Kind::kWrong : Kind::kUnsure, measured};
}

}  // namespace skiff::testing
