#include <cmath>
#include <random>

#include "tests/operators/fusion/pass_test.h"

namespace skiff::testing {
namespace {

constexpr const char* kAttention = "fused_head_attention";

class Attention : public PassTest {
 protected:
  // From [N, positions, heads, features], and back.
  std::string Swap(const std::string& x) { return Transpose(x, {0, 2, 1, 3}); }
  std::string Heads(const char* name) { return Swap(p_.Input(name, 4)); }
  std::string Product(const std::string& x, const std::string& y, bool transpose_y = false) {
    return p_.Binary("matmul_v2", x, y, {{"trans_y", transpose_y}});
  }
  std::string Mix(const std::string& scores, const std::string& v) {
    return Swap(Product(p_.Unary("softmax", scores), v));
  }

  // What nn.MultiHeadAttention exports.
  void BuildMasked(int mask_rank) {
    const auto scores = Product(Scale(Heads("q"), 0.7F), Heads("k"), true);
    p_.Fetch(Mix(Add(scores, p_.Input("mask", mask_rank)), Heads("v")));
  }
  static FeedMap Feeds(const DDim& q, const DDim& k, const DDim& v, const DDim& mask) {
    return {
        {"q", Random(q, 1)}, {"k", Random(k, 2)}, {"v", Random(v, 3)}, {"mask", Random(mask, 4)}};
  }
};

TEST_F(Attention, IsOneStepAtAnySize) {
  BuildMasked(4);
  std::mt19937 engine(5);
  const auto pick = [&](const Longs& choices) { return choices[engine() % choices.size()]; };
  for (int trial = 0; trial < 40; ++trial) {
    SCOPED_TRACE(trial);
    const int64_t batch = pick({1, 2});
    const int64_t heads = pick({1, 3});
    const int64_t queries = pick({1, 2, 7, 24, 101});
    const int64_t keys = pick({1, 3, 8, 17, 40, 83});
    const int64_t depth = pick({1, 2, 4, 15, 33});
    const DDim mask = {pick({1, batch}), pick({1, heads}), pick({1, queries}),
                       pick({1, keys, keys})};
    EXPECT_EQ(CheckedSteps(Feeds({batch, queries, heads, depth}, {batch, keys, heads, depth},
                                 {batch, keys, heads, pick({1, 8, 15, 85})}, mask)),
              Names{kAttention});
  }
  CheckedSteps(Feeds({1, 30, 1, 520}, {1, 530, 1, 520}, {1, 530, 1, 3}, {1, 1, 30, 530}));
}

TEST_F(Attention, BroadcastsAsTheProductsAndTheSumDo) {
  BuildMasked(2);
  CheckedSteps(Feeds({2, 5, 3, 4}, {1, 6, 1, 4}, {2, 6, 1, 3}, {5, 6}));
  CheckedSteps(Feeds({1, 5, 1, 4}, {1, 6, 1, 4}, {2, 6, 3, 3}, {1, 6}));
  CheckedSteps(Feeds({2, 1, 3, 4}, {2, 1, 3, 4}, {2, 6, 3, 3}, {5, 6}));
}

TEST_F(Attention, TakesEmptySequencesAndHeads) {
  BuildMasked(0);
  CheckedSteps(Feeds({2, 0, 3, 4}, {2, 6, 3, 4}, {2, 6, 3, 5}, {}));
  CheckedSteps(Feeds({2, 5, 3, 4}, {2, 0, 3, 4}, {2, 0, 3, 5}, {}));
  CheckedSteps(Feeds({2, 5, 3, 0}, {2, 6, 3, 0}, {2, 6, 3, 5}, {}));
}

TEST_F(Attention, KeepsNanAndInfinityToTheirOwnRows) {
  BuildMasked(2);
  FeedMap feeds = Feeds({1, 6, 2, 3}, {1, 3, 2, 3}, {1, 3, 2, 3}, {});
  constexpr float kOut = -INFINITY;
  feeds["mask"] = Tensor<float>(
      {6, 3}, {0, kOut, 0, kOut, kOut, kOut, NAN, 0, 0, 0, 0, INFINITY, -1e9F, 0, -1e9F, 0, 0, 0});
  feeds["q"].data<float>()[30] = NAN;  // In the last query.
  CheckedSteps(feeds);
  feeds["k"].data<float>()[3] = INFINITY;
  feeds["v"].data<float>()[1] = NAN;
  CheckedSteps(feeds);
}

TEST_F(Attention, RefusesSizesThatTheOriginalsRefuse) {
  BuildMasked(2);
  ExpectRefusedEitherWay(Feeds({1, 5, 2, 4}, {1, 6, 2, 3}, {1, 6, 2, 4}, {1, 1}),
                         "cannot multiply");
  ExpectRefusedEitherWay(Feeds({1, 5, 2, 4}, {1, 6, 2, 4}, {1, 7, 2, 4}, {1, 1}), "cannot");
  ExpectRefusedEitherWay(Feeds({1, 5, 2, 4}, {1, 6, 3, 4}, {1, 6, 2, 4}, {1, 1}), "broadcast");
  ExpectRefusedEitherWay(Feeds({1, 5, 2, 4}, {1, 6, 2, 4}, {1, 6, 2, 4}, {5, 5}), "broadcast");
}

TEST_F(Attention, ReadsSlicesOfOneProjectionWhereTheyLie) {
  const auto x = p_.Input("x", 3);
  const auto split =
      p_.Op("reshape2",
            {{"X", {x}}, {"ShapeTensor", {Size(0), SizeOf(x, 1), Size(3), Size(2), Size(15)}}});
  const auto qkv = Transpose(split, {2, 0, 3, 1, 4});
  const auto scores =
      p_.Binary("matmul", Pick(qkv, 2), Transpose(Pick(qkv, 0), {0, 1, 3, 2}), {{"alpha", 0.5F}});
  const auto weights = p_.Unary("dropout", p_.Unary("softmax", Multiply(p_.Weight({1}), scores)),
                                {{"is_test", true}, {"dropout_prob", 0.25F}});
  p_.Fetch(Swap(Product(weights, Pick(qkv, 1))));
  EXPECT_EQ(CheckedSteps({{"x", Random({2, 11, 90}, 1)}}),
            (Names{"shape", "slice", "reshape2", kAttention}));
}

TEST_F(Attention, ReadsUnboundPartsAndLeavesThoseThatOthersWant) {
  const auto qkv = Transpose(Reshape(p_.Input("x", 3), {0, 0, 2, 3, 5}), {3, 0, 2, 1, 4});
  p_.AppendOp({"unbind", {{"X", {qkv}}}, {{"Out", {"q", "k", "v"}}}});
  p_.Fetch(Mix(Product("q", "k", true), "v"));
  const FeedMap feeds = {{"x", Random({2, 9, 30}, 1)}};
  EXPECT_EQ(CheckedSteps(feeds), (Names{"reshape2", kAttention}));
  p_.Fetch("k");
  EXPECT_EQ(CountSteps(kAttention, feeds), 1);
}

TEST_F(Attention, LeavesAShiftOfTheQueriesInPlace) {
  const auto x = Heads("x");
  p_.Fetch(Mix(Product(Scale(x, 2, 1), x, true), x));
  EXPECT_EQ(CheckedSteps({{"x", Random({1, 5, 2, 3}, 1)}}),
            (Names{"transpose2", "scale", kAttention}));
}

TEST_F(Attention, OtherPatternsAreLeftAlone) {
  const auto x = p_.Input("x", 4);
  const auto scores = [&] { return Product(x, x, true); };
  const auto fetched = [&](const std::string& value) {
    p_.Fetch(value);
    return value;
  };
  p_.Fetch(Mix(fetched(scores()), x));
  p_.Fetch(Swap(Product(fetched(p_.Unary("softmax", scores())), x)));
  p_.Fetch(Swap(Product(p_.Unary("softmax", scores(), {{"axis", 2}}), x)));
  p_.Fetch(Swap(Product(Scale(p_.Unary("softmax", scores()), 1, 1), x)));
  p_.Fetch(Transpose(Product(p_.Unary("softmax", scores()), x), {0, 3, 1, 2}));
  p_.Fetch(Mix(Add(scores(), p_.Weight({4}), 2), x));
  p_.Fetch(Mix(Product(x, x), x));
  p_.Fetch(Mix(p_.Binary("matmul_v2", x, x, {{"trans_x", true}, {"trans_y", true}}), x));
  p_.Fetch(Swap(Product(p_.Unary("softmax", scores(), {{"op_device", "cpu"}}), x)));
  const auto wide = p_.Unary("cast", x, {{"out_dtype", DataType::FLOAT64}});
  p_.Fetch(Mix(Product(wide, wide, true), wide));
  EXPECT_EQ(CountSteps(kAttention, {{"x", Random({2, 4, 4, 4}, 1)}}), 0);
}

TEST_F(Attention, AllocatesNothingOnceWarm) {
  BuildMasked(2);
  const auto predictor = p_.Deploy();
  Predict(predictor.get(), Feeds({2, 99, 4, 16}, {2, 70, 4, 16}, {2, 70, 4, 16}, {99, 70}));
  predictor->Run();
  EXPECT_EQ(CountAllocations([&] { predictor->Run(); }), 0);
}

TEST(HeadAttention, RefusesAxesAndPartsThatItsInputsLack) {
  const auto with_inputs = [](OpTest&& test) -> OpTest& {
    return test.Input("Q", Iota({1, 1, 1, 2}))
        .Input("K", Iota({1, 1, 1, 2}))
        .Input("V", Iota({1, 1, 1, 2}));
  };
  with_inputs(OpTest(kAttention)).Attr("k_axes", Ints{0, 1, 1}).ExpectRefusal("has no heads");
  with_inputs(OpTest(kAttention)).Attr("v_axes", Ints{0, 1, 7}).ExpectRefusal("has no heads");
  with_inputs(OpTest(kAttention)).Attr("parts", Ints{1, 0, 0}).ExpectRefusal("has no part 1");
}

}  // namespace
}  // namespace skiff::testing
