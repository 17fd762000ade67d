// Where Prepare puts operators and copies.

#include "skiff/phi/core/device_context.h"
#include "tests/devices/device_test.h"
#include "tests/support/control_flow.h"

namespace skiff::testing {
namespace {

using framework::Executor;

// "h2d relu tanh@cpu d2h", with a '.' before a step for each block around it. It leaves out the
// operators with which Repeat counts.
std::string Outline(const std::vector<framework::StepInfo>& steps) {
  std::string outline;
  for (const framework::StepInfo& step : steps) {
    if (step.type == "increment" || step.type == "less_than") continue;
    outline += outline.empty() ? "" : " ";
    outline += std::string(step.depth, '.');
    outline += step.type.starts_with("memcpy_") ? step.type.substr(7) : step.type;
    if (!step.why_on_host.empty()) outline += "@cpu";
  }
  return outline;
}

class Placement : public DeviceTest {
 protected:
  // Checks the answer, twice, and returns the outline. The log has the last run.
  std::string Run(const FeedMap& feeds) {
    const auto want = Predict(p_.DeployOn(CPUPlace(), /*optimize=*/false).get(), feeds);
    const auto predictor = p_.DeployOn(kXpu);
    for (int run = 0; run < 2; ++run) {
      Xpu().Reset();
      EXPECT_TRUE(AllMatch(Predict(predictor.get(), feeds), want));
    }
    return Outline(predictor->Steps());
  }

  static int64_t Count(const std::string& work) {
    return std::ranges::count(Xpu().Log(), "end " + work);
  }

  std::string Relu(const std::string& x) { return p_.Unary("relu", x); }
  std::string Tanh(const std::string& x) { return p_.Unary("tanh", x); }
  std::string Add(const std::string& x, const std::string& y) {
    return p_.Binary("elementwise_add", x, y);
  }
  std::string Flatten(const std::string& x) {
    return p_.Unary("reshape2", x, {{"shape", Ints{-1}}});
  }

