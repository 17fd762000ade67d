#pragma once

#include <string>
#include <thread>

#include "skiff/framework/executor/runner.h"
#include "skiff/framework/inference/predictor.h"

namespace skiff {

// An input or output of one predictor: what all handles of it share.
struct Tensor::Port {
  std::string name;
  framework::Runner* runner;
  phi::DenseTensor* tensor;
  bool is_input;
  std::thread::id sized_by = {};  // The thread that last gave it a shape, or ran.
};

}  // namespace skiff
