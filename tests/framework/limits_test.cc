// The memory limit, the timeout, and the stated limits of a program.
#include "skiff/framework/program/limits.h"

#include <atomic>
#include <optional>
#include <thread>

#include "skiff/framework/io/file.h"
#include "skiff/framework/training/trainer.h"
#include "skiff/phi/core/memory_account.h"
#include "skiff/phi/core/system_memory.h"
#include "tests/support/allocations.h"
#include "tests/support/control_flow.h"
#include "tests/support/temporary_folder.h"

namespace skiff::testing {
namespace {

using Ints = std::vector<int>;

constexpr size_t kMegabyte = 1 << 20;
constexpr int64_t kForEver = INT64_MAX;
constexpr const char* kOverLimit = "ResourceExhausted.*memory limit";
constexpr const char* kTimedOut = "ExecutionTimeout.*timeout";

size_t TensorBytes() { return phi::HostAllocator().stats().allocated; }

Config Limited(size_t megabytes, double timeout = 0) {
  Config config;
  config.SetMemoryLimit(megabytes * kMegabyte);
  config.SetTimeout(timeout);
  return config;
}

std::string Ones(TestProgram* p, const Longs& shape, DataType dtype = DataType::FLOAT32) {
  return p->Op("fill_constant", {}, {{"shape", shape}, {"value", 1.0F}, {"dtype", dtype}});
}

// The sum of as many ones as the input "n" says.
TestProgram SumOfOnes() {
  TestProgram p;
  const auto ones = p.Op("fill_constant", {{"ShapeTensor", {p.Data("n", {1}, DataType::INT64)}}},
                         {{"value", 1.0F}, {"dtype", DataType::FLOAT32}});
  p.Fetch(p.Unary("reduce_sum", ones, {{"reduce_all", true}}));
  return p;
}

float Count(Predictor* predictor, int64_t n) {
  return *Predict(predictor, {{"n", Int(n)}})[0].data<float>();
}

TEST(MemoryLimit, RefusesAHugeTensorAndThePredictorGoesOn) {
  const auto predictor = SumOfOnes().Deploy(Limited(16));
  const size_t before = TensorBytes();
  EXPECT_EQ(Count(predictor.get(), 3 << 20), 3 << 20);
  EXPECT_TRUE(Refuses([&] { Count(predictor.get(), 5 << 20); }, kOverLimit));
  EXPECT_LT(TensorBytes(), before + 1024);
  float stale = 0;
  EXPECT_TRUE(Refuses(
      [&] { predictor->GetOutputHandle(predictor->GetOutputNames()[0])->CopyToCpu(&stale); },
      "holds no data"));
  EXPECT_EQ(Count(predictor.get(), 3 << 20), 3 << 20);
}

TEST(MemoryLimit, IsEachPredictorsOwn) {
  const auto first = SumOfOnes().Deploy(Limited(16));
  const auto second = first->Clone();
  const auto unlimited = SumOfOnes().Deploy();
  EXPECT_EQ(Count(unlimited.get(), 5 << 20), 5 << 20);
  EXPECT_EQ(Count(first.get(), 3 << 20), 3 << 20);
  EXPECT_EQ(Count(second.get(), 3 << 20), 3 << 20);
  EXPECT_TRUE(Refuses([&] { Count(second.get(), 5 << 20); }, kOverLimit));
}

TEST(MemoryLimit, CountsWeightsOnceAndInputsToo) {
  TestProgram p;
  p.Fetch(p.Binary("elementwise_add", p.Unary("reduce_max", p.Input("x", 1)),
                   p.Constant(Iota({1 << 20}))));
  TemporaryFolder folder;
  SaveModel(p.program(), *p.parameters(), folder.path());
  for (const bool from_file : {false, true}) {
    const auto deploy = [&](Config config) {
      config.SetModel(folder.path());
      return from_file ? CreatePredictor(config) : p.Deploy(config);
    };
    EXPECT_TRUE(Refuses([&] { deploy(Limited(3)); }, kOverLimit));
    EXPECT_TRUE(Refuses(
        [&] {
          Predict(deploy(Limited(7)).get(), {{"x", Iota({1})}});
        },
        kOverLimit));
    const auto predictor = deploy(Limited(9));
    EXPECT_TRUE(Refuses([&] { Predict(predictor.get(), {{"x", Iota({2 << 20})}}); }, "in input x"));
    // This input fits, and leaves no room for the output. The next must not inherit its memory.
    EXPECT_TRUE(Refuses([&] { Predict(predictor.get(), {{"x", Iota({1 << 19})}}); }, kOverLimit));
    EXPECT_EQ(Predict(predictor.get(), {{"x", Iota({1})}})[0].numel(), 1 << 20);
  }
}

TEST(MemoryLimit, EndsAnArrayThatGrowsForEver) {
  TestProgram p;
  const auto array = Declare(&p, "array", framework::VarType::TENSOR_ARRAY);
  Repeat(&p, p.Input("n", 1, DataType::INT64), [&](const std::string& i) {
    p.AppendOp({"write_to_array", {{"X", {Ones(&p, {0})}}, {"I", {i}}}, {{"Out", {array}}}});
  });
  p.Fetch(p.Unary("lod_array_length", array));
  const auto predictor = p.Deploy(Limited(2));
  EXPECT_TRUE(Refuses([&] { Predict(predictor.get(), {{"n", Int(kForEver)}}); }, kOverLimit));
  EXPECT_TRUE(TensorsMatch(Predict(predictor.get(), {{"n", Int(1000)}})[0], Int(1000)));
}

TEST(MemoryLimit, EndsALoDThatDoublesWithNoRows) {
  TestProgram p;
  const auto x = p.Input("x", 2);
  Repeat(&p, p.Constant(Int(kForEver)), [&](const std::string& /*i*/) {
    p.Assign(p.Op("concat", {{"X", {x, x}}}, {{"axis", 0}}), x);
  });
  p.Fetch(x);
  EXPECT_TRUE(Refuses(
      [&] {
        Predict(p.Deploy(Limited(2)).get(), {{"x", WithLoD(Iota({0, 1}), {0, 0})}});
      },
      kOverLimit));
}

TEST(MemoryLimit, CountsTheListsThatAKernelKeeps) {
  TestProgram p;
  p.Fetch(p.Op("multiclass_nms3",
               {{"BBoxes", {Ones(&p, {1, 1 << 16, 4})}}, {"Scores", {p.Input("scores", 3)}}},
               {{"score_threshold", -1.0F}, {"nms_top_k", 1}, {"keep_top_k", 1}}));
  const FeedMap feeds = {{"scores", Iota({1, 4, 1 << 16})}};
  EXPECT_TRUE(Refuses([&] { Predict(p.Deploy(Limited(4)).get(), feeds); },
                      "memory limit.*in operator multiclass_nms3"));
  EXPECT_EQ(Predict(p.Deploy(Limited(16)).get(), feeds)[0].numel(), 6);
}

TEST(MemoryLimit, WithoutOneMoreThanTheMachineHasIsRefused) {
  const auto predictor = SumOfOnes().Deploy();
  EXPECT_TRUE(Refuses([&] { Count(predictor.get(), int64_t{1} << 43); },
                      "ResourceExhausted.*(machine|control group) has only"));
  EXPECT_EQ(Count(predictor.get(), 7), 7);
}

TEST(MemoryLimit, EachFailureOfOperatorNewIsResourceExhausted) {
  TestProgram p;
  p.Fetch(p.Unary("relu", p.BatchNorm(p.Conv(p.Input("x", 4), {4, 3, 3, 3}), 4)));
  const FeedMap feeds = {{"x", Random({1, 3, 5, 5}, 1)}};
  const auto model = p.Deploy();
  const DenseTensor want = Predict(model.get(), feeds)[0];
  bool has_failed = true;
  for (int successes = 0; has_failed; ++successes) {
    const auto predictor = model->Clone();
    predictor->GetInputHandle("x")->CopyFrom(feeds.at("x"));
    try {
      const FailingAllocation failing(successes);
      predictor->Run();
      has_failed = FailingAllocation::HasFailed();
    } catch (const phi::EnforceNotMet& error) {
      ASSERT_EQ(error.code(), phi::ErrorCode::kResourceExhausted) << error.what();
    }
    ASSERT_TRUE(TensorsMatch(Predict(predictor.get(), feeds)[0], want, 0)) << successes;
  }
}

TEST(MemoryLimit, EachFailureOfOperatorNewInPrepareIsResourceExhausted) {
  TestProgram p;
  p.Fetch(p.Unary("relu", p.BatchNorm(p.Conv(p.Input("x", 4), {4, 3, 3, 3}), 4)));
  const FeedMap feeds = {{"x", Random({1, 3, 5, 5}, 1)}};
  const DenseTensor want = Predict(p.Deploy().get(), feeds)[0];
  Config config;
  config.SetCpuMathLibraryNumThreads(1);
  // To move the argument allocates too, but that is in the caller's code.
  framework::Model model = p.ToModel();
  const int64_t to_move = CountAllocations([&] { const auto moved = std::move(model); });
  bool has_failed = true;
  for (int64_t successes = to_move; has_failed; ++successes) {
    model = p.ToModel();
    std::optional<Predictor> predictor;
    try {
      const FailingAllocation failing(successes);
      predictor.emplace(std::move(model), config);
      has_failed = FailingAllocation::HasFailed();
    } catch (const phi::EnforceNotMet& error) {
      ASSERT_EQ(error.code(), phi::ErrorCode::kResourceExhausted) << error.what();
      continue;
    }
    ASSERT_TRUE(TensorsMatch(Predict(&*predictor, feeds)[0], want)) << successes;
  }
}

TEST(MemoryLimit, OneThreadsAbsurdRequestFailsNoOthers) {
  const std::jthread greedy([](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      EXPECT_THROW(DenseTensor(DataType::UINT8, {int64_t{1} << 45}), phi::EnforceNotMet);
    }
  });
  // Large enough that the system is asked about each. Their pages are never touched.
  for (int i = 0; i < 200; ++i) EXPECT_NO_THROW(phi::CheckRoomFor(size_t{64} << 20, 1));
}

TEST(SystemMemory, IsTheLeastThatTheMachineAndEachControlGroupHaveLeft) {
  TemporaryFolder root;
  const auto write = [&](const std::string& path, const std::string& text) {
    framework::CreateFolder(root / path.substr(0, path.rfind('/')));
    framework::WriteFile(root / path, text);
  };
  const auto available = [&] { return phi::ReadSystemMemory(root.path()).available; };
  EXPECT_EQ(available(), SIZE_MAX);
  write("proc/meminfo", "MemTotal: 99 kB\nMemAvailable: 10 kB\nSwapFree: 2 kB\n");
  EXPECT_EQ(available(), 12 * 1024);

  write("proc/self/cgroup", "4:memory:/hidden/by/the/container\n0::/pod/task\n");
  write("sys/fs/cgroup/pod/task/memory.max", "max\n");
  write("sys/fs/cgroup/pod/memory.max", "9000\n");
  write("sys/fs/cgroup/pod/memory.current", "8000\n");
  write("sys/fs/cgroup/pod/memory.stat", "anon 7700\ninactive_file 200\nactive_file 100\n");
  EXPECT_EQ(available(), 1300);
  write("sys/fs/cgroup/memory/memory.limit_in_bytes", "5000\n");
  write("sys/fs/cgroup/memory/memory.usage_in_bytes", "4500\n");
  EXPECT_EQ(available(), 500);
}

// It is also that of Prepare and of the run that must succeed, which take a thousandth of it.
constexpr double kTimeout = 0.5;

TEST(Timeout, EndsALoopWithAnEmptyBodyAndEachRunHasItsOwn) {
  TestProgram p;
  const auto more = p.Input("more", 1, DataType::BOOL);
  p.BeginBlock();
  p.AppendOp({"while", {{"Condition", {more}}}, {}, {{"sub_block", p.EndBlock()}}});
  p.Fetch(more);
  const auto predictor = p.Deploy(Limited(0, kTimeout));
  const auto run = [&](bool loops) {
    Predict(predictor.get(), {{"more", Tensor<bool>({1}, {loops})}});
  };
  EXPECT_TRUE(Refuses([&] { run(true); }, kTimedOut));
  run(false);
  EXPECT_TRUE(Refuses([&] { p.Deploy(Limited(0, -1)); }, "a timeout cannot be -1"));
  EXPECT_TRUE(Refuses([&] { p.Deploy(Limited(0, 1e-9)); }, kTimedOut));
}

// Each would take many minutes, most of them inside one item of one ParallelFor.
TEST(Cancel, EndsOneOperatorThatWouldComputeForHours) {
  constexpr int kWide = 1 << 21;
  const auto conv = [](const char* type, int channels, int groups) {
    return [=](TestProgram* p) {
      return p->Op(type,
                   {{"Input", {Ones(p, {1, channels, 1, kWide})}},
                    {"Filter", {Ones(p, {channels, 1, 1, kWide / 8})}}},
                   {{"groups", groups}});
    };
  };
  const auto pool = [](DataType dtype) {
    return [=](TestProgram* p) {
      return p->Unary("pool2d", Ones(p, {1, 1, 1, kWide}, dtype),
                      {{"pooling_type", "max"}, {"ksize", Ints{1, kWide / 2}}});
    };
  };
  const std::vector<std::function<std::string(TestProgram*)>> slow = {
      conv("conv2d", 1, 1),
      conv("depthwise_conv2d", 2, 2),
      conv("conv2d_transpose", 1, 1),
      pool(DataType::FLOAT32),
      pool(DataType::FLOAT64),
      [](TestProgram* p) {
        return p->Unary("lrn", Ones(p, {1, kWide, 1, 1}), {{"n", kWide - 1}});
      },
      [](TestProgram* p) {
        const auto square = Ones(p, {3000, 3000}, DataType::INT32);
        return p->Binary("matmul_v2", square, square);
      },
      [](TestProgram* p) {
        return p->Op(
            "matrix_nms",
            {{"BBoxes", {Ones(p, {1, kWide / 4, 4})}}, {"Scores", {Ones(p, {1, 1, kWide / 4})}}},
            {{"score_threshold", 0.0F},
             {"post_threshold", 0.0F},
             {"nms_top_k", -1},
             {"keep_top_k", -1},
             {"background_label", -1}});
      }};
  for (const auto& build : slow) {
    for (const bool optimize : {false, true}) {
      TestProgram p;
      p.Fetch(build(&p));
      const auto predictor = p.Deploy(optimize);
      std::atomic<bool> has_ended = false;
      const std::jthread canceller([&] {
        do {
          std::this_thread::sleep_for(std::chrono::milliseconds(40));
        } while (!predictor->Cancel() && !has_ended);
      });
      EXPECT_TRUE(Refuses([&] { predictor->Run(); }, "Cancelled"))
          << predictor->Steps().back().type;
      has_ended = true;
    }
  }
}

TEST(Folding, LeavesWhatIsHugeForTheRun) {
  TestProgram p;
  p.Fetch(Ones(&p, {1 << 20, 1 << 20}));
  const auto square = Ones(&p, {1024, 1024});
  p.Fetch(p.Binary("matmul_v2", square, square));
  p.Fetch(p.Unary("tanh", Ones(&p, {64, 64})));
  EXPECT_EQ(StepTypes(*p.Deploy()), (Names{"fill_constant", "fused_linear"}));
}

TEST(Folding, HasOneAllowanceForTheWholeProgram) {
  TestProgram p;
  for (int i = 0; i < 100; ++i) p.Fetch(Ones(&p, {1 << 20}));
  const size_t before = TensorBytes();
  const auto predictor = p.Deploy();
  EXPECT_LT(TensorBytes(), before + 33 * kMegabyte);
}

TEST(Limits, HoldForAnExecutorAndATrainer) {
  TestProgram p = SumOfOnes();
  const auto run = [&](const framework::PrepareOptions& options) {
    framework::Executor().Run(p.program(), p.parameters(), {{"n", Int(1 << 20)}}, {}, options);
  };
  EXPECT_TRUE(Refuses([&] { run({.memory_limit = kMegabyte}); }, kOverLimit));
  EXPECT_TRUE(Refuses([&] { run({.timeout = 1e-9}); }, kTimedOut));

  TestProgram net;
  const auto loss =
      net.Unary("mean", net.Binary("matmul_v2", net.Input("x", 2), net.Weight({1, 1024})));
  framework::Trainer trainer(net.TakeModel(), {.loss = loss,
                                               .optimizer = framework::OptimizerOptions{},
                                               .prepare = {.memory_limit = kMegabyte}});
  EXPECT_TRUE(Refuses([&] { trainer.Step({{"x", Iota({1024, 1})}}); }, kOverLimit));
  EXPECT_FALSE(trainer.Cancel());
  trainer.Step({{"x", Iota({2, 1})}});
  EXPECT_EQ(trainer.steps(), 1);
}

TEST(StatedLimits, BlocksNestExactlyAsDeepInAFileAsInMemory) {
  const auto nested = [](int depth) {
    TestProgram p;
    const auto x = p.Input("x", 1);
    const auto yes = Ones(&p, {1}, DataType::BOOL);
    const std::function<void(int)> nest = [&](int left) {
      left == 0 ? p.Assign(p.Unary("abs", x), x) : If(&p, yes, [&] { nest(left - 1); });
    };
    nest(depth);
    p.Fetch(x);
    return p;
  };
  const auto reread = [](const TestProgram& p) {
    framework::ParseProgram(SerializeProgram(p.program(), framework::ProgramFormat::kBinary));
  };
  TestProgram deepest = nested(framework::kMaxBlockDepth);
  reread(deepest);
  EXPECT_TRUE(
      TensorsMatch(Predict(deepest.Deploy().get(), {{"x", Iota({1}, -2)}})[0], Iota({1}, 2)));
  TestProgram deeper = nested(framework::kMaxBlockDepth + 1);
  EXPECT_TRUE(Refuses([&] { reread(deeper); }, "more than 64 deep"));
  EXPECT_TRUE(Refuses([&] { deeper.Deploy(); }, "more than 64 deep"));
}

TEST(StatedLimits, ARefusalNamesTheLimit) {
  framework::ProgramSize{100'000, 1'000'000, 4'000'000}.CheckLimits();
  EXPECT_TRUE(Refuses(
      [] {
        framework::ProgramSize{1, 1'000'001, 1}.CheckLimits();
      },
      "1000001 operators, and the limit is 1000000"));
  EXPECT_TRUE(Refuses([] { framework::ProgramSize{1, 1, 4'000'001}.CheckLimits(); }, "variables"));

  TestProgram p = SumOfOnes();
  for (size_t i = 0; i < framework::kMaxBlocks.most; ++i) p.mutable_program()->AppendBlock(0);
  EXPECT_TRUE(Refuses([&] { framework::Executor().Prepare(p.program(), p.parameters(), {"n"}); },
                      "100001 blocks, and the limit is 100000"));

  TemporaryFolder folder;
  framework::WriteFile(folder / "model.pdmodel", "\n");
  std::filesystem::resize_file(folder / "model.pdmodel", framework::kMaxProgramBytes.most + 1);
  EXPECT_TRUE(
      Refuses([&] { framework::LoadModel(folder.path()); }, "bytes, and the limit is 268435456"));
}

TEST(Handles, EachValueOfAVariableThatIsFetchedTwiceHasOne) {
  TestProgram p;
  const auto x = p.Input("x", 1);
  p.Fetch(x);
  p.Assign(p.Unary("abs", x), x);
  p.Fetch(x);
  p.Fetch(x);
  for (const bool optimize : {false, true}) {
    const auto predictor = p.Deploy(optimize);
    EXPECT_EQ(predictor->GetOutputNames(), (Names{"x", "x@1", "x@1"}));
    const auto outputs = Predict(predictor.get(), {{"x", Iota({1}, -2)}});
    EXPECT_TRUE(TensorsMatch(outputs[0], Iota({1}, -2)));
    EXPECT_TRUE(TensorsMatch(outputs[1], Iota({1}, 2)));
  }
}

TEST(Handles, AShapeBeyondIntIsRefusedAndNotCut) {
  TestProgram p;
  p.Fetch(p.Input("x", 2));
  const auto predictor = p.Deploy();
  Predict(predictor.get(), {{"x", Iota({0, int64_t{1} << 32})}});
  EXPECT_TRUE(
      Refuses([&] { predictor->GetOutputHandle("x")->shape(); }, "4294967296.*fit in ints"));
}

}  // namespace
}  // namespace skiff::testing
