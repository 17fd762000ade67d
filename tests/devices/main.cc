#include <dlfcn.h>

#include "skiff/phi/backends/context_pool.h"
#include "skiff/phi/backends/plugin.h"
#include "tests/devices/device_test.h"

namespace skiff::testing {

xpu::Control& Xpu() {
  static auto* control = reinterpret_cast<decltype(&XpuControl)>(
      dlsym(dlopen(SKIFF_XPU_PLUGIN, RTLD_NOW | RTLD_NOLOAD), "XpuControl"))();
  return *control;
}

std::vector<Place> Devices() {
  std::vector<Place> devices = TestedPlaces();
  std::ranges::replace(devices, CPUPlace(), kXpu);
  return devices;
}

std::vector<Place> AllPlaces() {
  std::vector<Place> places = {CPUPlace(), kOtherXpu};
  for (Place device : Devices()) {
    places.push_back(device);
    places.push_back(Place::Pinned(device.backend()));
  }
  return places;
}

size_t InUse(Place place) { return phi::GetAllocator(place).stats().allocated; }

DenseTensor OnHost(const DenseTensor& tensor) { return phi::CopyTo(tensor, CPUPlace()); }

::testing::AssertionResult AllMatch(const std::vector<DenseTensor>& got,
                                    const std::vector<DenseTensor>& want) {
  for (size_t i = 0; i < want.size(); ++i) {
    ::testing::AssertionResult result = TensorsMatch(got.at(i), want[i]);
    if (!result) return result << " in output " << i;
  }
  return ::testing::AssertionSuccess();
}

DeviceTest::DeviceTest() {
  Restore();
  live_bytes_ = Xpu().live_bytes();
}

DeviceTest::~DeviceTest() {
  Restore();
  EXPECT_EQ(Xpu().live_bytes(), live_bytes_) << "the test leaks memory of the device";
}

void DeviceTest::Restore() {
  Xpu().Reset();
  for (Place place : AllPlaces()) phi::DeviceContextPool::Instance().Get(place)->Wait();
  for (Place place : AllPlaces()) {
    phi::Allocator& allocator = phi::GetAllocator(place);
    allocator.SetLimit(0);
    allocator.EmptyCache();
    allocator.ResetPeaks();
  }
}

}  // namespace skiff::testing

int main(int argc, char** argv) {
  ::testing::InitGoogleTest(&argc, argv);
  skiff::phi::LoadPlugin(SKIFF_XPU_PLUGIN);
  return RUN_ALL_TESTS();
}
