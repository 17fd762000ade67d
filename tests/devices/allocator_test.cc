#include "skiff/phi/backends/custom/stream.h"
#include "tests/devices/device_test.h"

namespace skiff::testing {
namespace {

class DeviceMemory : public DeviceTest {
 protected:
  phi::MemoryStats stats() const { return allocator_.stats(); }

  phi::Allocator& allocator_ = phi::GetAllocator(kXpu);
};

TEST_F(DeviceMemory, AFreedBlockServesTheNextRequestOfASimilarSize) {
  const void* first = allocator_.Allocate(10'000).get();
  Xpu().FailAfter(Fault::kAllocation, 0);
  EXPECT_EQ(allocator_.Allocate(9'000).get(), first);
  Xpu().Reset();
  EXPECT_NE(allocator_.Allocate(100).get(), first);
}

TEST_F(DeviceMemory, StatisticsFollowUseAndAgreeWithTheDevice) {
  auto large = allocator_.Allocate(10'000);
  const size_t large_size = stats().allocated;
  EXPECT_GE(large_size, 10'000 + phi::kAlignment);
  const auto empty = allocator_.Allocate(0);
  EXPECT_NE(empty, nullptr);
  const size_t both = stats().allocated;
  large.reset();
  EXPECT_EQ(stats().allocated, both - large_size);
  EXPECT_EQ(stats().reserved, both);
  allocator_.EmptyCache();
  EXPECT_EQ(stats().reserved, stats().allocated);
  EXPECT_EQ(stats().reserved, static_cast<size_t>(Xpu().live_bytes()));
  EXPECT_EQ(stats().peak_allocated, both);
  allocator_.ResetPeaks();
  EXPECT_EQ(stats().peak_reserved, stats().reserved);
  EXPECT_EQ(InUse(kOtherXpu), 0U);
}

TEST_F(DeviceMemory, TheLimitEvictsTheCacheBeforeItRefuses) {
  allocator_.SetLimit(100'000);
  allocator_.Allocate(50'000);
  const auto held = allocator_.Allocate(80'000);
  EXPECT_TRUE(Refuses([&] { allocator_.Allocate(30'000); },
                      "ResourceExhausted.* on xpu:0: .* are in use, and the limit is 100000"));
  EXPECT_LE(stats().peak_reserved, 100'000U);
  allocator_.SetLimit(0);
  EXPECT_NO_THROW(allocator_.Allocate(30'000));
}

TEST_F(DeviceMemory, ALimitBelowWhatIsInUseTakesEffectAsThatIsFreed) {
  auto held = allocator_.Allocate(80'000);
  allocator_.SetLimit(1'000);
  held.reset();
  EXPECT_EQ(stats().reserved, 0U);
}

TEST_F(DeviceMemory, TheCacheStaysBoundedOverManySizes) {
  std::mt19937 engine(3);
  std::vector<std::shared_ptr<void>> held(4);
  for (int i = 0; i < 2000; ++i) {
    held[engine() % held.size()] = allocator_.Allocate(engine() % (size_t{2} << engine() % 16));
    ASSERT_LE(stats().reserved, 2 * stats().peak_allocated);
  }
}

TEST_F(DeviceMemory, WhenTheDeviceIsFullTheCacheIsGivenBackAndTheErrorSaysWhere) {
  allocator_.Allocate(50'000);
  Xpu().FailAfter(Fault::kAllocation, 0);
  EXPECT_TRUE(Refuses([&] { allocator_.Allocate(1'000); },
                      "ResourceExhausted.* bytes on xpu:0: out of memory"));
  EXPECT_EQ(stats().reserved, 0U);
}

TEST_F(DeviceMemory, ASizeThatNoMachineHasIsRefusedOnEveryPlace) {
  for (Place place : AllPlaces()) {
    EXPECT_TRUE(Refuses([&] { phi::GetAllocator(place).Allocate(SIZE_MAX); }, "ResourceExhausted"));
  }
}

// Other tests rely on this to notice memory that is let go too early.
TEST_F(DeviceMemory, TheTestDeviceAbortsIfMemoryIsFreedUnderQueuedWork) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto misuse = [&] {
    const phi::Stream stream(kXpu);
    const DenseTensor source = Iota({4});
    Xpu().CloseGate("h2d");
    stream.Copy(kXpu, allocator_.Allocate(16).get(), CPUPlace(), source.bytes(), 16);
    allocator_.EmptyCache();
    Xpu().OpenGate();
  };
  EXPECT_DEATH(misuse(), "freed memory that queued work uses");
}

}  // namespace
}  // namespace skiff::testing
