// The eager API on a device that runs behind the host.

#include <future>

#include "skiff/phi/api/call.h"
#include "skiff/phi/api/dlpack.h"
#include "skiff/phi/backends/custom/custom_context.h"
#include "skiff/phi/infermeta/common.h"
#include "tests/devices/device_test.h"

namespace skiff::testing {
namespace {

namespace api = phi::api;
using api::Call;
using api::CallOn;
using namespace std::chrono_literals;

void PickInferMeta(const phi::MetaTensor& x, const phi::MetaTensor& /*index*/,
                   phi::MetaTensor* out) {
  phi::SetMeta(out, x.dtype(), {});
}

// Out = X[Index], with the index read on the host.
void PickKernel(const phi::XPUContext& dev_ctx, const DenseTensor& x, const DenseTensor& index,
                DenseTensor* out) {
  const size_t size = x.element_size();
  dev_ctx.CopyBytes(dev_ctx.Alloc(out), x.bytes() + *index.data<int64_t>() * size, size);
}

PD_REGISTER_INFER_META_FN(test_pick, PickInferMeta);
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(test_pick, XPU, ALL_LAYOUT, PickKernel) {
  kernel->InputAt(1).SetBackend(phi::Backend::CPU).SetDataType(DataType::INT64);
}

class Eager : public DeviceTest {
 protected:
  static api::Tensor On(Place place, const DenseTensor& values = Iota({2, 3}, -2)) {
    return api::Tensor(values).copy_to(place, /*blocking=*/true);
  }
  static ::testing::AssertionResult Holds(const api::Tensor& got, const DenseTensor& want) {
    return TensorsMatch(got.copy_to(CPUPlace(), /*blocking=*/false).dense(), want);
  }
  static api::Tensor Doubled(const api::Tensor& x) { return Call("scale", x, 2, 0, true); }