  TestProgram p_;
  const std::string x_ = p_.Input("x", 2);
  const FeedMap feeds_ = {{"x", Random({2, 3}, 1)}};
};

TEST_F(Placement, AnOperatorWithNoKernelOrWithOpDeviceCpuRunsOnTheHost) {
  p_.Fetch(Relu(p_.Unary("relu", Tanh(Relu(x_)), kOnCpu)));
  EXPECT_EQ(Run(feeds_), "h2d relu d2h tanh@cpu relu@cpu h2d relu d2h");
  const auto steps = p_.DeployOn(kXpu)->Steps();
  EXPECT_EQ(ToString(steps[1].key), "(XPU, ALL_LAYOUT, float32)");
  EXPECT_EQ(steps[3].why_on_host, "the device has no kernel for it");
  EXPECT_EQ(steps[4].why_on_host, "its op_device is cpu");
}

TEST_F(Placement, AProgramOfWhichTheDeviceRunsNothingHasNoCopies) {
  p_.Fetch(Tanh(Flatten(Tanh(x_))));
  EXPECT_EQ(Run(feeds_), "tanh@cpu reshape2@cpu tanh@cpu");
}

TEST_F(Placement, FusionDoesNotMoveAnOperatorAcrossOpDevice) {
  const auto image = p_.Input("image", 4);
  p_.Fetch(Relu(p_.Conv(image, {4, 3, 1, 1}, kOnCpu)));
  p_.Fetch(p_.Unary("relu", p_.Conv(image, {4, 3, 1, 1}, kOnCpu), kOnCpu));
  const std::string outline = Run({{"x", Iota({1, 1})}, {"image", Random({1, 3, 2, 2}, 1)}});
  EXPECT_EQ(Count("relu"), 1) << outline;
  EXPECT_EQ(outline.find("relu@cpu"), std::string::npos) << outline;
}

TEST_F(Placement, AValueWithManyReadersIsCopiedOnce) {
  const auto shared = Add(x_, x_);
  p_.Fetch(shared);
  p_.Fetch(p_.Binary("elementwise_mul", Tanh(shared), shared));
  p_.Fetch(Add(shared, x_));
  EXPECT_EQ(Run(feeds_),
            "h2d elementwise_add d2h tanh@cpu elementwise_mul@cpu elementwise_add d2h");
}

TEST_F(Placement, AViewGoesWhereThatSavesACopy) {
  const auto result = Relu(Flatten(Relu(x_)));
  p_.Fetch(result);
  p_.Fetch(Flatten(result));
  p_.Fetch(Relu(Flatten(x_)));
  EXPECT_EQ(Run(feeds_), "h2d relu reshape2 relu d2h reshape2@cpu reshape2 relu d2h");
  EXPECT_EQ(Count("d2d 24"), 0);
}

TEST_F(Placement, AConstantIsCopiedOnceAtPrepareAndSharedByClones) {
  const auto weight = p_.Weight({3});
  p_.Fetch(p_.Op("affine_channel", {{"X", {x_}}, {"Scale", {weight}}, {"Bias", {weight}}}));
  const auto predictor = p_.DeployOn(kXpu);
  Predict(predictor.get(), feeds_);
  Predict(predictor->Clone().get(), feeds_);
  EXPECT_EQ(Count("h2d 12"), 1);
  EXPECT_EQ(Run(feeds_), "h2d affine_channel d2h");
}

TEST_F(Placement, ShapeArithmeticStaysOnTheHostAndCopiesNothing) {
  const auto result = Relu(x_);
  const auto sizes =
      p_.Unary("cast", p_.Op("shape", {{"Input", {result}}}), {{"out_dtype", DataType::FLOAT32}});
  // The device has a kernel for this one.
  const auto scaled = p_.Binary("elementwise_add", sizes, p_.Constant(Tensor<float>({2}, {1, -1})));
  const auto shape = p_.Unary("cast", scaled, {{"out_dtype", DataType::INT32}});
  p_.Fetch(Relu(p_.Op("reshape2", {{"X", {result}}, {"Shape", {shape}}})));
  EXPECT_EQ(Run(feeds_),
            "h2d relu shape@cpu cast@cpu elementwise_add@cpu cast@cpu reshape2 relu d2h");
  Config config;
  config.SetPlace(kXpu);
  config.SwitchFallback(false);
  EXPECT_NO_THROW(p_.Deploy(config));
}

TEST_F(Placement, AnAttributeThatTheDeviceComputesIsCopiedToTheHost) {
  const auto factor = Relu(p_.Input("factor", 1));
  p_.Fetch(p_.Op("scale", {{"X", {x_}}, {"ScaleTensor", {factor}}}));
  const auto predictor = p_.DeployOn(kXpu);
  for (double value : {2, 3}) {
    const FeedMap feeds = {{"x", Iota({2, 3})}, {"factor", Iota({1}, value)}};
    EXPECT_TRUE(TensorsMatch(Predict(predictor.get(), feeds)[0], Iota({2, 3}, 0, value)));
  }
}

TEST_F(Placement, WithoutFallbackEveryOperatorThatTheDeviceLacksIsNamed) {
  p_.Fetch(p_.Unary("exp", Tanh(Tanh(Relu(x_)))));
  p_.Fetch(p_.Unary("sqrt", x_, kOnCpu));
  p_.Fetch(Relu(p_.Input("wide", 1, DataType::FLOAT64)));
  Config config;
  config.SetPlace(kXpu);
  config.SwitchFallback(false);
  EXPECT_TRUE(
      Refuses([&] { p_.Deploy(config); },
              R"(xpu:0 has no kernel for \[exp .float32., relu .float64., tanh .float32.\])"));
}

TEST_F(Placement, ALoopKeepsItsVariablesOnTheDeviceAndCopiesWhatItOnlyReadsOnce) {
  const auto step = Tanh(x_);
  const auto sum = Relu(x_);
  Repeat(&p_, p_.Constant(Int(2)), [&](const std::string&) {
    Repeat(&p_, p_.Constant(Int(3)), [&](const std::string&) { p_.Assign(Add(sum, step), sum); });
  });
  p_.Fetch(sum);
  const std::string outline = Run(feeds_);
  EXPECT_EQ(Count("elementwise_add"), 6);
  EXPECT_EQ(Count("h2d 24"), 2) << outline;
  EXPECT_EQ(Count("d2h 24"), 1) << outline;
}

TEST_F(Placement, WhatOneLoopWritesIsCopiedOnceForALoopThatOnlyReadsIt) {
  const auto value = Relu(x_);
  const auto on_host = Tanh(x_);
  const auto read_often = [&] {
    Repeat(&p_, p_.Constant(Int(5)), [&](const std::string&) {
      p_.Assign(p_.Binary("elementwise_mul", on_host, value), on_host);
    });
  };
  Repeat(&p_, p_.Constant(Int(2)), [&](const std::string&) {
    read_often();
    p_.Assign(Add(value, value), value);
  });
  read_often();
  p_.Fetch(on_host);
  const std::string outline = Run(feeds_);
  EXPECT_EQ(Count("d2h 24"), 3) << outline;
}

TEST_F(Placement, BranchesRunOnTheDeviceAndOneThatDidNotRunLeavesNoStaleValue) {
  const auto flag = p_.Input("flag", 0, DataType::BOOL);
  const auto yes = Declare(&p_, "yes", framework::VarType::DENSE_TENSOR);
  const auto no = Declare(&p_, "no", framework::VarType::DENSE_TENSOR);
  If(&p_, flag, [&] { p_.Assign(Relu(x_), yes); });
  If(&p_, p_.Unary("logical_not", flag), [&] { p_.Assign(Tanh(x_), no); });
  const auto mask = p_.Unary("cast", flag, {{"out_dtype", DataType::INT32}});
  p_.Fetch(Relu(p_.Op("select_input", {{"X", {no, yes}}, {"Mask", {mask}}})));
  const auto feeds = [](bool value) {
    return FeedMap{{"x", Random({2, 3}, value)}, {"flag", Tensor<bool>({}, {value})}};
  };
  auto predictor = p_.DeployOn(kXpu);
  for (bool value : {true, false, true}) {
    EXPECT_TRUE(
        AllMatch(Predict(predictor.get(), feeds(value)), Predict(p_.Deploy().get(), feeds(value))));
  }
  p_.Fetch(yes);
  predictor = p_.DeployOn(kXpu);
  Predict(predictor.get(), feeds(true));
  EXPECT_TRUE(Refuses([&] { Predict(predictor.get(), feeds(false)); }, "block that has not run"));
}

TEST_F(Placement, AChoiceBetweenValuesOfTheHostStaysThere) {
  const auto mask = p_.Input("mask", 1, DataType::INT32);
  p_.Fetch(p_.Op("select_input", {{"X", {x_, Tanh(x_)}}, {"Mask", {mask}}}));
  EXPECT_EQ(Run({{"x", Iota({2, 3})}, {"mask", Tensor<int>({1}, {1})}}),
            "tanh@cpu select_input@cpu");
}

TEST_F(Placement, AnArrayCollectsADevicesResultsOnTheHost) {
  const auto array = Declare(&p_, "array", framework::VarType::TENSOR_ARRAY);
  const auto sum = Relu(x_);
  Repeat(&p_, p_.Constant(Int(3)), [&](const std::string& i) {
    p_.Assign(Add(sum, x_), sum);
    p_.AppendOp({"write_to_array", {{"X", {sum}}, {"I", {i}}}, {{"Out", {array}}}});
  });
  p_.Fetch(Relu(p_.Unary("tensor_array_to_tensor", array)));
  p_.Fetch(Relu(p_.Op("read_from_array", {{"X", {array}}, {"I", {p_.Constant(Int(1))}}})));
  Run(feeds_);
  EXPECT_EQ(Count("relu"), 3);
}

TEST_F(Placement, StateStaysOnItsPlaceAndIsNeverStale) {
  const auto total = p_.Constant(Iota({2, 3}));
  p_.Assign(Add(total, x_), total);
  p_.Fetch(Tanh(total));
  framework::Scope& scope = *p_.parameters();
  const FeedMap ones = {{"x", Iota({2, 3}, 1, 0)}};
  for (Place place : AllPlaces()) {
    SCOPED_TRACE(ToString(place));
    scope.SetTensor(total, phi::CopyTo(Iota({2, 3}), place));
    const auto prepared = Executor(kXpu, 1).Prepare(p_.program(), &scope, {"x"});
    const auto run = [&] {
      Executor::RunPreparedContext(prepared.get(), ones);
      EXPECT_EQ(scope.GetTensor(total).place(), place);
      return OnHost(scope.GetTensor(total));
    };
    EXPECT_TRUE(TensorsMatch(run(), Iota({2, 3}, 1)));
    EXPECT_TRUE(TensorsMatch(run(), Iota({2, 3}, 2)));
    scope.SetTensor(total, phi::CopyTo(Iota({2, 3}, 10), place));
    EXPECT_TRUE(TensorsMatch(run(), Iota({2, 3}, 11)));
  }
}

TEST_F(Placement, AFailedWriteOfStateNamesTheWeight) {
  const auto total = p_.Constant(phi::CopyTo(Iota({2, 3}), kXpu));
  // It is read twice, and so is not updated in place.
  p_.AppendOp({"elementwise_add", {{"X", {total}}, {"Y", {total}}}, {{"Out", {total}}}});
  const auto prepared = Executor(kXpu, 1).Prepare(p_.program(), p_.parameters(), {});
  Xpu().FailAfter(Fault::kCopy, 0);
  EXPECT_TRUE(Refuses([&] { Executor::RunPreparedContext(prepared.get(), {}); },
                      "hardware fault.*in writing the weight w0"));
}

TEST_F(Placement, NothingMovesThatThePlanDoesNotShow) {
  const auto weight = p_.Weight({3});
  p_.Fetch(Add(x_, weight));
  const auto prepared = Executor(kXpu, 1).Prepare(p_.program(), p_.parameters(), {"x"});
  const auto refuses = [&](const DenseTensor& x, const char* why) {
    return Refuses([&] { Executor::RunPreparedContext(prepared.get(), {{"x", x}}); }, why);
  };
  EXPECT_TRUE(refuses(phi::CopyTo(Iota({2, 3}), kXpu), "input x must be on cpu, but is on xpu:0"));
  p_.parameters()->SetTensor(weight, phi::CopyTo(Iota({3}), kXpu));
  EXPECT_TRUE(refuses(Iota({2, 3}), "weight w0 must be on cpu, but is on xpu:0"));
}

TEST_F(Placement, TheSecondDeviceLeavesTheFirstAlone) {
  p_.Fetch(Add(x_, p_.Constant(Iota({3}, 1, 0))));
  EXPECT_TRUE(TensorsMatch(Predict(p_.DeployOn(kOtherXpu).get(), {{"x", Iota({2, 3})}})[0],
                           Iota({2, 3}, 1)));
  EXPECT_EQ(phi::GetAllocator(kXpu).stats().peak_allocated, 0U);
  EXPECT_TRUE(Refuses([&] { p_.DeployOn(kXpuPinned); }, "xpu_pinned is memory, and runs nothing"));
}

}  // namespace
}  // namespace skiff::testing
