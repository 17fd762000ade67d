#include "skiff/framework/backward/segments.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace skiff::framework {
namespace {

// Only to compare variables, so any size will do for those that are unknown.
double TypicalSize(const VarDesc& var) {
  constexpr int64_t kTypicalDim = 32;
  double size = 1;
  for (int64_t dim : var.GetShape()) size *= static_cast<double>(dim < 0 ? kTypicalDim : dim);
  return size;
}

}  // namespace

std::set<int> ChooseSegmentEnds(const ForwardPass& pass, const Activations& activations,
                                int forward_ops, bool to_the_end) {
  std::vector<double> saved(forward_ops);  // By each operator, and then up to each.
  std::vector<double> cost(forward_ops);   // Of a cut after each.
  for (const auto& [version, activation] : activations) {
    const double size = TypicalSize(pass.Var(version));
    if (activation.is_saved) saved[activation.producer] += size;
    // One that no gradient reads would be kept for the cut's sake alone.
    const double price = activation.is_saved ? size : 2 * size;
    cost[activation.producer] += price;
    cost[activation.last_reader] -= price;
  }
  const auto segments =
      std::lround(std::sqrt(std::ranges::count_if(saved, [](double size) { return size > 0; })));
  std::partial_sum(saved.begin(), saved.end(), saved.begin());
  std::partial_sum(cost.begin(), cost.end(), cost.begin());

  std::map<int64_t, std::tuple<double, double, int>> best;  // By the number of shares before it.
  for (int op = 0; op < forward_ops && segments > 1; ++op) {
    const double shares = saved[op] / saved.back() * static_cast<double>(segments);
    const int64_t nearest = std::lround(shares);
    if (nearest == 0 || (nearest == segments && !to_the_end)) continue;
    const std::tuple candidate(cost[op], std::abs(shares - static_cast<double>(nearest)), op);
    auto& chosen = best.try_emplace(nearest, candidate).first->second;
    chosen = std::min(chosen, candidate);
  }
  std::set<int> cuts;
  for (const auto& [shares, chosen] : best) cuts.insert(std::get<int>(chosen));
  return cuts;
}

}  // namespace skiff::framework
