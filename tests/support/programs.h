// For tests that run whole programs.
#pragma once

#include <string>
#include <vector>

#include "skiff/framework/builder/program_builder.h"
#include "skiff/framework/executor/executor.h"
#include "skiff/framework/inference/predictor.h"
#include "skiff/framework/io/model.h"
#include "tests/support/op_test.h"

namespace skiff::testing {

using framework::AttributeMap;
using framework::FeedMap;
using Names = std::vector<std::string>;

// A builder with short forms for what tests say most.
class TestProgram : public framework::ProgramBuilder {
 public:
  // An input of this rank, of any size.
  std::string Input(const std::string& name, int rank, DataType dtype = DataType::FLOAT32);
  // Random, and different for each.
  std::string Weight(const DDim& dims, float low = -1, float high = 1);
  std::string Constant(DenseTensor value);
  std::string Unary(const std::string& type, const std::string& x, AttributeMap attrs = {});
  std::string Binary(const std::string& type, const std::string& x, const std::string& y,
                     AttributeMap attrs = {});
  std::string Conv(const std::string& x, const DDim& filter, AttributeMap attrs = {},
                   const std::string& type = "conv2d");
  std::string BatchNorm(const std::string& x, int64_t channels, AttributeMap attrs = {});
  void Assign(const std::string& from, const std::string& to);

  // Of a copy of the model, so that it can be called again.
  framework::Model ToModel();
  std::shared_ptr<Predictor> Deploy(bool optimize = true, int threads = 0);
  std::shared_ptr<Predictor> DeployOn(phi::Place place, bool optimize = true);
  std::shared_ptr<Predictor> Deploy(const Config& config);

 private:
  int constants_ = 0;
};

// The outputs, in memory of their own.
std::vector<DenseTensor> Predict(Predictor* predictor, const FeedMap& feeds);

// The operators that a predictor runs, in order. Each of them counts as tested.
Names StepTypes(const Predictor& predictor);

// Calls to operator new, on any thread, while `action` runs. Tensor memory comes with one.
int64_t CountAllocations(const std::function<void()>& action);

}  // namespace skiff::testing
