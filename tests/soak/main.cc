#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "tests/soak/soak.h"

namespace skiff::testing {
namespace {

namespace errors = phi::errors;

constexpr const char* kUsage =
    R"(Usage: ./dev soak [--shapes N] [--seed N] [--ignore-memory] [MODEL NAME=SIZES...]

Runs eight clones on threads through N random shapes (default 10000), among bad inputs, failed
allocations and cancels. It fails unless every answer equals a serial run's and resident memory is
level. Without MODEL it builds a small one. Each size is a number, or LOW:HIGH:STEP.

Example:
  ./dev soak --shapes 1000 ocr_det x=1x3x32:320:32x32:320:32
)";

struct CommandLine {
  SoakOptions options;
  std::string model;
  bool judges_memory = true;  // A sanitizer keeps freed memory to itself.
};

int ParseNumber(const std::string& text) {
  int number = 0;
  PADDLE_ENFORCE(absl::SimpleAtoi(text, &number) && number > 0,
                 errors::InvalidArgument("'%s' is not a number above 0", text));
  return number;
}

SizeRange ParseRange(const std::string& text) {
  const std::vector<std::string> parts = absl::StrSplit(text, absl::MaxSplits(':', 2));
  const SizeRange range = {ParseNumber(parts[0]), ParseNumber(parts[parts.size() > 1 ? 1 : 0]),
                           parts.size() > 2 ? ParseNumber(parts[2]) : 1};
  PADDLE_ENFORCE_LE(range.low, range.high, errors::InvalidArgument("'%s' holds no size", text));
  return range;
}

CommandLine Parse(const std::vector<std::string>& words) {
  CommandLine line;
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    if (word == "--ignore-memory") {
      line.judges_memory = false;
    } else if (word == "--shapes" && i + 1 < words.size()) {
      line.options.shapes = ParseNumber(words[++i]);
    } else if (word == "--seed" && i + 1 < words.size()) {
      line.options.seed = ParseNumber(words[++i]);
    } else if (line.model.empty() && !word.starts_with('-')) {
      line.model = word;
    } else {
      const size_t cut = word.rfind('=');
      PADDLE_ENFORCE(cut != word.npos, errors::InvalidArgument("what is '%s'? See --help", word));
      const std::vector<std::string> sizes = absl::StrSplit(word.substr(cut + 1), 'x');
      for (const std::string& size : sizes) {
        line.options.inputs[word.substr(0, cut)].push_back(ParseRange(size));
      }
    }
  }
  if (line.model.empty()) line.options.inputs["x"] = {{1, 3}, {3, 3}, {8, 192, 4}, {8, 320, 4}};
  return line;
}

void Print(const std::string& line) { std::puts(line.c_str()); }

double Megabytes(size_t bytes) { return static_cast<double>(bytes * 10 >> 20) / 10; }

// Returns whether it is level. Between the two ends there may also be a clone that is being
// starved, and at any time the allocator may keep a spare block of up to 16 MB.
bool JudgeMemory(const SoakReport& report, int clones) {
  std::vector<double> peaks(report.resident_peaks.size());
  std::ranges::transform(report.resident_peaks, peaks.begin(), Megabytes);
  const double start = Megabytes(report.resident_at_start);
  const double end = Megabytes(report.resident_at_end);
  Print(phi::Format(
      "resident memory, MB: %s after the largest shape, and %s after it again at the end", start,
      end));
  Print(phi::Format("the most in each tenth: %s", peaks));
  const double level = start * 1.02 + 16;
  return end <= level && std::ranges::max(peaks) <= level + start / clones;
}

int Run(const CommandLine& line) {
  Config config(line.model);
  config.SetCpuMathLibraryNumThreads(1);
  const Predictor predictor(line.model.empty() ? OcrLikeModel() : framework::LoadModel(line.model),
                            config);
  for (const std::string& name : predictor.GetInputNames()) {
    PADDLE_ENFORCE(line.options.inputs.contains(name),
                   errors::InvalidArgument("the sizes of %s are missing; it is declared %s", name,
                                           predictor.GetInputDesc(name).GetShape()));
  }
  SoakReport report = Soak(predictor, line.options);
  Print(phi::Format("%d clones ran %d shapes, of which %d differ", line.options.clones,
                    line.options.shapes, report.distinct_shapes));
  for (const auto& [cause, count] : report.failures) Print(phi::Format("  %s: %d", cause, count));
  if (!JudgeMemory(report, line.options.clones) && line.judges_memory) {
    report.problems.emplace_back("resident memory has grown");
  }
  for (const std::string& problem : report.problems) Print("FAILED: " + problem);
  if (report.problems.empty()) Print("Every answer equals the serial run's.");
  return report.problems.empty() ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace
}  // namespace skiff::testing

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (std::ranges::count(words, "--help") == 0) return Run(skiff::testing::Parse(words));
  std::fputs(skiff::testing::kUsage, stdout);
} catch (const std::exception& error) {
  std::fprintf(stderr, "soak: %s\n", error.what());
  return EXIT_FAILURE;
}
