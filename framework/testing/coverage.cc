#include "skiff/framework/testing/coverage.h"

#include <cstdlib>
#include <mutex>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_split.h"
#include "hwy/targets.h"
#include "skiff/framework/testing/op_test.h"

namespace skiff::testing {
namespace {

// Asked once, since the answer is only the chosen target while one is chosen.
const std::vector<int64_t>& SimdTargets() {
  static const std::vector<int64_t> targets = hwy::SupportedAndGeneratedTargets();
  return targets;
}

struct Tested {
  std::mutex mutex;
  std::set<std::string> types;
};

Tested& TestedSoFar() {
  static Tested tested;
  return tested;
}

}  // namespace

std::vector<std::string> SimdTargetNames() {
  std::vector<std::string> names;
  for (int64_t target : SimdTargets()) names.emplace_back(hwy::TargetName(target));
  return names;
}

void ForEachSimdTarget(const std::function<void()>& action) {
  const absl::Cleanup restore = [] { hwy::SetSupportedTargetsForTest(0); };
  for (int64_t target : SimdTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    try {
      action();
    } catch (phi::EnforceNotMet& error) {
      error.AddContext(phi::Format("with the instruction set %s", hwy::TargetName(target)));
      throw;
    }
  }
}

const std::vector<phi::Place>& TestedPlaces() {
  static const std::vector<phi::Place> places = [] {
    std::vector<phi::Place> found = {phi::CPUPlace()};
    const char* devices = std::getenv("SKIFF_TEST_DEVICES");
    for (const auto name : absl::StrSplit(devices ? devices : "", ',', absl::SkipEmpty())) {
      found.push_back(phi::GetAllocator(phi::ParsePlace(std::string(name))).place());
    }
    return found;
  }();
  return places;
}

void NoteTested(const std::string& type) {
  const std::lock_guard lock(TestedSoFar().mutex);
  TestedSoFar().types.insert(type);
}

std::set<std::string> TestedOperators() {
  const std::lock_guard lock(TestedSoFar().mutex);
  return TestedSoFar().types;
}

}  // namespace skiff::testing
