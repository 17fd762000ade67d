#include <cstdlib>
#include <fstream>

#include "skiff/framework/pipeline/pipeline.h"
#include "skiff/phi/distributed/comm_context.h"
#include "tools/ranks.h"
#include "tools/workload.h"

namespace skiff::tools {
namespace {

constexpr Flag kJson = {"json", nullptr, "End with the figures as one line of JSON."};

// Not getrusage, whose peak survives exec and so may be that of the program that started this one.
double PeakResidentMegabytes() {
  std::ifstream status("/proc/self/status");
  double kilobytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:" && status >> kilobytes) return kilobytes / 1024;
  }
  PADDLE_THROW(errors::Unavailable("/proc/self/status does not give the peak of memory"));
}

struct Figures {
  double load_ms = 0;
  double first_run_ms = 0;
  Sample timings;
};

// `more_json` continues the object.
void PrintFigures(const Arguments& arguments, const Figures& figures,
                  const std::string& more_json = "") {
  const double median_ms = figures.timings.Median();
  const double first_answer_ms = figures.load_ms + figures.first_run_ms;
  const double peak_mb = PeakResidentMegabytes();
  PrintLine("median        %s ms over %d runs", Fixed(median_ms, 3), figures.timings.runs());
  PrintLine("first answer  %s ms, of which %s ms to load and prepare", Fixed(first_answer_ms, 1),
            Fixed(figures.load_ms, 1));
  PrintLine("peak memory   %s MB", Fixed(peak_mb, 1));
  if (arguments.Has(kJson)) {
    PrintLine(R"({"median_ms": %f, "first_answer_ms": %f, "peak_mb": %f%s})", median_ms,
              first_answer_ms, peak_mb, more_json);
  }
}

void BenchAlone(const Arguments& arguments, double seconds) {
  Figures figures;
  const auto opened = Clock::now();
  Predictor predictor(MakeConfig(arguments));
  figures.load_ms = Milliseconds(Clock::now() - opened);
  // Drawing the inputs is no part of any figure.
  Workload workload(&predictor, arguments);
  figures.first_run_ms = workload.Time(0);
  workload.Repeat(seconds, [&](double milliseconds) { figures.timings.Add(milliseconds); });
  PrintFigures(arguments, figures);
}

void PrintStages(const std::vector<StageReport>& stages, int64_t runs) {
  constexpr double kMegabyte = 1 << 20;
  Table rows = {{"rank", "operators", "weights, MB", "sends, MB", "computes, ms"}};
  for (const StageReport& stage : stages) {
    rows.push_back({phi::Print(rows.size() - 1), phi::Print(stage.operators),
                    Fixed(stage.weight_bytes / kMegabyte, 2),
                    Fixed(stage.sent_bytes / kMegabyte, 2),
                    Fixed(1000 * stage.busy_seconds / runs, 3)});
  }
  PrintTable(rows);
}

// A run's time is that from one answer to the next.
void BenchInStages(const Arguments& arguments, double seconds) {
  const bool leads = phi::CommContext::World().rank() == 0;
  const auto opened = Clock::now();
  Pipeline pipeline(MakeConfig(arguments));
  const double open_ms = Milliseconds(Clock::now() - opened);
  std::vector<framework::FeedMap> turns;
  if (leads) turns = MakeTurns(arguments, pipeline.GetInputDescs());

  Figures figures;
  size_t started = 0;
  auto start = Clock::now();
  const std::vector<StageReport> warm_up =
      pipeline.Run([&] { return started++ == 0 ? std::optional(turns[0]) : std::nullopt; },
                   [](const std::vector<phi::DenseTensor>& /*outputs*/) {});
  for (const StageReport& stage : warm_up) figures.first_run_ms += 1000 * stage.busy_seconds;
  figures.load_ms = open_ms + Milliseconds(Clock::now() - start) - figures.first_run_ms;

  started = 0;
  start = Clock::now();
  auto answered = start;
  const std::vector<StageReport> stages = pipeline.Run(
      [&]() -> std::optional<framework::FeedMap> {
        if (!ShouldRepeat(turns.size(), started, start, seconds)) return std::nullopt;
        return turns[started++ % turns.size()];
      },
      [&](const std::vector<phi::DenseTensor>& /*outputs*/) {
        const auto before = std::exchange(answered, Clock::now());
        figures.timings.Add(Milliseconds(answered - before));
      });
  if (!leads) return;
  const double throughput = 1000 * figures.timings.runs() / Milliseconds(answered - start);
  PrintStages(stages, figures.timings.runs());
  PrintLine("throughput    %s runs/s", Fixed(throughput, 2));
  PrintFigures(arguments, figures, phi::Format(R"(, "runs_per_second": %f)", throughput));
}

int Bench(const Arguments& arguments) {
  const double seconds = arguments.Amount(kSeconds, 2);
  arguments.Has(kPipeline) ? BenchInStages(arguments, seconds) : BenchAlone(arguments, seconds);
  return EXIT_SUCCESS;
}

const CommandRegistrar kRegistrar({
    .name = "bench",
    .operand = "MODEL",
    .summary = "Time a model on random inputs, feeding and fetching included.",
    .example = "ocr_det --shape x=1x3x640x640 --threads 1",
    .flags = {kShape, kThreads, kSeconds, kNoOptimize, kDevice, kNoFallback, kPipeline, kJson,
              kMemoryLimit, kTimeLimit, kCommTimeout, kRing},
    .run = Bench,
});

}  // namespace
}  // namespace skiff::tools
