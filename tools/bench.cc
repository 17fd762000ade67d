#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <fstream>
#include <random>

#include "tools/model_flags.h"

namespace skiff::tools {
namespace {

constexpr Flag kShape = {"shape", "NAME=1x3x640x640",
                         "An input's shape. Of several for one name, each runs once.", true};
constexpr Flag kSeconds = {"seconds", "S", "How long to repeat a single shape. Default: 2."};
constexpr Flag kJson = {"json", nullptr, "End with the figures as one line of JSON."};

using Clock = std::chrono::steady_clock;

double MillisecondsSince(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

// Not getrusage, whose peak survives exec and so may be that of the program that started this one.
double PeakResidentMegabytes() {
  std::ifstream status("/proc/self/status");
  double kilobytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:" && status >> kilobytes) return kilobytes / 1024;
  }
  PADDLE_THROW(errors::Unavailable("/proc/self/status does not give the peak of memory"));
}

// An even sample of the runs' times, so that a million short runs add nothing to the peak.
class Timings {
 public:
  void Add(double milliseconds) {
    if (runs_++ % stride_ == 0) kept_.push_back(milliseconds);
    if (kept_.size() < kCapacity) return;
    for (size_t i = 0; i < kCapacity / 2; ++i) kept_[i] = kept_[2 * i];
    kept_.resize(kCapacity / 2);
    stride_ *= 2;
  }

  int64_t runs() const { return runs_; }

  double Median() const {
    std::vector<double> sorted = kept_;
    std::sort(sorted.begin(), sorted.end());
    return (sorted[(sorted.size() - 1) / 2] + sorted[sorted.size() / 2]) / 2;
  }

 private:
  static constexpr size_t kCapacity = 4096;

  std::vector<double> kept_;
  int64_t runs_ = 0;
  int64_t stride_ = 1;
};

std::vector<phi::DDim> ChooseShapes(const framework::VarDesc& input,
                                    const std::vector<std::string>& given) {
  std::vector<phi::DDim> shapes;
  shapes.reserve(given.size());
  for (const std::string& text : given) {
    shapes.push_back(FitToRank(phi::DDim(ParseSizes(kShape, text, 'x')), input));
  }
  if (!shapes.empty()) return shapes;
  phi::DDim declared = input.GetShape();
  if (!declared.empty() && declared[0] == phi::kUnknownDim) declared[0] = 1;
  PADDLE_ENFORCE(declared.IsKnown(), errors::InvalidArgument("--shape is missing for '%s' %s",
                                                             input.Name(), DeclaredType(input)));
  return {declared};
}

// Floats are normal. Anything else is 0 or 1, which is valid as an index, a mask or a label.
phi::DenseTensor RandomElements(phi::DataType dtype, int64_t count, std::mt19937* engine) {
  phi::DenseTensor tensor(dtype, {count});
  std::normal_distribution<float> normal;
  for (int64_t i = 0; i < count; ++i) {
    const float value = normal(*engine);
    phi::SetElement(phi::IsFloating(dtype) ? phi::Scalar(value) : phi::Scalar(value > 0), i,
                    &tensor);
  }
  return tensor;
}

// A predictor with made-up inputs, in one or more shapes, and somewhere to put its outputs.
class Workload {
 public:
  Workload(Predictor* predictor, ValuesByInput shapes) : predictor_(predictor) {
    std::mt19937 engine(0);
    for (const std::string& name : predictor->GetInputNames()) {
      const framework::VarDesc& input = predictor->GetInputDesc(name);
      feeds_.push_back({predictor->GetInputHandle(name),
                        MakeValues(input, ChooseShapes(input, shapes[name]), &engine)});
      turns_ = std::max(turns_, feeds_.back().values.size());
    }
    for (const Feed& feed : feeds_) {
      PADDLE_ENFORCE(feed.values.size() == 1 || feed.values.size() == turns_,
                     errors::InvalidArgument("'%s' has %d shapes, and another input has %d",
                                             feed.handle->name(), feed.values.size(), turns_));
    }
    for (const std::string& name : predictor->GetOutputNames()) {
      fetches_.push_back({predictor->GetOutputHandle(name), {}});
    }
  }

  size_t turns() const { return turns_; }

  // Feeds, runs and fetches. Returns the milliseconds that it took.
  double Time(size_t turn) {
    const auto start = Clock::now();
    for (Feed& feed : feeds_) feed.handle->CopyFrom(feed.values[turn % feed.values.size()]);
    predictor_->Run();
    for (Fetch& fetch : fetches_) {
      const phi::DenseTensor& output = fetch.handle->dense();
      fetch.copy.assign(output.bytes(), output.bytes() + output.nbytes());
    }
    return MillisecondsSince(start);
  }

 private:
  struct Feed {
    std::unique_ptr<Tensor> handle;
    std::vector<phi::DenseTensor> values;
  };
  struct Fetch {
    std::unique_ptr<Tensor> handle;
    std::vector<std::byte> copy;
  };

  // They share the elements of the largest. An input with a LoD is one sequence.
  static std::vector<phi::DenseTensor> MakeValues(const framework::VarDesc& input,
                                                  const std::vector<phi::DDim>& shapes,
                                                  std::mt19937* engine) {
    int64_t largest = 0;
    for (const phi::DDim& shape : shapes) largest = std::max(largest, shape.Product());
    std::vector values(shapes.size(), RandomElements(input.GetDataType(), largest, engine));
    for (size_t i = 0; i < shapes.size(); ++i) {
      values[i].Resize(shapes[i]);
      if (input.GetLoDLevel() <= 0 || shapes[i].empty()) continue;
      phi::LoD lod(input.GetLoDLevel(), {0, 1});
      lod.back().back() = shapes[i][0];
      values[i].set_lod(std::move(lod));
    }
    return values;
  }

  Predictor* predictor_;
  std::vector<Feed> feeds_;
  std::vector<Fetch> fetches_;
  size_t turns_ = 1;
};

Timings Measure(Workload* workload, double seconds) {
  constexpr int kFewestRuns = 3;
  Timings timings;
  if (workload->turns() > 1) {
    for (size_t turn = 0; turn < workload->turns(); ++turn) timings.Add(workload->Time(turn));
    return timings;
  }
  const auto start = Clock::now();
  while (timings.runs() < kFewestRuns || MillisecondsSince(start) < 1000 * seconds) {
    timings.Add(workload->Time(0));
  }
  return timings;
}

int Bench(const Arguments& arguments) {
  const double seconds = arguments.Amount(kSeconds, 2);
  const auto opened = Clock::now();
  Predictor predictor(MakeConfig(arguments));
  const double load_ms = MillisecondsSince(opened);
  // Drawing the inputs is no part of any figure.
  Workload workload(&predictor, GroupByInput(arguments, kShape, predictor));
  const double first_answer_ms = load_ms + workload.Time(0);
  const Timings timings = Measure(&workload, seconds);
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
    .flags = {kShape, kThreads, kSeconds, kNoOptimize, kDevice, kNoFallback, kJson},
    .run = Bench,
});

}  // namespace
}  // namespace skiff::tools