  // `action` must not return while the gate is closed. A slow machine can only hide a fault here.
  static void ExpectItWaits(const std::function<void()>& action) {
    std::future<void> done = std::async(std::launch::async, action);
    EXPECT_EQ(done.wait_for(20ms), std::future_status::timeout);
    Xpu().OpenGate();
    done.get();
  }
};

TEST_F(Eager, ACopyGoesBetweenAnyTwoPlacesAndBack) {
  Xpu().Delay(100us);
  for (const DenseTensor& want : {WithLoD(Iota({3, 2}), {0, 1, 3}), Iota({0, 2})}) {
    for (Place from : AllPlaces()) {
      for (Place to : AllPlaces()) {
        for (bool blocking : {false, true}) {
          api::Tensor x = api::Tensor(want).copy_to(from, blocking);
          api::copy(x, to, blocking, &x);
          EXPECT_EQ(x.place(), to);
          EXPECT_TRUE(!blocking || x.is_ready());
          EXPECT_TRUE(Holds(x, want)) << phi::Format("from %s to %s", from, to);
        }
      }
    }
  }
}

TEST_F(Eager, ACallRunsOnTheDeviceOfAnyInputAndOnlyHostInputsMove) {
  const api::Tensor host(Iota({3}));
  const api::Tensor device = On(kOtherXpu, Iota({3}));
  Xpu().Reset();
  const api::Tensor sum = Call("elementwise_add", host, device, -1);
  sum.wait();
  EXPECT_EQ(Xpu().Log(),
            (Names{"begin h2d 12", "end h2d 12", "begin elementwise_add", "end elementwise_add"}));
  EXPECT_EQ(sum.place(), kOtherXpu);
  EXPECT_TRUE(Holds(sum, Iota({3}, 0, 2)));
  EXPECT_EQ(host.place(), CPUPlace());

  EXPECT_EQ(Call("relu", On(kXpuPinned)).place(), CPUPlace());
  EXPECT_EQ(CallOn(kXpu, "relu", host).place(), kXpu);
  api::Tensor empty;
  api::KernelHandle<api::Tensor, api::Tensor*>("relu").On(kXpu)(api::Tensor(Iota({0})), &empty);
  EXPECT_EQ(ToString(empty), "float32[0] on xpu:0");
}

TEST_F(Eager, NothingLeavesADeviceUnasked) {
  const api::Tensor x = On(kXpu);
  const api::Tensor y = On(kOtherXpu);
  Xpu().Reset();
  EXPECT_TRUE(
      Refuses([&] { Call("cumsum", x, 0, false, false, false); },
              R"(no kernel cumsum for \(XPU, ALL_LAYOUT, float32\); its keys are \[\(CPU)"));
  EXPECT_TRUE(Refuses([&] { Call("elementwise_add", x, y, -1); },
                      R"(\(Y\) is on xpu:1, but the call runs on xpu:0: use copy_to)"));
  EXPECT_TRUE(Refuses([&] { CallOn(CPUPlace(), "relu", x); }, "the call runs on cpu"));
  EXPECT_TRUE(Refuses([&] { CallOn(kXpuPinned, "relu", x); }, "not on xpu_pinned"));
  EXPECT_TRUE(Refuses([&] { x.data<float>(); }, "cannot reach.*on xpu:0: use copy_to"));
  EXPECT_TRUE(Refuses([&] { (void)api::ToDLPack(x); }, "cannot share memory on xpu:0"));
  EXPECT_EQ(Xpu().Log(), Names{});
}

TEST_F(Eager, AnInputThatAKernelReadsOnTheHostArrivesThereFirst) {
  const api::Tensor x = On(kXpu, Iota({4}, 10));
  for (const DenseTensor& three : {Tensor<int>({}, {3}), Tensor<int64_t>({}, {3})}) {
    const api::Tensor index = On(kXpu, three);
    Xpu().CloseGate("d2h");
    ExpectItWaits([&] { EXPECT_TRUE(Holds(Call("test_pick", x, index), Iota({}, 13))); });
  }
}

TEST_F(Eager, WhateverReadsAPendingResultWaitsForIt) {
  const DenseTensor want = Iota({2, 3}, 2, 2);
  const std::function<DenseTensor(const api::Tensor&)> readers[] = {
      [](const api::Tensor& x) {
        return Tensor<float>(x.dims(), Floats(x.data<float>(), x.data<float>() + x.numel()));
      },
      [](const api::Tensor& x) { return Call("relu", x).dense(); },
      [](const api::Tensor& x) { return OnHost(CallOn(kOtherXpu, "relu", x).dense()); },
      [](const api::Tensor& x) { return api::FromDLPack(api::ToDLPack(x)).dense(); }};
  for (const auto& read : readers) {
    Xpu().CloseGate("scale");
    const api::Tensor on_device = api::Tensor(Iota({2, 3}, 1)).copy_to(kXpu, false);
    const api::Tensor pending = Doubled(on_device).copy_to(kXpuPinned, false);
    EXPECT_FALSE(pending.is_ready());
    ExpectItWaits([&] { EXPECT_TRUE(TensorsMatch(read(pending), want)); });
    EXPECT_TRUE(pending.is_ready());
  }
}

TEST_F(Eager, AWriteOnTheHostWaitsForTheCopyThatReadsIt) {
  api::Tensor host(Iota({4}));
  Xpu().CloseGate("h2d");
  const api::Tensor device = host.copy_to(kXpu, /*blocking=*/false);
  EXPECT_EQ(host.data<float>()[1], 1);
  ExpectItWaits([&] { host.mutable_data<float>()[1] = 9; });
  EXPECT_TRUE(Holds(device, Iota({4})));
  EXPECT_EQ(host.copy_to(kXpu, false).copy_to(CPUPlace(), false).data<float>()[1], 9);
}

TEST_F(Eager, MemoryIsHeldWhileWorkIsQueuedAndNoLonger) {
  Xpu().CloseGate("h2d");
  api::Tensor result = Doubled(api::Tensor(Iota({8})).copy_to(kXpu, /*blocking=*/false));
  const size_t both = InUse(kXpu);
  Xpu().OpenGate();
  result.wait();
  EXPECT_EQ(2 * InUse(kXpu), both);
  EXPECT_TRUE(Holds(result, Iota({8}, 0, 2)));
  result = {};
  EXPECT_EQ(InUse(kXpu), 0U);
}

TEST_F(Eager, AHostThatRunsAheadWaitsForMemoryInsteadOfFailing) {
  api::Tensor x = On(kXpu, Iota({8}));
  phi::GetAllocator(kXpu).SetLimit(3 * InUse(kXpu));
  Xpu().CloseGate("scale");
  ExpectItWaits([&] {
    for (int i = 0; i < 10; ++i) x = Doubled(x);
  });
  EXPECT_TRUE(Holds(x, Iota({8}, 0, 1024)));
  EXPECT_TRUE(Refuses([] { On(kXpu, Iota({4096})); }, "ResourceExhausted"));
}

TEST_F(Eager, AFailureSpoilsAllThatItMayHaveTouchedAndNothingElse) {
  api::Tensor host(Iota({4}));
  const api::Tensor before = host.copy_to(kXpu, /*blocking=*/true);
  Xpu().FailAfter(Fault::kCopy, 0);
  const api::Tensor failed = host.copy_to(kXpu, /*blocking=*/false);
  const api::Tensor derived = Doubled(failed);
  EXPECT_TRUE(Refuses([&] { failed.wait(); }, "External.*a hardware fault"));
  Xpu().Reset();

  EXPECT_TRUE(Refuses([&] { failed.wait(); }, "a hardware fault"));
  EXPECT_TRUE(Refuses([&] { derived.dense(); }, "a hardware fault"));
  EXPECT_TRUE(Refuses([&] { Doubled(derived); }, "a hardware fault"));
  EXPECT_TRUE(Refuses([&] { derived.copy_to(kOtherXpu, false); }, "a hardware fault"));
  EXPECT_EQ(host.mutable_data<float>()[1], 1);
  EXPECT_TRUE(Holds(Doubled(before), Iota({4}, 0, 2)));
}

TEST_F(Eager, EveryFaultIsAnErrorAndNeverAWrongAnswer) {
  const auto round_trip = [] { return Holds(Doubled(On(kXpu, Iota({4}))), Iota({4}, 0, 2)); };
  for (Fault fault :
       {Fault::kAllocation, Fault::kCopyStart, Fault::kCopy, Fault::kKernel, Fault::kEvent}) {
    for (int successes = 0;; ++successes) {
      Restore();
      Xpu().FailAfter(fault, successes);
      try {
        EXPECT_TRUE(round_trip());
        EXPECT_GT(successes, 0);
        break;
      } catch (const phi::EnforceNotMet&) {
        EXPECT_EQ(InUse(kXpu), 0U);
      }
    }
  }
}

TEST_F(Eager, ThreadsShareATensorAndADevice) {
  Xpu().Delay(50us);
  const api::Tensor shared = api::Tensor(Iota({8})).copy_to(kXpu, /*blocking=*/false);
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int thread = 0; thread < 4; ++thread) {
    threads.emplace_back([&shared, thread] {
      for (int i = 0; i < 25; ++i) {
        const api::Tensor own(Iota({8}, thread + i));
        const api::Tensor sum = Call("elementwise_add", shared, own, -1);
        ASSERT_TRUE(Holds(sum.copy_to(kOtherXpu, false), Iota({8}, thread + i, 2)));
      }
    });
  }
}

}  // namespace
}  // namespace skiff::testing
