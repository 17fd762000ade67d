#pragma once

#include <memory>

#include "skiff/framework/backward/backward.h"
#include "skiff/framework/testing/finite_differences.h"
#include "skiff/framework/testing/gradient_check.h"

namespace skiff::testing {

// An operator, and a loss that weights each element of its outputs at random.
class WeightedLoss {
 public:
  // With all its floats in `dtype`, unless that is UNDEFINED. The options must outlive it.
  WeightedLoss(const Case& given, DataType dtype, const GradientOptions& options);

  const Names& inputs() const { return inputs_; }
  const DenseTensor& Value(const std::string& input) const { return forward_.feeds.at(input); }
  framework::PrepareOptions Home() const { return Target{options_.places[0]}.options(); }

  // `reached` gets the inputs whose gradients it fetches.
  CaseProgram Backward(const Names& wanted, Names* reached) const;
  // By the input's name. With passes on, it is the executor that runs, twice.
  framework::FeedMap Gradients(const Names& wanted, const framework::PrepareOptions& options) const;
  // Of the loss, when one input moves by `step` times `direction`.
  Change ChangeAfter(const std::string& input, const std::vector<double>& direction, double step);
  bool IsDefined() const;

 private:
  const GradientOptions& options_;
  Names target_slots_;
  Case test_;
  CaseProgram forward_;
  Names inputs_;
  std::vector<framework::Gradient> targets_;
  Tensors unmoved_;  // The targets, in float64.
  std::unique_ptr<framework::ExecutorPrepareContext> prepared_;
};

}  // namespace skiff::testing
