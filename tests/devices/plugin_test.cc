// The loader. command_test.py has the plug-ins that it accepts, since those cannot be taken back.

#include "skiff/phi/backends/plugin.h"

#include "skiff/framework/registry/op_info.h"
#include "skiff/phi/backends/device_manager.h"
#include "skiff/phi/common/version.h"
#include "skiff/phi/core/kernel_factory.h"
#include "tests/devices/device_test.h"

namespace skiff::testing {
namespace {

std::string Registries() {
  const phi::KernelFactory& kernels = phi::KernelFactory::Instance();
  return phi::Format("%s; %d operators; %d relu; %d duplicate; InferMeta: %d",
                     phi::DeviceManager::Instance().backends(),
                     framework::OpInfoMap::Instance().map().size(), kernels.Kernels("relu").size(),
                     kernels.Kernels("duplicate").size(),
                     kernels.FindInferMeta("duplicate") != nullptr);
}

// Twice, since a library's registrars run only the first time.
void ExpectRefusal(const std::string& name, const std::string& pattern) {
  const std::string before = Registries();
  for (int attempt = 0; attempt < 2; ++attempt) {
    EXPECT_TRUE(Refuses([&] { phi::LoadPlugin(SKIFF_TEST_PLUGINS "/" + name + ".so"); }, pattern));
    EXPECT_EQ(Registries(), before);
  }
}

TEST(Loader, RefusesAnotherVersionOfTheInterfaceAndNamesBoth) {
  ExpectRefusal("future", "future.so has version 99 of the device .* this Skiff has version 1");
}

TEST(Loader, RefusesKernelsThatWereBuiltForAnotherSkiff) {
  ExpectRefusal("outdated", "built for Skiff 0.0.1 cannot join Skiff " SKIFF_VERSION);
}

TEST(Loader, NamesTheMemberThatADeviceLacks) {
  ExpectRefusal("incomplete", "lacks `record_event`");
}

TEST(Loader, RefusesWhatIsNoPlugin) {
  ExpectRefusal("nothing", "no device, kernel or operator for Skiff.*nothing.so");
  ExpectRefusal("absent", "cannot load the plug-in .*absent.so.*No such file");
  EXPECT_TRUE(
      Refuses([] { phi::LoadPlugin("README.md"); }, "README.md: it is not a shared library"));
}

TEST(Loader, TakesNothingOfAPluginOneOfWhoseKernelsClashes) {
  ExpectRefusal("clash", "kernel relu .* is registered twice.*new_operator.cc.*clash.so");
}

TEST(Loader, RefusesASecondPluginForOneDevice) {
  const SkiffDevice rival = phi::DeviceManager::Instance().Get(kXpu);
  EXPECT_TRUE(Refuses([&] { phi::DeviceManager::Instance().Add(rival, "rival.so"); },
                      "device xpu is served twice: by .*xpu.so and by rival.so"));
}

TEST(Loader, ChangesNothingWhenAFileIsLoadedAgain) {
  const std::string before = Registries();
  phi::LoadPlugin("./" SKIFF_XPU_PLUGIN);
  EXPECT_EQ(Registries(), before);
}

TEST(PlaceNames, AreReadAsTheyAreWritten) {
  for (Place place : AllPlaces()) EXPECT_EQ(phi::ParsePlace(ToString(place)), place);
  EXPECT_EQ(phi::ParsePlace("XPU"), kXpu);
  for (const char* text : {"xpu:", "xpu:-1", "xpu:one", "xpu:0:0", "xpu:99999999999"}) {
    EXPECT_TRUE(Refuses([&] { phi::ParsePlace(text); }, "is no place")) << text;
  }
  for (const char* text : {"", ":0", "../xpu", "_pinned"}) {
    EXPECT_TRUE(Refuses([&] { phi::ParsePlace(text); }, "is no name of a device")) << text;
  }
}

}  // namespace
}  // namespace skiff::testing
