// Which key the example's operator gets, and which transforms come with it.
#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <stdexcept>

#include "skiff/framework/builder/program_builder.h"
#include "skiff/framework/inference/predictor.h"
#include "skiff/phi/api/call.h"

namespace skiff {
namespace {

using phi::DataType;
using phi::DenseTensor;
using Strings = std::vector<std::string>;
using Values = std::vector<double>;

const phi::DDim kDims = {1, 2, 1, 3};

DenseTensor Filled(DataType dtype, const Values& values) {
  DenseTensor tensor(dtype, kDims);
  for (int64_t i = 0; i < tensor.numel(); ++i) phi::SetElement(values[i], i, &tensor);
  return tensor;
}

class OpHooks : public ::testing::Test {
 protected:
  std::string X(DataType dtype) { return Input("x", Filled(dtype, {1, 2, 3, 4, 5, 6})); }
  std::string Y(DataType dtype) { return Input("y", Filled(dtype, {10, 20, 30, 40, 50, 60})); }

  // By a convolution, whose tuned kernel writes channels-last.
  std::string SwapChannels(const std::string& x) {
    const auto filter = builder_.Parameter("w", phi::MakeTensor<float>({2, 2, 1, 1}, {0, 1, 1, 0}));
    return builder_.Op("conv2d", {{"Input", {x}}, {"Filter", {filter}}});
  }

  std::string ScaledAdd(const std::string& x, const std::string& y) {
    return builder_.Op("scaled_add", {{"X", {x}}, {"Y", {y}}}, {{"alpha", 0.5F}});
  }

  void Run(const std::string& out, bool optimize = true) {
    builder_.Fetch(out);
    Config config;
    config.SwitchIrOptim(optimize);
    Predictor predictor(builder_.TakeModel(), config);
    for (const auto& [name, tensor] : feeds_) predictor.GetInputHandle(name)->CopyFrom(tensor);
    predictor.Run();
    steps_ = predictor.Steps();
    const DenseTensor& result = predictor.GetOutputHandle(out)->dense();
    for (int64_t i = 0; i < result.numel(); ++i) {
      values_.push_back(phi::GetElement(result, i).to<double>());
    }
  }

  const framework::StepInfo* Writer(const std::string& name) const {
    for (const framework::StepInfo& step : steps_) {
      if (step.outputs == Strings{name}) return &step;
    }
    return nullptr;
  }

  const framework::StepInfo& Step() const {
    for (const framework::StepInfo& step : steps_) {
      if (step.type == "scaled_add") return step;
    }
    throw std::logic_error("scaled_add is not among the steps");
  }

  std::string Key() const { return phi::ToString(Step().key); }

  // The transforms between the program's variable and that input of scaled_add, sorted.
  Strings Transforms(int input) const {
    Strings types;
    const framework::StepInfo* step = Writer(Step().inputs[input]);
    while (step != nullptr && (step->type == "cast" || step->type == "transfer_layout")) {
      types.push_back(step->type);
      step = Writer(step->inputs[0]);
    }
    std::sort(types.begin(), types.end());
    return types;
  }

  std::string Refusal(const std::string& x, const std::string& y) {
    try {
      ScaledAdd(x, y);
    } catch (const phi::EnforceNotMet& error) {
      return error.what();
    }
    return "";
  }

  framework::ProgramBuilder builder_;
  Values values_;

 private:
  std::string Input(const std::string& name, const DenseTensor& value) {
    feeds_[name] = value;
    return builder_.Data(name, {-1, 2, -1, -1}, value.dtype());
  }

