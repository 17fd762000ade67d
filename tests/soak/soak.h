// Serves many shapes from clones on threads, among faults, and compares with a serial run.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "skiff/framework/inference/predictor.h"
#include "skiff/framework/io/model.h"

namespace skiff::testing {

// The sizes low, low + step, ... up to high.
struct SizeRange {
  int64_t low;
  int64_t high;
  int64_t step = 1;
};

struct SoakOptions {
  std::map<std::string, std::vector<SizeRange>> inputs;  // All float32.
  int shapes = 10000;
  int clones = 8;
  uint64_t seed = 0;
};

struct SoakReport {
  std::vector<std::string> problems;    // Wrong answers, and failures that nothing explains.
  std::map<std::string, int> failures;  // Those that were meant to happen, by cause.
  int distinct_shapes = 0;
  // Resident bytes once each clone has run the largest shape, the most in each tenth of the shapes,
  // and at the end when each has run the largest again.
  size_t resident_at_start = 0;
  std::vector<size_t> resident_peaks;
  size_t resident_at_end = 0;
};

SoakReport Soak(const Predictor& predictor, const SoakOptions& options);

// A small text detector with a recogniser's head, and an output whose size depends on data. Its
// input "x" has 3 channels, and a height and a width that are multiples of 4.
framework::Model OcrLikeModel();

}  // namespace skiff::testing
