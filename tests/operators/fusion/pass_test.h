#pragma once

#include <algorithm>

#include "tests/support/programs.h"

namespace skiff::testing {

// For the tests of a pass. The reference is the same program with passes off.
class PassTest : public ::testing::Test {
 protected:
  // Checks the answers on each instruction set, and returns the steps.
  Names CheckedSteps(const FeedMap& feeds) {
    const auto reference = p_.Deploy(false);
    const auto want = Predict(reference.get(), feeds);
    Names steps;
    ForEachSimdTarget([&] {
      const auto predictor = p_.Deploy();
      const auto got = Predict(predictor.get(), feeds);
      for (size_t i = 0; i < want.size(); ++i) {
        EXPECT_TRUE(TensorsMatch(got[i], want[i])) << "output " << i;
      }
      steps = StepTypes(*predictor);
    });
    return steps;
  }

  int64_t CountSteps(const std::string& type, const FeedMap& feeds) {
    return std::ranges::count(CheckedSteps(feeds), type);
  }

  void ExpectRefusedEitherWay(const FeedMap& feeds, const std::string& pattern) {
    for (const bool optimize : {false, true}) {
      EXPECT_TRUE(Refuses([&] { Predict(p_.Deploy(optimize).get(), feeds); }, pattern));
    }
  }

  std::string Scale(const std::string& x, float scale, float bias = 0) {
    return p_.Unary("scale", x, {{"scale", scale}, {"bias", bias}});
  }
  std::string Reshape(const std::string& x, const Ints& shape) {
    return p_.Unary("reshape2", x, {{"shape", shape}});
  }
  std::string Transpose(const std::string& x, const Ints& axes) {
    return p_.Unary("transpose2", x, {{"axis", axes}});
  }
  std::string Add(const std::string& x, const std::string& y, int axis = -1) {
    return p_.Binary("elementwise_add", x, y, {{"axis", axis}});
  }
  std::string Multiply(const std::string& x, const std::string& y) {
    return p_.Binary("elementwise_mul", x, y);
  }
  // x[index] along the axis, which is then dropped.
  std::string Pick(const std::string& x, int index, int axis = 0) {
    return p_.Op("slice", {{"Input", {x}}},
                 {{"axes", Ints{axis}},
                  {"starts", Ints{index}},
                  {"ends", Ints{index + 1}},
                  {"decrease_axis", Ints{axis}}});
  }
  // A size of x, as a tensor.
  std::string SizeOf(const std::string& x, int axis) {
    return Pick(p_.Op("shape", {{"Input", {x}}}), axis);
  }
  std::string Size(int size) { return p_.Constant(Tensor<int>({1}, {size})); }

  TestProgram p_;
};

}  // namespace skiff::testing
