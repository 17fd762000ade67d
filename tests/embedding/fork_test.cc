#include <pthread.h>

#include <atomic>
#include <future>
#include <thread>

#include "skiff/framework/registry/op_info.h"
#include "skiff/phi/api/call.h"
#include "skiff/phi/backends/context_pool.h"
#include "skiff/phi/backends/cpu/cpu_context.h"
#include "tests/embedding/network.h"
#include "tests/support/in_child.h"

namespace skiff::testing {
namespace {

TEST(Fork, APredictorThatHasUsedThreadsServesTheChildItsOwnChildAndTheParent) {
  auto predictor = Network().Deploy(true, 2);
  const DenseTensor want = Answer(predictor.get());
  const auto use_and_destroy = [&] {
    EXPECT_TRUE(TensorsMatch(Answer(predictor.get()), want, 0));
    EXPECT_TRUE(TensorsMatch(Answer(predictor->Clone().get()), want, 0));
    predictor.reset();
  };

  EXPECT_TRUE(PassesInChild([&] { predictor.reset(); }));
  EXPECT_TRUE(PassesInChild([&] {
    Answer(predictor.get());
    EXPECT_TRUE(PassesInChild(use_and_destroy));
    use_and_destroy();
  }));
  use_and_destroy();
}

TEST(Fork, AContextWhoseWorkersStillSpinServesTheChild) {
  const phi::CPUContext dev_ctx(2);
  const auto cover = [&] {
    std::atomic<int64_t> covered = 0;
    dev_ctx.ParallelFor(1000, 1000, [&](int64_t begin, int64_t end) { covered += end - begin; });
    EXPECT_EQ(covered, 1000);
  };
  cover();
  EXPECT_TRUE(PassesInChild([&] {
    dev_ctx.RestWorkers();
    cover();
  }));
}

TEST(Fork, AChildThatCanStartNoThreadGetsAnError) {
  if (phi::CPUContext(2).threads() < 2) GTEST_SKIP() << "it needs two cores";
  const auto predictor = Network().Deploy(true, 2);
  const DenseTensor want = Answer(predictor.get());
  EXPECT_TRUE(PassesInChild([&] {
    pthread_attr_t attributes;
    pthread_getattr_default_np(&attributes);
    pthread_attr_setstacksize(&attributes, size_t{1} << 60);
    pthread_setattr_default_np(&attributes);
    EXPECT_TRUE(Refuses([&] { Answer(predictor.get()); }, "ResourceExhausted.*cannot start 2"));

    pthread_attr_setstacksize(&attributes, size_t{8} << 20);
    pthread_setattr_default_np(&attributes);
    EXPECT_TRUE(TensorsMatch(Answer(predictor.get()), want, 0));
  }));
}

TEST(Fork, APredictorThatAnotherThreadIsRunningRefusesTheChildButCanBeCloned) {
  const auto predictor = Network().Deploy(true, 2);
  const DenseTensor want = Answer(predictor.get());
  std::atomic<bool> is_running = false;
  std::promise<void> forked;
  predictor->SetProfiler([&, go_on = forked.get_future().share()](const framework::StepEvent&) {
    is_running = true;
    go_on.wait();
  });
  const std::jthread runner([&] { predictor->Run(); });
  while (!is_running) std::this_thread::yield();

  EXPECT_TRUE(PassesInChild([&] {
    EXPECT_TRUE(Refuses([&] { predictor->Run(); }, "PreconditionNotMet"));
    EXPECT_TRUE(TensorsMatch(Answer(predictor->Clone().get()), want, 0));
  }));
  forked.set_value();
}

TEST(Fork, TheChildInheritsNoLockFromThreadsThatAreBusyInSkiff) {
  const std::vector<std::function<void()>> uses = {
      [] { phi::HostAllocator().Allocate(size_t{32} << 20); },
      [] { framework::OpInfoMap::Instance().Has("relu"); },
      [] { phi::ParsePlace("cpu"); },
      [] { phi::api::Call("relu", phi::api::Tensor(Iota({1000}))); },
  };
  for (const auto& use : uses) {
    const std::jthread busy([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) use();
    });
    for (int i = 0; i < 10; ++i) ASSERT_TRUE(PassesInChild(use));
  }
}

TEST(Fork, DoesNotWaitForAnEagerKernel) {
  std::promise<void> forked;
  std::promise<void> started;
  const std::jthread kernel([&] {
    const auto turn = phi::DeviceContextPool::Instance().Lock(phi::CPUPlace());
    started.set_value();
    forked.get_future().wait();
  });
  started.get_future().wait();
  EXPECT_TRUE(PassesInChild([] {
    EXPECT_TRUE(
        TensorsMatch(phi::api::Call("relu", phi::api::Tensor(Iota({3}))).dense(), Iota({3})));
  }));
  forked.set_value();
}

}  // namespace
}  // namespace skiff::testing