  std::map<std::string, DenseTensor> feeds_;
  std::vector<framework::StepInfo> steps_;
};

TEST_F(OpHooks, MatchingInputsNeedNoTransform) {
  Run(ScaledAdd(X(DataType::FLOAT32), Y(DataType::FLOAT32)));
  EXPECT_EQ(Key(), "(CPU, ALL_LAYOUT, float32)");
  EXPECT_EQ(Transforms(0), Strings{});
  EXPECT_EQ(Transforms(1), Strings{});
  EXPECT_EQ(values_, (Values{6, 12, 18, 24, 30, 36}));
}

TEST_F(OpHooks, TheNarrowerInputIsCast) {
  Run(ScaledAdd(X(DataType::FLOAT32), Y(DataType::FLOAT64)));
  EXPECT_EQ(Key(), "(CPU, ALL_LAYOUT, float64)");
  EXPECT_EQ(Transforms(0), Strings{"cast"});
  EXPECT_EQ(Transforms(1), Strings{});
  EXPECT_EQ(values_, (Values{6, 12, 18, 24, 30, 36}));
}

TEST_F(OpHooks, AfterAConvolutionTheChannelsLastKernelIsChosen) {
  Run(ScaledAdd(SwapChannels(X(DataType::FLOAT32)), Y(DataType::FLOAT32)));
  EXPECT_EQ(Key(), "(CPU, NHWC, float32)");
  EXPECT_EQ(Transforms(0), Strings{});
  EXPECT_EQ(Transforms(1), Strings{"transfer_layout"});
  EXPECT_EQ(values_, (Values{9, 15, 21, 21, 27, 33}));
}

TEST_F(OpHooks, ADtypeWithNoChannelsLastKernelFallsBackToRowMajor) {
  Run(ScaledAdd(SwapChannels(X(DataType::FLOAT32)), Y(DataType::FLOAT64)));
  EXPECT_EQ(Key(), "(CPU, ALL_LAYOUT, float64)");
  EXPECT_EQ(Transforms(0), (Strings{"cast", "transfer_layout"}));
  EXPECT_EQ(Transforms(1), Strings{});
  EXPECT_EQ(values_, (Values{9, 15, 21, 21, 27, 33}));
}

TEST_F(OpHooks, WithoutOptimizationAllStaysRowMajor) {
  Run(ScaledAdd(SwapChannels(X(DataType::FLOAT32)), Y(DataType::FLOAT32)), false);
  EXPECT_EQ(Key(), "(CPU, ALL_LAYOUT, float32)");
  EXPECT_EQ(Transforms(0), Strings{});
  EXPECT_EQ(Transforms(1), Strings{});
  EXPECT_EQ(values_, (Values{9, 15, 21, 21, 27, 33}));
}

TEST_F(OpHooks, TheBuilderLearnsTheOutputsTypeAndShape) {
  const auto& out = builder_.Var(ScaledAdd(X(DataType::FLOAT32), Y(DataType::FLOAT64)));
  EXPECT_EQ(out.GetDataType(), DataType::FLOAT64);
  EXPECT_EQ(out.GetShape(), (phi::DDim{-1, 2, -1, -1}));
}

TEST_F(OpHooks, AnEagerCallUsesItsHooksToo) {
  const phi::api::Tensor x(Filled(DataType::FLOAT32, {1, 2, 3, 4, 5, 6}));
  const phi::api::Tensor y(Filled(DataType::FLOAT64, {10, 20, 30, 40, 50, 60}));
  const phi::api::Tensor sum = phi::api::Call("scaled_add", x, y, 0.5);
  EXPECT_EQ(Values(sum.data<double>(), sum.data<double>() + 6), (Values{6, 12, 18, 24, 30, 36}));
}

TEST_F(OpHooks, BadInputsAreRefusedWhileTheProgramIsBuilt) {
  const std::string x = X(DataType::FLOAT32);
  EXPECT_PRED_FORMAT2(::testing::IsSubstring, "Y must be float32 or float64, not int32",
                      Refusal(x, Y(DataType::INT32)));
  EXPECT_PRED_FORMAT2(::testing::IsSubstring, "Y has shape [3]",
                      Refusal(x, builder_.Data("z", {3})));
}

}  // namespace
}  // namespace skiff
