#include <cstdlib>
#include <fstream>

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

int Bench(const Arguments& arguments) {
  const double seconds = arguments.Amount(kSeconds, 2);
  const auto opened = Clock::now();
  Predictor predictor(MakeConfig(arguments));
  const double load_ms = Milliseconds(Clock::now() - opened);
  // Drawing the inputs is no part of any figure.
  Workload workload(&predictor, arguments);
  const double first_answer_ms = load_ms + workload.Time(0);
  Sample timings;
  workload.Repeat(seconds, [&](double milliseconds) { timings.Add(milliseconds); });
  const double median_ms = timings.Median();
  const double peak_mb = PeakResidentMegabytes();

  PrintLine("median        %s ms over %d runs", Fixed(median_ms, 3), timings.runs());
  PrintLine("first answer  %s ms, of which %s ms to load and prepare", Fixed(first_answer_ms, 1),
            Fixed(load_ms, 1));
  PrintLine("peak memory   %s MB", Fixed(peak_mb, 1));
  if (arguments.Has(kJson)) {
    PrintLine(R"({"median_ms": %f, "first_answer_ms": %f, "peak_mb": %f})", median_ms,
              first_answer_ms, peak_mb);
  }
  return EXIT_SUCCESS;
}

const CommandRegistrar kRegistrar({
    .name = "bench",
    .operand = "MODEL",
    .summary = "Time a model on random inputs, feeding and fetching included.",
    .example = "ocr_det --shape x=1x3x640x640 --threads 1",
    .flags = {kShape, kThreads, kSeconds, kNoOptimize, kDevice, kNoFallback, kJson, kCommTimeout,
              kRing},
    .run = Bench,
});

}  // namespace
}  // namespace skiff::tools
