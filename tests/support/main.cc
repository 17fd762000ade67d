#include <set>

#include "skiff/framework/registry/op_info.h"
#include "tests/support/op_test.h"

namespace skiff::testing {
namespace {

std::set<std::string>& Tested() {
  static std::set<std::string> types;
  return types;
}

class EveryOperatorIsTested : public ::testing::Environment {
  void TearDown() override {
    const ::testing::UnitTest& tests = *::testing::UnitTest::GetInstance();
    if (tests.test_to_run_count() != tests.total_test_count()) return;
    std::vector<std::string> untested;
    for (const auto& [type, info] : framework::OpInfoMap::Instance().map()) {
      if (!Tested().contains(type)) untested.push_back(type);
    }
    EXPECT_TRUE(untested.empty()) << "no test runs " << phi::Print(untested);
  }
};

}  // namespace

void NoteTested(const std::string& type) { Tested().insert(type); }

}  // namespace skiff::testing

int main(int argc, char** argv) {
  ::testing::InitGoogleTest(&argc, argv);
  ::testing::AddGlobalTestEnvironment(new skiff::testing::EveryOperatorIsTested);
  skiff::testing::TestedPlaces();  // Loads their kernels.
  return RUN_ALL_TESTS();
}
