// Gradients, optimizers and offloading on devices.

#include <algorithm>
#include <future>

#include "skiff/framework/backward/recompute.h"
#include "skiff/phi/core/device_context.h"
#include "tests/devices/device_test.h"
#include "tests/support/deep_mlp.h"

namespace skiff::testing {
namespace {

using framework::Executor;
using framework::OpDesc;
using framework::ProgramDesc;

class AffineChannelGrad : public DeviceTest {
 protected:
  static std::vector<DenseTensor> Run(Place place, const DDim& dims, const char* layout,
                                      const Names& wanted) {
    TestProgram p;
    const FeedMap feeds = {
        {"X", Random(dims, 1)}, {"Scale", Random({5}, 2)}, {"Out@GRAD", Random(dims, 3)}};
    OpDesc op("affine_channel_grad", {}, {}, {{"data_layout", layout}});
    for (const auto& [slot, tensor] : feeds) op.SetInput(slot, {p.Input(slot, tensor.rank())});
    for (const std::string& slot : wanted) op.SetOutput(slot, {slot});
    p.AppendOp(op);
    return Executor(place).Run(p.program(), p.parameters(), feeds, wanted, {.fallback = false});
  }
};

TEST_F(AffineChannelGrad, GivesEachOutputAloneOrWithOthersAsTheCpuDoes) {
  const Names outputs = {"X@GRAD", "Scale@GRAD", "Bias@GRAD"};
  for (int subset = 1; subset < 8; ++subset) {
    Names wanted;
    for (int i = 0; i < 3; ++i) {
      if ((subset >> i & 1) != 0) wanted.push_back(outputs[i]);
    }
    for (const char* layout : {"NCHW", "NHWC"}) {
      for (const DDim& dims : {DDim{3, 5}, DDim{4, 5, 9, 5}, DDim{0, 5, 5}}) {
        const auto want = Run(CPUPlace(), dims, layout, wanted);
        for (Place device : Devices()) {
          EXPECT_TRUE(AllMatch(Run(device, dims, layout, wanted), want))
              << phi::Format("%s of %s in %s on %s", wanted, dims, layout, device);
        }
      }
    }
  }
}

TEST_F(AffineChannelGrad, BlamesTheXpuIfItGetsNoScratchMemory) {
  const DDim dims = {10000, 5};
  // Room for X and Out@GRAD, and not for their product.
  phi::GetAllocator(kXpu).SetLimit(dims.Product() * sizeof(float) * 5 / 2);
  EXPECT_TRUE(Refuses([&] { Run(kXpu, dims, "NCHW", {"Scale@GRAD"}); },
                      R"(\(External\) the XPU has no scratch memory)"));
  EXPECT_EQ(Run(kXpu, dims, "NCHW", {"Bias@GRAD"})[0].dims(), DDim{5});
}

using Offload = DeviceTest;

TEST_F(Offload, ADeviceRunsOnlyOneCopyAheadOfThoseThatFreeItsMemory) {
  TestProgram p;
  std::string x = p.Input("x", 1);
  for (const char* type : {"relu", "relu", "scale"}) {
    x = p.Unary(type, x);
    p.Fetch(p.Unary("memcpy", x, {{"dst_place_type", 2}}));
  }
  const auto predictor = p.DeployOn(kXpu, /*optimize=*/false);
  Xpu().CloseGate("d2h");
  auto run = std::async(std::launch::async, [&] {
    return Predict(predictor.get(), {{"x", Iota({4})}});
  });
  EXPECT_TRUE(Xpu().AwaitEntry("begin d2h 16"));
  // A slow machine can only hide a fault here.
  EXPECT_EQ(run.wait_for(std::chrono::milliseconds(20)), std::future_status::timeout);
  EXPECT_EQ(std::ranges::count(Xpu().Log(), "begin scale"), 0);
  Xpu().OpenGate();
  EXPECT_TRUE(TensorsMatch(run.get()[2], Iota({4})));
}

TEST_F(Offload, IsRefusedIfNoDeviceIsChosen) {
  DeepMlp mlp(9);
  ApplyRecompute(mlp.mutable_program(), {.offload = true});
  const auto run = [&] {
    Executor().Run(mlp.program(), mlp.parameters(), DeepMlp::Batch(2), {mlp.gradients[0].grad});
  };
  EXPECT_TRUE(Refuses(run, "Any device that is chosen would stand in"));
}

// On each device of SKIFF_TEST_DEVICES: the XPU has too few kernels.
class Training : public DeviceTest {
 protected:
  struct Outcome {
    std::vector<DenseTensor> losses;
    size_t peak_bytes;
    Names copied;  // What a step copies, apart from the program's own memcpy.
  };

