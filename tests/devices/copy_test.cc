// Streams, events, contexts and phi::Copy.

#include <thread>

#include "skiff/phi/backends/context_pool.h"
#include "skiff/phi/backends/custom/custom_context.h"
#include "tests/devices/device_test.h"

namespace skiff::testing {
namespace {

using phi::CopyTo;
using phi::CustomContext;
using phi::DeviceContextPool;
using phi::Stream;

void Queue(const Stream& stream, const DenseTensor& from, DenseTensor* to) {
  stream.Copy(to->place(), to->bytes(), from.place(), from.bytes(), from.nbytes());
}

using Streams = DeviceTest;

TEST_F(Streams, AnEventHappensWhenTheWorkBeforeItHasEnded) {
  const DenseTensor source = Iota({4});
  DenseTensor target = CopyTo(Iota({4}, 9), kXpu);
  const Stream stream(kXpu);
  Xpu().CloseGate("h2d");
  Queue(stream, source, &target);
  const phi::Event event = stream.Record();
  EXPECT_FALSE(event.HasHappened());
  Xpu().OpenGate();
  event.Wait();
  EXPECT_TRUE(event.HasHappened());
  EXPECT_TRUE(TensorsMatch(OnHost(target), source));
}

TEST_F(Streams, OneWaitsForAnothersEventAndTheCallerDoesNot) {
  const DenseTensor source = Iota({4});
  DenseTensor middle = CopyTo(Iota({4}, 9), kXpu);
  DenseTensor result = Iota({4}, 9);
  const Stream in(kXpu);
  const Stream out(kXpu);
  Restore();
  Xpu().CloseGate("h2d");
  Queue(in, source, &middle);
  out.WaitFor(in.Record());
  Queue(out, middle, &result);
  EXPECT_TRUE(Xpu().AwaitEntry("begin h2d 16"));
  Xpu().OpenGate();
  out.Wait();
  EXPECT_EQ(Xpu().Log(), (Names{"begin h2d 16", "end h2d 16", "begin d2h 16", "end d2h 16"}));
  EXPECT_TRUE(TensorsMatch(result, source));
}

TEST_F(Streams, AFailureIsReportedOnceAndTheStreamWorksAgain) {
  const DenseTensor source = Iota({4});
  DenseTensor target = CopyTo(source, kXpu);
  const Stream stream(kXpu);
  Xpu().FailAfter(Fault::kCopy, 0);
  Queue(stream, source, &target);
  EXPECT_TRUE(Refuses([&] { stream.Wait(); }, "External.* xpu failed in queued work: a hardware"));
  EXPECT_NO_THROW(stream.Wait());
  Xpu().FailAfter(Fault::kStream, 0);
  EXPECT_TRUE(Refuses([] { Stream another(kXpu); }, "to make a stream: out of streams"));
}

TEST_F(Streams, CopyOnlyToAndFromTheirOwnDevice) {
  DenseTensor host = Iota({4});
  DenseTensor other = CopyTo(host, kOtherXpu);
  const Stream stream(kXpu);
  EXPECT_TRUE(Refuses([&] { Queue(stream, host, &other); }, "cannot copy from cpu to xpu:1"));
  EXPECT_TRUE(Refuses([&] { Queue(stream, host, &host); }, "cannot copy from cpu to cpu"));
}

using ContextPool = DeviceTest;

TEST_F(ContextPool, HasOneContextForEachPlace) {
  DeviceContextPool& pool = DeviceContextPool::Instance();
  EXPECT_EQ(pool.Get(kXpu), pool.Get(kXpu));
  EXPECT_EQ(pool.Get(kOtherXpu)->GetPlace(), kOtherXpu);
  EXPECT_EQ(pool.Get(kXpuPinned), pool.Get(CPUPlace()));
  EXPECT_TRUE(Refuses([&] { pool.Get(phi::XPUPlace(2)); }, "no device xpu:2: the last is xpu:1"));
}

DenseTensor Counting(DataType dtype, const DDim& dims) {
  DenseTensor tensor(dtype, dims);
  for (int64_t i = 0; i < tensor.numel(); ++i) SetElement(i % 7, i, &tensor);
  return tensor;
}

// Between two places, with the context of a third.
void ExpectRoundTrip(const DenseTensor& original, Place from, Place to, Place driver,
                     bool blocking) {
  SCOPED_TRACE(phi::Format("%s from %s to %s by %s", original, from, to, driver));
  const phi::DeviceContext& dev_ctx = *DeviceContextPool::Instance().Get(driver);
  const DenseTensor source = CopyTo(original, from);
  DenseTensor there;
  DenseTensor back;
  phi::Copy(dev_ctx, source, to, blocking, &there);
  phi::Copy(dev_ctx, there, from, blocking, &back);
  if (!blocking) dev_ctx.Wait();
  EXPECT_EQ(there.place(), to);
  EXPECT_EQ(back.place(), from);
  EXPECT_NE(there.bytes(), source.bytes());
  EXPECT_EQ(back.layout(), original.layout());
  EXPECT_TRUE(TensorsMatch(OnHost(back), original, 0));
}

void ExpectRoundTrips(const DenseTensor& original) {
  for (Place from : AllPlaces()) {
    for (Place to : AllPlaces()) {
      for (Place driver : {from, to, CPUPlace()}) {
        for (bool blocking : {true, false}) ExpectRoundTrip(original, from, to, driver, blocking);
      }
    }
  }
}

using Copies = DeviceTest;

TEST_F(Copies, EveryDtypeMakesARoundTripBetweenEveryPairOfPlaces) {
#define SKIFF_ROUND_TRIPS(type, dtype, name) ExpectRoundTrips(Counting(DataType::dtype, {3, 5}));
  SKIFF_FOR_EACH_DATA_TYPE(SKIFF_ROUND_TRIPS)
#undef SKIFF_ROUND_TRIPS
}

TEST_F(Copies, KeepLoDAndLayoutAndTakeScalarsAndEmptyTensors) {
  DenseTensor channels_last = WithLoD(Iota({3, 2, 2, 2}), {0, 1, 3});
  channels_last.set_layout(phi::DataLayout::NHWC);
  for (const DenseTensor& tensor : {channels_last, Iota({}, 4), WithLoD(Iota({0, 3}), {0, 0})}) {
    ExpectRoundTrips(tensor);
  }
}

TEST_F(Copies, AnUnsetSourceUnsetsTheTargetAndOneWithTooLittleMemoryIsRefused) {
  const CustomContext dev_ctx(kXpu);
  DenseTensor target = CopyTo(Iota({2}), kXpu);
  phi::Copy(dev_ctx, DenseTensor(), kXpu, /*blocking=*/true, &target);
  EXPECT_FALSE(target.initialized());
  DenseTensor grown = Iota({2});
  grown.Resize({200});
  EXPECT_TRUE(Refuses([&] { CopyTo(grown, kXpu); }, "has too little memory"));
}

TEST_F(Copies, TheHostCannotReadADevicesTensor) {
  const DenseTensor tensor = CopyTo(Iota({2}), kXpu);
  EXPECT_TRUE(Refuses([&] { GetElement(tensor, 0); }, "cannot reach .* on xpu:0"));
}

TEST_F(Copies, OneThatIsQueuedHoldsTensorsThatTheCallerHasDropped) {
  const CustomContext dev_ctx(kXpu);
  DenseTensor source = CopyTo(Iota({100}), kXpuPinned);
  DenseTensor middle;
  DenseTensor result;
  Xpu().CloseGate("h2d");
  phi::Copy(dev_ctx, source, kXpu, /*blocking=*/false, &middle);
  phi::Copy(dev_ctx, middle, CPUPlace(), /*blocking=*/false, &result);
  source = middle = DenseTensor();
  for (Place place : {kXpu, kXpuPinned}) {
    EXPECT_GT(InUse(place), 0U);
    phi::GetAllocator(place).EmptyCache();  // The device would abort if that freed either.
  }
  Xpu().OpenGate();
  dev_ctx.Wait();
  EXPECT_TRUE(TensorsMatch(result, Iota({100})));
  EXPECT_EQ(InUse(kXpu) + InUse(kXpuPinned), 0U);
}

TEST_F(Copies, ACallerThatNeverWaitsDoesNotPileUpMemory) {
  const CustomContext dev_ctx(kXpu);
  const auto queue_one = [&] {
    DenseTensor target;
    phi::Copy(dev_ctx, Iota({100}), kXpu, /*blocking=*/false, &target);
    dev_ctx.stream().Record().Wait();
    return InUse(kXpu);
  };
  const size_t first = queue_one();
  for (int i = 0; i < 10; ++i) EXPECT_EQ(queue_one(), first);
}

TEST_F(Copies, ATensorCanBeItsOwnTargetAndSurvivesAMoveThatFails) {
  const CustomContext dev_ctx(kXpu);
  DenseTensor tensor = Iota({5});
  for (Place place : {kXpu, kXpu, kOtherXpu, kXpuPinned, CPUPlace()}) {
    phi::Copy(dev_ctx, tensor, place, /*blocking=*/false, &tensor);
    EXPECT_EQ(tensor.place(), place);
  }
  Restore();
  Xpu().FailAfter(Fault::kAllocation, 0);
  EXPECT_TRUE(Refuses([&] { phi::Copy(dev_ctx, tensor, kOtherXpu, true, &tensor); }, "of memory"));
  EXPECT_TRUE(TensorsMatch(tensor, Iota({5})));
}

TEST_F(Copies, AFailureAtAnyStageBetweenDevicesIsReportedAndLeaksNothing) {
  const DenseTensor source = CopyTo(Iota({5}), kXpu);
  const CustomContext dev_ctx(kOtherXpu);
  for (Fault fault : {Fault::kAllocation, Fault::kCopyStart, Fault::kCopy, Fault::kEvent}) {
    for (int stage = 0; stage < (fault == Fault::kEvent ? 1 : 2); ++stage) {
      Restore();
      Xpu().FailAfter(fault, stage);
      const auto copy = [&] {
        DenseTensor target;
        phi::Copy(dev_ctx, source, kOtherXpu, /*blocking=*/false, &target);
        dev_ctx.Wait();
      };
      EXPECT_TRUE(Refuses(copy, "xpu"));
      EXPECT_EQ(InUse(kOtherXpu) + InUse(kXpuPinned), 0U);
    }
  }
}

// They share the pool's stream, which tells a failure to whoever waits first.
TEST_F(Copies, EachThreadHearsOfItsOwnFailure) {
  Xpu().FailAfter(Fault::kCopy, 0);
  Xpu().Delay(std::chrono::microseconds(100));
  const auto fail_often = [] {
    for (int i = 0; i < 50; ++i) EXPECT_TRUE(Refuses([] { CopyTo(Iota({5}), kXpu); }, "hardware"));
  };
  const std::jthread first(fail_often);
  const std::jthread second(fail_often);
}

TEST_F(Copies, ThreadsCanShareAContext) {
  Xpu().Delay(std::chrono::microseconds(50));
  const auto copy_often = [](int seed) {
    for (int i = 0; i < 30; ++i) {
      ExpectRoundTrip(Random({i}, seed), CPUPlace(), kXpu, kXpu, /*blocking=*/false);
    }
  };
  const std::jthread first(copy_often, 1);
  const std::jthread second(copy_often, 2);
}

}  // namespace
}  // namespace skiff::testing
