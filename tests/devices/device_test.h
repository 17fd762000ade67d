// For the tests in this folder, which run with the plug-in of xpu/ loaded.
#pragma once

#include <vector>

#include "tests/devices/xpu/control.h"
#include "tests/support/programs.h"

namespace skiff::testing {

using phi::CPUPlace;
using phi::Place;
using xpu::Fault;

inline constexpr Place kXpu = phi::XPUPlace(0);
inline constexpr Place kOtherXpu = phi::XPUPlace(1);
inline constexpr Place kXpuPinned = Place::Pinned(phi::Backend::XPU);
inline const AttributeMap kOnCpu = {{"op_device", "cpu"}};

xpu::Control& Xpu();

// xpu:0, and each device of SKIFF_TEST_DEVICES.
std::vector<Place> Devices();
// The CPU, both XPUs, the other devices, and the pinned memory of each kind.
std::vector<Place> AllPlaces();

// Bytes in use, as the place's allocator counts them.
size_t InUse(Place place);
DenseTensor OnHost(const DenseTensor& tensor);
::testing::AssertionResult AllMatch(const std::vector<DenseTensor>& got,
                                    const std::vector<DenseTensor>& want);

// A test starts with empty caches and a device that behaves, and fails if it leaks memory there.
class DeviceTest : public ::testing::Test {
 protected:
  DeviceTest();
  ~DeviceTest() override;

  // Also clears the log, lifts limits and forgets peaks.
  static void Restore();

 private:
  int64_t live_bytes_;
};

}  // namespace skiff::testing
