#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "tools/ranks.h"
#include "tools/trace.h"
#include "tools/workload.h"

namespace skiff::tools {
namespace {

using framework::StepEvent;
using framework::StepInfo;
using Row = std::vector<std::string>;

constexpr Flag kAll = {"all", nullptr, "Show every step in order, not just the slowest."};
constexpr Flag kTrace = {"trace", "FILE", "Write the runs' steps as a trace for Perfetto."};
constexpr size_t kSlowestShown = 25;

// What some steps take in one run.
struct Cost {
  double calls = 0;
  double ms = 0;
  double least_ms = 0;
  double flops = 0;
  double bytes = 0;

  Cost operator+(const Cost& other) const {
    return {calls + other.calls, ms + other.ms, least_ms + other.least_ms, flops + other.flops,
            bytes + other.bytes};
  }
};

// One step over all runs. Within a run, the iterations of a loop add up.
class Tally {
 public:
  void Add(const StepEvent& event) {
    this_run_ = this_run_ + Cost{1, Milliseconds(event.duration), 0, event.flops, event.bytes};
    last_ = event;
  }

  void EndRun() {
    calls_.Add(this_run_.calls);
    ms_.Add(this_run_.ms);
    flops_.Add(this_run_.flops);
    bytes_.Add(this_run_.bytes);
    this_run_ = {};
  }

  Cost Median() const {
    return {calls_.Median(), ms_.Median(), ms_.minimum(), flops_.Median(), bytes_.Median()};
  }
  // Nothing if the step never ran.
  const std::optional<StepEvent>& last() const { return last_; }

 private:
  Cost this_run_;
  Sample calls_;
  Sample ms_;
  Sample flops_;
  Sample bytes_;
  std::optional<StepEvent> last_;
};

class Profile {
 public:
  explicit Profile(std::vector<StepInfo> steps)
      : steps_(std::move(steps)), tallies_(steps_.size()) {}

  void Add(const StepEvent& event) {
    (event.phase == StepEvent::Phase::kReshape ? reshape_ : tallies_[event.step]).Add(event);
  }

  void EndRun(double milliseconds) {
    whole_.Add(milliseconds);
    reshape_.EndRun();
    for (Tally& tally : tallies_) tally.EndRun();
  }

  double whole_ms() const { return whole_.Median(); }
  double reshape_ms() const { return reshape_.Median().ms; }

  void PrintTotals() const {
    const Cost total = Total();
    PrintLine("whole run  %s ms, median of %d runs; minimum %s ms", Fixed(whole_ms(), 3),
              whole_.runs(), Fixed(whole_.minimum(), 3));
    PrintLine("its steps  %s ms; minimum %s ms; %s GFLOP", Fixed(total.ms, 3),
              Fixed(total.least_ms, 3), Fixed(total.flops / 1e9, 3));
  }

  void PrintTypes() const {
    std::map<std::string, Cost> by_type;
    if (reshape_.last()) by_type["(Reshape)"] = reshape_.Median();
    for (size_t i : StepsThatRan()) {
      by_type[steps_[i].type] = by_type[steps_[i].type] + tallies_[i].Median();
    }
    std::vector<std::pair<std::string, Cost>> types(by_type.begin(), by_type.end());
    std::ranges::stable_sort(types, std::greater(),
                             [](const auto& type) { return type.second.ms; });
    const double total_ms = Total().ms;
    Table rows = {Around({"operator"}, kCostTitles)};
    for (const auto& [type, cost] : types) rows.push_back(Around({type}, Cells(cost, total_ms)));
    PrintLine("\nBy operator:");
    PrintTable(rows);
  }

  void PrintAllSteps() const {
    std::vector<size_t> all(steps_.size());
    std::iota(all.begin(), all.end(), 0);
    PrintLine("\nAll %d steps, in order:", all.size());
    PrintSteps(all);
  }

  void PrintSlowestSteps() const {
    std::vector<size_t> ran = StepsThatRan();
    std::vector<double> ms(steps_.size());
    for (size_t i : ran) ms[i] = tallies_[i].Median().ms;
    std::ranges::stable_sort(ran, std::greater(), [&](size_t i) { return ms[i]; });
    const size_t shown = std::min(ran.size(), kSlowestShown);
    PrintLine("\nThe slowest %d of the %d steps that ran:", shown, ran.size());
    ran.resize(shown);
    PrintSteps(ran);
  }