  void SetUp() override {
    if (TestedPlaces().size() == 1) GTEST_SKIP() << "SKIFF_TEST_DEVICES names no device";
    const std::string rate = mlp_.Constant(Tensor<float>({1}, {0.05F}));
    for (const auto& [weight, grad] : mlp_.gradients) {
      OpDesc sgd("sgd", {{"Param", {weight}}, {"Grad", {grad}}, {"LearningRate", {rate}}},
                 {{"ParamOut", {weight}}});
      SetRole(framework::OpRole::kOptimize, &sgd);
      mlp_.mutable_program()->MutableBlock(0)->AppendOp(sgd);
    }
  }

  Outcome Train(const ProgramDesc& program, Place place) {
    phi::Allocator& allocator = phi::GetAllocator(place);
    allocator.EmptyCache();
    allocator.ResetPeaks();
    framework::Scope scope;
    for (const std::string& name : mlp_.parameters()->LocalVarNames()) {
      scope.SetTensor(name, phi::CopyTo(mlp_.parameters()->GetTensor(name), place));
    }
    const auto prepared = Executor(place, 1).Prepare(program, &scope, {"x", "label"}, {mlp_.loss},
                                                     {.fallback = false});
    Outcome outcome{};
    for (int step = 0; step < 3; ++step) {
      outcome.losses.push_back(Executor::RunPreparedContext(prepared.get(), feeds_)[0]);
    }
    outcome.peak_bytes = allocator.stats().peak_allocated;
    for (const framework::StepInfo& step : prepared->Steps()) {
      if (step.type.starts_with("memcpy_")) outcome.copied.push_back(step.inputs[0]);
    }
    return outcome;
  }

  DeepMlp mlp_{25};
  FeedMap feeds_ = DeepMlp::Batch(1000);
};

TEST_F(Training, AStepCopiesOnlyItsInputsAndItsLoss) {
  const Outcome want = Train(mlp_.program(), CPUPlace());
  EXPECT_LT(*want.losses[2].data<float>(), *want.losses[0].data<float>());
  for (Place device : std::span(TestedPlaces()).subspan(1)) {
    const Outcome got = Train(mlp_.program(), device);
    EXPECT_TRUE(AllMatch(got.losses, want.losses));
    EXPECT_EQ(got.copied, (Names{"x", "label", mlp_.loss}));
  }
}

TEST_F(Training, ALabelThatIsNoClassIsRefused) {
  for (Place device : std::span(TestedPlaces()).subspan(1)) {
    for (int64_t label : {int64_t{-1}, DeepMlp::kWidth, int64_t{1} << 40}) {
      feeds_["label"].data<int64_t>()[7] = label;
      EXPECT_TRUE(Refuses([&] { Train(mlp_.program(), device); },
                          phi::Format("Label holds %d, but there are 16 classes", label)));
    }
  }
}

TEST_F(Training, RecomputeWithOffloadHalvesThePeakMemoryAndKeepsTheLosses) {
  for (Place device : std::span(TestedPlaces()).subspan(1)) {
    const Outcome plain = Train(mlp_.program(), device);
    RecordProperty("plain_bytes", std::to_string(plain.peak_bytes));
    size_t peak = plain.peak_bytes;
    for (bool offload : {false, true}) {
      ProgramDesc program = mlp_.program();
      ApplyRecompute(&program, {.offload = offload});
      const Outcome got = Train(program, device);
      RecordProperty(offload ? "offload_bytes" : "recompute_bytes", std::to_string(got.peak_bytes));
      EXPECT_TRUE(AllMatch(got.losses, plain.losses));
      EXPECT_LT(got.peak_bytes, std::exchange(peak, got.peak_bytes));
    }
    EXPECT_LE(2 * peak, plain.peak_bytes);
  }
}

}  // namespace
}  // namespace skiff::testing
