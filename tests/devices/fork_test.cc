#include "skiff/phi/core/device_context.h"
#include "tests/devices/device_test.h"
#include "tests/support/in_child.h"

namespace skiff::testing {
namespace {

using Fork = DeviceTest;

TEST_F(Fork, ADeviceThatTheParentOpenedGivesTheChildAnErrorAndGoesOnServingTheParent) {
  TestProgram p;
  p.Fetch(p.Unary("relu", p.Input("x", 1)));
  const FeedMap feeds = {{"x", Iota({5})}};
  const std::string cause = "opened before this process was forked";
  for (const Place device : Devices()) {
    auto predictor = p.DeployOn(device);
    Predict(predictor.get(), feeds);

    EXPECT_TRUE(PassesInChild([&] {
      EXPECT_TRUE(Refuses([&] { Predict(predictor.get(), feeds); }, cause));
      EXPECT_TRUE(Refuses([&] { phi::CopyTo(Iota({5}), device); }, cause));
      predictor.reset();
      EXPECT_TRUE(AllMatch(Predict(p.DeployOn(CPUPlace()).get(), feeds), {Iota({5})}));
    }));

    EXPECT_TRUE(AllMatch(Predict(predictor.get(), feeds), {Iota({5})}));
  }
}

}  // namespace
}  // namespace skiff::testing
