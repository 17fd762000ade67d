#include "skiff/framework/pipeline/cuts.h"

#include <cmath>
#include <numeric>

namespace skiff::framework {

// The slowest stage sets the pace, but minimising only its cost would leave the other cuts to
// chance. A sum of high powers is ruled by that stage, and still evens out the rest.
std::vector<int> ChooseCuts(const Costs& costs, int stages) {
  const int size = static_cast<int>(costs.nodes.size());
  std::vector<double> before(size + 1);
  std::partial_sum(costs.nodes.begin(), costs.nodes.end(), before.begin() + 1);
  constexpr double kAboveZero = 1e-7;
  const double unit = before.back() + costs.cuts.front() + costs.cuts.back() + kAboveZero;
  const auto penalty = [&](double seconds) {
    double power = seconds / unit;
    for (int squarings = 0; squarings < 4; ++squarings) power *= power;
    return power;
  };

  // best[end] is the least penalty of the stages so far if they end there. Rank 0 reads its inputs
  // from no other rank, but receives the outputs.
  std::vector<double> best(size + 1);
  for (int end = 0; end <= size; ++end) {
    best[end] = penalty(costs.cuts.back() + before[end] + costs.cuts[end]);
  }
  std::vector starts(stages, std::vector<int>(size + 1));
  for (int stage = 1; stage < stages; ++stage) {
    for (int end = size; end >= 0; --end) {
      double least = Costs::kNever;
      for (int start = end; start >= 0 && std::isfinite(costs.cuts[end]); --start) {
        const double own = before[end] - before[start] + costs.cuts[end];
        if (penalty(own) > least) break;
        const double total = best[start] + penalty(costs.cuts[start] + own);
        if (total >= least) continue;
        least = total;
        starts[stage][end] = start;
      }
      best[end] = least;
    }
  }
  std::vector<int> cuts(stages + 1, size);
  for (int stage = stages - 1; stage >= 0; --stage) cuts[stage] = starts[stage][cuts[stage + 1]];
  return cuts;
}

}  // namespace skiff::framework
