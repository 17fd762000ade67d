#include <algorithm>
#include <limits>

#include "tests/support/programs.h"

namespace skiff::testing {
namespace {

TEST(Denormals, AreZeroOnEveryThreadDuringARunAndNotAfterIt) {
  TestProgram p;
  p.Fetch(p.Unary("scale", p.Input("x", 1), {{"scale", 0.25F}}));
  constexpr int64_t kEnoughForAllThreads = 1 << 20;
  const volatile float smallest = std::numeric_limits<float>::min();
  const auto x = Tensor({kEnoughForAllThreads}, Floats(kEnoughForAllThreads, float{smallest}));

  const DenseTensor y = Predict(p.Deploy().get(), {{"x", x}})[0];

  EXPECT_EQ(std::count(y.data<float>(), y.data<float>() + y.numel(), 0.0F), y.numel());
  EXPECT_GT(smallest / 4, 0);
}

}  // namespace
}  // namespace skiff::testing