 private:
  static inline const Row kCostTitles = {"calls", "ms", "min ms", "share", "GFLOP/s", "GB/s"};

  static Row Cells(const Cost& cost, double total_ms) {
    const auto billions_a_second = [&](double amount) {
      return amount > 0 && cost.ms > 0 ? Fixed(amount / cost.ms / 1e6, 1) : "-";
    };
    return {
        Fixed(cost.calls, 0),          Fixed(cost.ms, 4),
        Fixed(cost.least_ms, 4),       Fixed(total_ms > 0 ? 100 * cost.ms / total_ms : 0, 1) + "%",
        billions_a_second(cost.flops), billions_a_second(cost.bytes)};
  }

  static Row Around(Row before, const Row& middle, const Row& after = {}) {
    before.insert(before.end(), middle.begin(), middle.end());
    before.insert(before.end(), after.begin(), after.end());
    return before;
  }

  // A sum of medians, so that shares add up.
  Cost Total() const {
    Cost total = reshape_.Median();
    for (const Tally& tally : tallies_) total = total + tally.Median();
    return total;
  }

  std::vector<size_t> StepsThatRan() const {
    std::vector<size_t> ran;
    for (size_t i = 0; i < tallies_.size(); ++i) {
      if (tallies_[i].last()) ran.push_back(i);
    }
    return ran;
  }

  void PrintSteps(const std::vector<size_t>& shown) const {
    const double total_ms = Total().ms;
    Table rows = {Around({"step", "operator"}, kCostTitles, {"kernel key", "shapes"})};
    for (size_t i : shown) {
      Row& row = rows.emplace_back(Row{phi::Print(i), steps_[i].type});
      if (const std::optional<StepEvent>& last = tallies_[i].last()) {
        row = Around(row, Cells(tallies_[i].Median(), total_ms),
                     {ToString(steps_[i].key), DescribeShapes(*last)});
      }
    }
    PrintTable(rows);
  }

  std::vector<StepInfo> steps_;
  std::vector<Tally> tallies_;
  Tally reshape_;
  Sample whole_;
};

int RunProfile(const Arguments& arguments) {
  const double seconds = arguments.Amount(kSeconds, 2);
  std::optional<Trace> trace;
  if (arguments.Has(kTrace)) trace.emplace();
  Predictor predictor(MakeConfig(arguments));
  Workload workload(&predictor, arguments);
  const std::vector<StepInfo> steps = predictor.Steps();

  // The first run stands apart: it reshapes everything, and touches all memory for the first time.
  Profile first(steps);
  Profile rest(steps);
  Profile* current = &first;
  predictor.SetProfiler([&](const StepEvent& event) {
    current->Add(event);
    if (trace) trace->Add(event);
  });
  first.EndRun(workload.Time(0));
  current = &rest;
  workload.Repeat(seconds, [&](double milliseconds) { rest.EndRun(milliseconds); });

  PrintLine("first run  %s ms, of which %s ms in Reshape", Fixed(first.whole_ms(), 3),
            Fixed(first.reshape_ms(), 3));
  rest.PrintTotals();
  rest.PrintTypes();
  arguments.Has(kAll) ? rest.PrintAllSteps() : rest.PrintSlowestSteps();
  if (trace) {
    trace->Write(arguments.Value(kTrace), steps);
    PrintLine("\n%s has the first %d events.", arguments.Value(kTrace), trace->size());
  }
  return EXIT_SUCCESS;
}

const CommandRegistrar kRegistrar({
    .name = "profile",
    .operand = "MODEL",
    .summary = "Show where a run's time goes, by operator and by step.",
    .example = "ocr_det --shape x=1x3x640x640 --threads 1 --trace det.json",
    .flags = {kShape, kInput, kLod, kThreads, kSeconds, kNoOptimize, kDevice, kNoFallback, kAll,
              kTrace, kMemoryLimit, kTimeLimit, kCommTimeout, kRing},
    .run = RunProfile,
});

}  // namespace
}  // namespace skiff::tools
