#include <cstdio>

#include "skiff/framework/registry/op_info.h"
#include "tests/support/op_test.h"

namespace skiff::testing {
namespace {

class EveryOperatorIsTested : public ::testing::Environment {
  void TearDown() override {
    const ::testing::UnitTest& tests = *::testing::UnitTest::GetInstance();
    if (tests.test_to_run_count() != tests.total_test_count()) return;
    const std::set<std::string> tested = TestedOperators();
    std::vector<std::string> untested;
    for (const auto& [type, info] : framework::OpInfoMap::Instance().map()) {
      if (!tested.contains(type)) untested.push_back(type);
    }
    EXPECT_TRUE(untested.empty()) << "no test runs " << phi::Print(untested);
  }
};

}  // namespace
}  // namespace skiff::testing

int main(int argc, char** argv) {
  ::testing::InitGoogleTest(&argc, argv);
  ::testing::AddGlobalTestEnvironment(new skiff::testing::EveryOperatorIsTested);
  skiff::testing::TestedPlaces();  // Loads their kernels.
  std::printf("Vector kernels are tested on %s\n",
              skiff::phi::Print(skiff::testing::SimdTargetNames()).c_str());
  return RUN_ALL_TESTS();
}
