// What the subcommands that time a model have in common.
#pragma once

#include <chrono>
#include <functional>

#include "tools/model_flags.h"

namespace skiff::tools {

inline constexpr Flag kShape = {"shape", "NAME=1x3x640x640",
                                "An input's shape. Of several for one name, each runs once.", true};
inline constexpr Flag kSeconds = {"seconds", "S", "How long to repeat a single shape. Default: 2."};

using Clock = std::chrono::steady_clock;

inline double Milliseconds(Clock::duration duration) {
  return std::chrono::duration<double, std::milli>(duration).count();
}

// The inputs of each turn: read from their kInput files, or else made up in each of their kShape
// shapes.
std::vector<framework::FeedMap> MakeTurns(const Arguments& arguments, const InputDescs& inputs);
// Whether to start run number `run`. Each of several turns runs once, and a single one for
// `seconds` and at least three times.
bool ShouldRepeat(size_t turns, size_t run, Clock::time_point start, double seconds);

// A predictor with inputs in one or more shapes, and somewhere to put its outputs.
class Workload {
 public:
  Workload(Predictor* predictor, const Arguments& arguments);

  // Feeds, runs and fetches. Returns the milliseconds that it took.
  double Time(size_t turn);
  // For as long as ShouldRepeat says.
  void Repeat(double seconds, const std::function<void(double milliseconds)>& after_run);

 private:
  struct Feed {
    std::unique_ptr<Tensor> handle;
    std::vector<phi::DenseTensor> values;
  };
  struct Fetch {
    std::unique_ptr<Tensor> handle;
    std::vector<std::byte> copy;
  };

  Predictor* predictor_;
  std::vector<Feed> feeds_;
  std::vector<Fetch> fetches_;
  size_t turns_ = 1;
};

// An even sample of one figure from each run, so that a million short runs take no more memory than
// a thousand.
class Sample {
 public:
  void Add(double figure);

  int64_t runs() const { return runs_; }
  // Both need at least one run.
  double minimum() const { return minimum_; }
  double Median() const;

 private:
  static constexpr size_t kCapacity = 1024;

  std::vector<double> kept_;
  double minimum_ = 0;
  int64_t runs_ = 0;
  int64_t stride_ = 1;
};

}  // namespace skiff::tools
