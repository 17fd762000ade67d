// Predictors among threads. These run under ThreadSanitizer too.
#include <atomic>
#include <future>
#include <optional>
#include <thread>

#include "tests/devices/device_test.h"
#include "tests/soak/soak.h"
#include "tests/support/control_flow.h"

namespace skiff::testing {
namespace {

using phi::ErrorCode;

constexpr int64_t kForEver = INT64_MAX;

std::optional<ErrorCode> CodeOf(const std::function<void()>& action) {
  try {
    action();
  } catch (const phi::EnforceNotMet& error) {
    return error.code();
  }
  return std::nullopt;
}

class Threads : public DeviceTest {
 protected:
  // Adds x to itself n times.
  Threads() {
    const auto x = program_.Input("x", 1);
    const auto sum = program_.Unary("assign", x);
    Repeat(&program_, program_.Input("n", 1, DataType::INT64), [&](const std::string& /*i*/) {
      program_.Assign(program_.Binary("elementwise_add", sum, x), sum);
    });
    program_.Fetch(sum);
  }

  static FeedMap Feeds(int64_t n, int64_t size = 1) {
    return {{"x", Tensor<float>({size}, std::vector<float>(size, 2))}, {"n", Int(n)}};
  }

  static void ExpectUsable(Predictor* predictor) {
    EXPECT_TRUE(TensorsMatch(Predict(predictor, Feeds(3))[0], Tensor<float>({1}, {8})));
  }

  static std::future<std::optional<ErrorCode>> Start(Predictor* predictor, const FeedMap& feeds) {
    return std::async(std::launch::async,
                      [=] { return CodeOf([&] { Predict(predictor, feeds); }); });
  }

  TestProgram program_;
};

TEST_F(Threads, CancelEndsAnEndlessLoopOnTheHostAndOnADevice) {
  for (Place place : {CPUPlace(), kXpu}) {
    const auto predictor = program_.DeployOn(place);
    auto run = Start(predictor.get(), Feeds(kForEver));
    while (!predictor->Cancel()) std::this_thread::yield();
    EXPECT_EQ(run.get(), ErrorCode::kCancelled);
    EXPECT_EQ(InUse(kXpu), 0);
    ExpectUsable(predictor.get());
  }
}

TEST_F(Threads, ARunIsCancelledExactlyWhenCancelSaysSo) {
  const auto predictor = program_.Deploy();
  EXPECT_FALSE(predictor->Cancel());
  for (int round = 0; round < 100; ++round) {
    auto run = Start(predictor.get(), Feeds(round));
    std::this_thread::sleep_for(std::chrono::microseconds(round));
    const bool accepted = predictor->Cancel();
    EXPECT_EQ(run.get(), accepted ? std::optional(ErrorCode::kCancelled) : std::nullopt);
  }
  ExpectUsable(predictor.get());
}

TEST_F(Threads, TheMemoryLimitReachesTheThreadsOfActors) {
  Config config;
  config.SetPlace(kXpu);
  config.SetMemoryLimit(5 << 19);
  const auto predictor = program_.Deploy(config);
  // The input fits, and its copies on the device do not.
  EXPECT_TRUE(Refuses([&] { Predict(predictor.get(), Feeds(1, 1 << 18)); }, "memory limit"));
  ExpectUsable(predictor.get());
}

TEST_F(Threads, EveryCallDuringAnotherThreadsRunIsRefused) {
  const auto predictor = program_.Deploy();
  const auto input = predictor->GetInputHandle("x");
  const auto output = predictor->GetOutputHandle(predictor->GetOutputNames()[0]);
  std::atomic<bool> has_begun = false;
  predictor->SetObserver([&](const std::string&, const DenseTensor&) { has_begun = true; });
  auto run = Start(predictor.get(), Feeds(kForEver));
  while (!has_begun) std::this_thread::yield();

  float number = 0;
  for (const std::function<void()>& call : std::vector<std::function<void()>>{
           [&] { predictor->Run(); }, [&] { input->Reshape({9}); }, [&] { input->SetLoD({}); },
           [&] { input->CopyFromCpu(&number); }, [&] { input->CopyFrom(Int(1)); },
           [&] { output->CopyToCpu(&number); }, [&] { output->shape(); }, [&] { output->lod(); },
           [&] { output->type(); }, [&] { output->dense(); },
           [&] { predictor->SetObserver({}); }}) {
    EXPECT_TRUE(Refuses(call, "Clone it"));
  }
  ExpectUsable(predictor->Clone().get());
  EXPECT_TRUE(predictor->Cancel());
  EXPECT_EQ(run.get(), ErrorCode::kCancelled);
  ExpectUsable(predictor.get());
}

TEST_F(Threads, ABufferThatAnotherThreadHasOutgrownIsLeftAlone) {
  const auto predictor = program_.Deploy();
  const auto input = predictor->GetInputHandle("x");
  const auto output = predictor->GetOutputHandle(predictor->GetOutputNames()[0]);
  ExpectUsable(predictor.get());
  input->Reshape({1});
  ASSERT_EQ(output->shape(), std::vector{1});
  ASSERT_EQ(Start(predictor.get(), Feeds(1, 1000)).get(), std::nullopt);
  float number = 0;
  EXPECT_TRUE(Refuses([&] { input->CopyFromCpu(&number); }, "another thread has made x larger"));
  EXPECT_TRUE(Refuses([&] { output->CopyToCpu(&number); }, "another thread has made"));
  // To take over from another thread is no mistake.
  std::vector<float> numbers(output->shape()[0]);
  output->CopyToCpu(numbers.data());
  EXPECT_EQ(numbers, std::vector<float>(1000, 4));
}

TEST_F(Threads, TwoThreadsInOnePredictorGetErrorsOrWholeAnswers) {
  const auto predictor = program_.Deploy();
  ExpectUsable(predictor.get());
  const auto use = [&](int size) {
    const std::vector<float> elements(size, 2);
    for (int round = 0; round < 300; ++round) {
      const auto code = CodeOf([&] {
        const auto input = predictor->GetInputHandle("x");
        input->Reshape({size});
        input->CopyFromCpu(elements.data());
        predictor->Run();
        const auto output = predictor->GetOutputHandle(predictor->GetOutputNames()[0]);
        std::vector<float> answer(output->shape()[0], 8);
        output->CopyToCpu(answer.data());
        EXPECT_EQ(answer, std::vector<float>(answer.size(), 8));
      });
      EXPECT_NE(code, ErrorCode::kExternal);
    }
  };
  const std::jthread other(use, 1000);
  use(1);
}

TEST_F(Threads, ClonesAnswerAsASerialRunDoesAmongFaults) {
  Config config;
  config.SetCpuMathLibraryNumThreads(1);
  const SoakReport report =
      Soak(Predictor(OcrLikeModel(), config),
           {.inputs = {{"x", {{1, 2}, {3, 3}, {8, 32, 4}, {8, 48, 4}}}}, .shapes = 160});
  EXPECT_EQ(report.problems, Names{});
  EXPECT_TRUE(report.failures.contains("bad input"));
  EXPECT_TRUE(report.failures.contains("operator new failed"));
}

}  // namespace
}  // namespace skiff::testing
