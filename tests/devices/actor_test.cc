// Programs that span places, as they run.

#include <future>
#include <thread>

#include "tests/devices/device_test.h"
#include "tests/support/control_flow.h"

namespace skiff::testing {
namespace {

using std::chrono::microseconds;

// Device, host, device; and a second path that stays on the device.
TestProgram Sandwich() {
  TestProgram p;
  const auto first = p.Unary("scale", p.Input("x", 2), {{"scale", 2}, {"bias", 1}});
  const auto middle = p.Unary("tanh", first, kOnCpu);
  p.Fetch(p.Binary("elementwise_add", p.Unary("relu", middle), first));
  return p;
}

// Float tensors whose sizes depend on the data go to the device and come back.
TestProgram Selection() {
  TestProgram p;
  const auto x = p.Unary("scale", p.Input("x", 2), {{"scale", 3}});
  const auto mask = p.Binary("greater_than", x, p.Constant(Iota({1}, 0)), kOnCpu);
  const auto chosen = p.Op("masked_select", {{"X", {x}}, {"Mask", {mask}}}, kOnCpu);
  p.Fetch(p.Unary("scale", chosen, {{"bias", 1}}));
  return p;
}

TestProgram Loop() {
  TestProgram p;
  const auto x = p.Input("x", 2);
  const auto sum = p.Unary("relu", x);
  Repeat(&p, p.Constant(Int(2)), [&](const std::string&) {
    p.Assign(p.Binary("elementwise_add", p.Unary("tanh", sum, kOnCpu), x), sum);
  });
  p.Fetch(p.Unary("relu", sum));
  return p;
}

class Actors : public DeviceTest {
 protected:
  void Deploy(TestProgram program, Place place = kXpu) {
    reference_ = program.DeployOn(CPUPlace());
    predictor_ = program.DeployOn(place);
  }

  ::testing::AssertionResult AnswersAsTheCpu(const FeedMap& feeds) {
    const std::vector<DenseTensor> got = Predict(predictor_.get(), feeds);
    return AllMatch(got, Predict(reference_.get(), feeds));
  }

  // Makes the first of that kind fail, then the second and so on, in a new predictor each time.
  // Returns how many there are.
  int FailEachInTurn(TestProgram (*program)(), Fault fault, const std::string& pattern) {
    const FeedMap feeds = {{"x", Random({3, 5}, 1)}};
    for (int successes = 0;; ++successes) {
      SCOPED_TRACE(phi::Format("after %d successes", successes));
      Deploy(program());
      Restore();
      Xpu().Delay(microseconds(100));
      Xpu().FailAfter(fault, successes);
      const std::string message = MessageOf([&] { Predict(predictor_.get(), feeds); });
      if (message.empty()) return successes;
      EXPECT_TRUE(::testing::internal::RE::PartialMatch(message, pattern)) << message;
      Xpu().Reset();
      const size_t after_failure = InUse(kXpu);
      EXPECT_TRUE(AnswersAsTheCpu(feeds));
      EXPECT_LE(after_failure, InUse(kXpu));
    }
  }

  // With some work held at the gate, waits for other work to end. Returns the log up to then.
  Names LogWhileHeld(const FeedMap& feeds, const std::string& held, const std::string& other) {
    Restore();
    Xpu().CloseGate(held);
    auto run = std::async(std::launch::async, [&] { return AnswersAsTheCpu(feeds); });
    EXPECT_TRUE(Xpu().AwaitEntry("begin " + held));
    EXPECT_TRUE(Xpu().AwaitEntry("end " + other));
    Names log = Xpu().Log();
    Xpu().OpenGate();
    EXPECT_TRUE(run.get());
    return log;
  }

  std::shared_ptr<Predictor> reference_;
  std::shared_ptr<Predictor> predictor_;

