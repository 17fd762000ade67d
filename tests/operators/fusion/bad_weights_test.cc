// Where a rank is unknown, InferMeta's refusal waits for Reshape. Passes and packers then meet
// weights and attributes that nothing has checked.
#include <limits>

#include "tests/operators/fusion/pass_test.h"

namespace skiff::testing {
namespace {

constexpr int kMost = std::numeric_limits<int>::max();

class BadWeights : public PassTest {
 protected:
  // Only Reshape can tell which sizes are 1.
  std::string OfUnknownRank() { return p_.Unary("squeeze2", p_.Input("x", 4)); }
  std::string Convolved(const std::string& type, const std::string& x, const DDim& filter,
                        AttributeMap attrs = {}) {
    return p_.Unary("relu", Scale(p_.Conv(x, filter, std::move(attrs), type), 2));
  }

  const FeedMap feeds_ = {{"x", Random({2, 2, 2, 2}, 0)}};
};

TEST_F(BadWeights, MoreGroupsThanFilters) {
  p_.Fetch(Convolved("conv2d_transpose", OfUnknownRank(), {2, 64, 3, 3}, {{"groups", kMost}}));
  ExpectRefusedEitherWay(feeds_, "does not divide into 2147483647 groups");
}

TEST_F(BadWeights, MoreGroupsThanFiltersInAFusedOperator) {
  p_.Fetch(
      Convolved("fused_conv2d_transpose", OfUnknownRank(), {2, 64, 3, 3}, {{"groups", kMost}}));
  ExpectRefusedEitherWay(feeds_, "does not divide into 2147483647 groups");
}

TEST_F(BadWeights, AnEmptyFilterWithCountlessChannels) {
  p_.Fetch(Convolved("fused_conv2d", OfUnknownRank(), {int64_t{1} << 40, 0, 1, 1}));
  ExpectRefusedEitherWay(feeds_, "Filter.* is empty");
}

TEST_F(BadWeights, StridesWithCountlessPhases) {
  p_.Fetch(Convolved("fused_conv2d_transpose", OfUnknownRank(), {2, 2, 1, 1},
                     {{"strides", Ints{kMost, kMost}}}));
  ExpectRefusedEitherWay(feeds_, "strides of at most 64");
}

TEST_F(BadWeights, AFilterWithFewerChannelsThanAPyramid) {
  const auto x = p_.Input("x", 4);
  const auto low =
      p_.Unary("nearest_interp_v2", p_.Conv(x, {4096, 2, 1, 1}, {{"strides", Ints{2, 2}}}),
               {{"scale", Floats{2}}, {"interp_method", "nearest"}, {"align_corners", false}});
  // The first convolution gives its result a rank when it is fused, and the second then knows more
  // than the concat does.
  const auto full = p_.Conv(p_.Conv(p_.Unary("squeeze2", x), {2, 2, 1, 1}), {2, 2, 3, 3},
                            {{"paddings", Ints{1, 1}}});
  p_.Fetch(p_.Conv(p_.Op("concat", {{"X", {low, full}}}, {{"axis", 1}}), {1, 1, 1, 1}));
  ExpectRefusedEitherWay(feeds_, "Input has 4098 channels");
}

TEST_F(BadWeights, AnArrayScaledByOneIsNotFetchedAsATensor) {
  const auto position = p_.Constant(Tensor<int64_t>({}, {0}));
  p_.Fetch(Scale(p_.Op("write_to_array", {{"X", {p_.Input("x", 4)}}, {"I", {position}}}), 1));
  ExpectRefusedEitherWay(feeds_, "no kernel");
}

TEST_F(BadWeights, AGradientOfAnOutputOfNoSize) {
  const auto x = p_.Input("x", 4);
  p_.AppendOp({"conv2d_transpose_grad",
               {{"Input", {x}}, {"Filter", {p_.Weight({2, 2, 1, 1})}}, {"Output@GRAD", {x}}},
               {{"Input@GRAD", {"grad"}}},
               {{"output_size", Ints{-1, -1}}}});
  p_.Fetch("grad");
  ExpectRefusedEitherWay(feeds_, "Output would have the shape \\[2, 2, -1, -1\\]");
}

}  // namespace
}  // namespace skiff::testing
