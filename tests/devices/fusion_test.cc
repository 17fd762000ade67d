#include <algorithm>

#include "tests/devices/device_test.h"

namespace skiff::testing {
namespace {

using FusionOnADevice = DeviceTest;

TEST_F(FusionOnADevice, TakesOnlyWorkThatWouldFallBackAnyway) {
  TestProgram p;
  const auto x = p.Input("x", 4);
  p.Fetch(p.Unary("relu", p.BatchNorm(x, 2)));
  const auto weights = p.Unary("softmax", p.Binary("matmul_v2", x, x, {{"trans_y", true}}));
  p.Fetch(p.Unary("transpose2", p.Binary("matmul_v2", weights, x), {{"axis", Ints{0, 2, 1, 3}}}));

  const auto predictor = p.DeployOn(kXpu);
  const Names steps = StepTypes(*predictor);
  EXPECT_EQ(std::ranges::count(steps, "relu"), 1);
  EXPECT_EQ(std::ranges::count(steps, "fused_head_attention"), 1);
  const FeedMap feeds = {{"x", Random({1, 2, 3, 4}, 1)}};
  EXPECT_TRUE(AllMatch(Predict(predictor.get(), feeds), Predict(p.Deploy(false).get(), feeds)));
}

}  // namespace
}  // namespace skiff::testing
