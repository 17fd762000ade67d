#include "skiff/framework/testing/refusal.h"
#include "tests/support/op_test.h"

namespace skiff::testing {
namespace {

::testing::AssertionResult SuccessUnless(const std::string& failure) {
  return failure.empty() ? ::testing::AssertionSuccess() : ::testing::AssertionFailure() << failure;
}

}  // namespace

::testing::AssertionResult TensorsMatch(const DenseTensor& got, const DenseTensor& want,
                                        double tolerance) {
  return SuccessUnless(Mismatch(got, want, tolerance));
}

::testing::AssertionResult Refuses(const std::function<void()>& action,
                                   const std::string& pattern) {
  return SuccessUnless(MissingRefusal(action, pattern));
}

}  // namespace skiff::testing