 private:
  static std::string MessageOf(const std::function<void()>& action) {
    try {
      action();
      return "";
    } catch (const phi::EnforceNotMet& error) {
      return error.what();
    }
  }
};

TEST_F(Actors, GiveEachInputItsOwnAnswerOverAThousandRunsInLevelMemory) {
  for (Place device : Devices()) {
    SCOPED_TRACE(ToString(device));
    Deploy(Sandwich(), device);
    const phi::Allocator& allocator = phi::GetAllocator(device);
    ASSERT_TRUE(AnswersAsTheCpu({{"x", Random({16, 40}, 0)}}));
    const phi::MemoryStats largest = allocator.stats();
    const size_t host = InUse(CPUPlace());
    for (int run = 0; run < 1000; ++run) {
      // Every other run has the shape of the one before, and other elements.
      ASSERT_TRUE(AnswersAsTheCpu({{"x", Random({run / 2 % 17, run / 2 * 7 % 41}, run)}})) << run;
      ASSERT_EQ(allocator.stats().allocated, largest.allocated) << run;
    }
    EXPECT_LE(allocator.stats().peak_reserved, 3 * largest.peak_allocated);
    EXPECT_EQ(InUse(CPUPlace()), host);
  }
}

TEST_F(Actors, CopyATensorWhoseSizeIsKnownOnlyAtRunTime) {
  for (Place device : Devices()) {
    Deploy(Selection(), device);
    for (float first : {-2.5F, -100.0F, 1.0F, -5.5F}) {
      EXPECT_TRUE(AnswersAsTheCpu({{"x", Iota({2, 4}, first)}})) << ToString(device) << first;
    }
  }
}

TEST_F(Actors, AnyAllocationThatFailsNamesItsActorAndLeavesThePredictorUsable) {
  for (const auto program : {Sandwich, Selection, Loop}) {
    EXPECT_GE(FailEachInTurn(program, Fault::kAllocation,
                             "ResourceExhausted.* on xpu:0: out of memory.*in actor [0-9]+, which"),
              2);
  }
}

TEST_F(Actors, AnyCopyThatFailsNamesItsActorAndLeavesThePredictorUsable) {
  const char* pattern = "External.*in actor [0-9]+, which copies .* (cpu to xpu:0|xpu:0 to cpu)";
  for (Fault fault : {Fault::kCopyStart, Fault::kCopy}) {
    EXPECT_EQ(FailEachInTurn(Sandwich, fault, pattern), 4);
    EXPECT_EQ(FailEachInTurn(Selection, fault, pattern), 4);
    EXPECT_GE(FailEachInTurn(Loop, fault, "External.*in actor [0-9]+, which"), 6);
  }
  EXPECT_EQ(FailEachInTurn(Sandwich, Fault::kEvent, pattern), 2);
}

TEST_F(Actors, AnyKernelThatFailsNamesItsActor) {
  EXPECT_EQ(FailEachInTurn(Sandwich, Fault::kKernel,
                           "hardware fault.*which runs (scale|relu to elementwise_add) on xpu:0"),
            3);
}

TEST_F(Actors, AnErrorOnTheHostWaitsForWorkOnTheDevice) {
  TestProgram p;
  p.Fetch(p.Unary("relu", p.Input("x", 1)));
  p.Fetch(p.Unary("reshape2", "x", {{"shape", Ints{2, -1}}, {"op_device", "cpu"}}));
  Deploy(std::move(p));
  Xpu().Delay(microseconds(200));
  for (int run = 0; run < 20; ++run) {
    EXPECT_TRUE(Refuses([&] { AnswersAsTheCpu({{"x", Iota({3})}}); }, "runs reshape2 on cpu"));
    EXPECT_EQ(InUse(kXpu), 0U);
    phi::GetAllocator(kXpu).EmptyCache();  // The device would abort if work were still queued.
    EXPECT_TRUE(AnswersAsTheCpu({{"x", Iota({4})}}));
  }
}

TEST_F(Actors, AnInputTooLargeForTheLimitIsRefusedAndASmallerOneStillRuns) {
  Deploy(Sandwich());
  phi::GetAllocator(kXpu).SetLimit(100'000);
  EXPECT_TRUE(Refuses(
      [&] {
        AnswersAsTheCpu({{"x", Random({100, 150}, 1)}});
      },
      "the limit is 100000.*in actor 1, which runs scale on xpu:0"));
  EXPECT_EQ(InUse(kXpu), 0U);
  EXPECT_TRUE(AnswersAsTheCpu({{"x", Random({100, 40}, 1)}}));
  EXPECT_LE(phi::GetAllocator(kXpu).stats().peak_reserved, 100'000U);
}

TEST_F(Actors, CopiesOverlapWorkThatDoesNotNeedThem) {
  TestProgram p;
  p.Fetch(p.Unary("relu", p.Input("x", 1)));
  p.Fetch(p.Unary("scale", p.Input("y", 1), {{"scale", 2}}));
  Deploy(std::move(p));
  const FeedMap feeds = {{"x", Random({2}, 1)}, {"y", Random({3}, 2)}};
  const auto overlaps = [&](const std::string& held, const std::string& other) {
    return std::ranges::count(LogWhileHeld(feeds, held, other), "end " + held) == 0;
  };
  EXPECT_TRUE(overlaps("h2d 12", "relu"));
  EXPECT_TRUE(overlaps("h2d 12", "d2h 8"));
  EXPECT_TRUE(overlaps("d2h 8", "scale"));
  EXPECT_TRUE(overlaps("relu", "h2d 12"));
}

// Recompute with offload, in small: `kept` is parked while a large tensor comes and goes.
TEST_F(Actors, ATensorThatIsParkedInPinnedMemoryLeavesTheDeviceUntilItIsFetched) {
  TestProgram p;
  const auto kept = p.Unary("relu", p.Input("x", 1));
  const auto parked = p.Unary("memcpy", kept, {{"dst_place_type", 2}});
  const auto small = p.Unary("reduce_sum", parked, {{"reduce_all", true}, {"op_device", "cpu"}});
  const auto between = p.Unary("scale", small, {{"scale", 2}});
  const auto fetched = p.Unary("memcpy", parked, {{"dst_place_type", 1}});
  p.Fetch(p.Binary("elementwise_add", fetched, between));
  predictor_ = p.DeployOn(kXpu);
  constexpr int kSize = 1000;
  Xpu().CloseGate("scale");
  auto run = std::async(std::launch::async, [&] {
    return Predict(predictor_.get(), {{"x", Iota({kSize}, 1, 0)}})[0];
  });
  EXPECT_TRUE(Xpu().AwaitEntry("begin scale"));
  EXPECT_LT(InUse(kXpu), kSize * sizeof(float));
  EXPECT_GE(InUse(kXpuPinned), kSize * sizeof(float));
  Xpu().OpenGate();
  EXPECT_TRUE(TensorsMatch(run.get(), Iota({kSize}, 1 + 2 * kSize, 0)));
  EXPECT_EQ(InUse(kXpuPinned), 0U);
}

TEST_F(Actors, ClonesRunSideBySide) {
  Xpu().Delay(microseconds(50));
  for (const auto program : {Sandwich, Loop}) {
    Deploy(program());
    std::vector<std::jthread> threads;
    for (int seed = 1; seed <= 3; ++seed) {
      threads.emplace_back([seed, own = predictor_->Clone(), cpu = reference_->Clone()] {
        for (int run = 0; run < 20; ++run) {
          const FeedMap feeds = {{"x", Random({seed, run}, seed)}};
          EXPECT_TRUE(AllMatch(Predict(own.get(), feeds), Predict(cpu.get(), feeds)));
        }
      });
    }
  }
}

TEST_F(Actors, AnObserverSeesEachResultOnTheHostInOrderAndOnItsOwnThread) {
  Deploy(Sandwich());
  Names seen;
  DenseTensor last;
  predictor_->SetObserver(
      [&, own = std::this_thread::get_id()](const std::string& name, const DenseTensor& tensor) {
        EXPECT_EQ(std::this_thread::get_id(), own);
        EXPECT_TRUE(tensor.place().is_host());
        seen.push_back(name);
        last = OnHost(tensor);
      });
  const DenseTensor result = Predict(predictor_.get(), {{"x", Random({2, 3}, 1)}})[0];
  Names written;
  for (const framework::StepInfo& step : predictor_->Steps()) written.push_back(step.outputs[0]);
  EXPECT_EQ(seen, written);
  EXPECT_TRUE(TensorsMatch(last, result));
}

// Appends an operator on earlier values, which are all matrices of one shape.
std::string RandomOperator(TestProgram* p, const Names& values, std::mt19937& engine) {
  const auto pick = [&] { return values[values.size() - 1 - engine() % 4 % values.size()]; };
  const std::string x = pick();
  const std::string& y = values[engine() % values.size()];
  AttributeMap attrs = engine() % 3 == 0 ? kOnCpu : AttributeMap();
  switch (engine() % 9) {
    case 0:
      return p->Unary("relu", x, attrs);
    case 1:
      return p->Unary("tanh", x, attrs);
    case 2:
      attrs["scale"] = -0.5F;
      return p->Unary("scale", x, attrs);
    case 3:
      return p->Binary("elementwise_add", x, p->Weight({1}), attrs);
    case 4: {
      const auto flat = p->Unary("reshape2", x, {{"shape", Ints{-1}}});
      const auto shape = p->Op("shape", {{"Input", {y}}});
      return p->Op("reshape2", {{"X", {flat}}, {"Shape", {shape}}}, attrs);
    }
    case 5: {
      auto sum = p->Unary("assign", x, attrs);
      Repeat(p, p->Constant(Int(static_cast<int>(engine() % 3))), [&](const std::string&) {
        p->Assign(RandomOperator(p, {y, sum}, engine), sum);
      });
      return sum;
    }
    default:
      return p->Binary("elementwise_add", x, y, attrs);
  }
}

TEST_F(Actors, RandomProgramsWithRandomOperatorsOnTheHostAnswerAsTheCpu) {
  std::mt19937 engine(7);
  for (int trial = 0; trial < 60; ++trial) {
    TestProgram p;
    Names values = {p.Input("x", 2), p.Input("y", 2)};
    while (values.size() < 14) {
      values.push_back(RandomOperator(&p, values, engine));
      if (engine() % 4 == 0 || values.size() == 14) p.Fetch(values.back());
    }
    reference_ = p.DeployOn(CPUPlace(), /*optimize=*/false);
    for (Place device : Devices()) {
      predictor_ = p.DeployOn(device, /*optimize=*/trial % 2 == 0);
      Restore();
      Xpu().Delay(microseconds(trial % 3 * 20));
      for (const DDim& dims : {DDim{2, 3}, {2, 3}, {5, 40}, {1, 2}}) {
        const auto seed = static_cast<int>(engine() >> 2);
        ASSERT_TRUE(AnswersAsTheCpu({{"x", Random(dims, seed)}, {"y", Random(dims, seed + 1)}}))
            << "in program " << trial << " on " << ToString(device);
      }
    }
  }
}

}  // namespace
}  // namespace skiff::testing
