// What Paddle 2.6 demands of a saved program. Skiff follows it for such files, so running the
// result here shows what Paddle 2.6 would answer.
#include <cmath>
#include <limits>

#include "skiff/framework/io/paddle2/export.h"
#include "tests/framework/io/pir_text.h"

namespace skiff::testing::pir {
namespace {

using framework::AttrType;
using framework::OpDesc;
using framework::ProgramDesc;

const std::string kFloats = Type("f32", {-1});

ProgramDesc Saved(const ProgramDesc& program) {
  return framework::ParseProgram(
      SerializeProgram(ExportForPaddle2(program), framework::ProgramFormat::kBinary));
}

ProgramDesc Saved(const Texts& ops) { return Saved(Load(ops)); }

// A program of one operator, from X to Out.
ProgramDesc Single(const char* type, const DDim& dims, framework::AttributeMap attrs) {
  ProgramDesc program;
  for (const char* name : {"x", "out"}) {
    program.MutableBlock(0)->Var(name)->SetDataType(DataType::FLOAT32);
    program.MutableBlock(0)->Var(name)->SetShape(dims);
  }
  program.MutableBlock(0)->AppendOp(
      OpDesc(type, {{"X", {"x"}}}, {{"Out", {"out"}}}, std::move(attrs)));
  program.AddFeedTarget("x");
  program.AddFetchTarget("out");
  return program;
}

TEST(Paddle2, AttributesGetPaddlesTypesAndDefaults) {
  const OpDesc scale =
      FindOp(Saved(Single("scale", {2}, {{"scale", 2}, {"bias_after_scale", 0}})), "scale");
  EXPECT_EQ(scale.GetAttr("scale").Get<float>(), 2);
  EXPECT_EQ(scale.GetAttr("bias").Get<float>(), 0);
  EXPECT_FALSE(scale.GetAttr("bias_after_scale").Get<bool>());
}

TEST(Paddle2, OutputsForTrainingAreNamed) {
  const ProgramDesc program = Saved(Single("reshape2", {2}, {{"shape", Longs{1, 2}}}));
  const OpDesc reshape = FindOp(program, "reshape2");
  EXPECT_EQ(reshape.GetAttr("shape").Get<Ints>(), (Ints{1, 2}));
  ASSERT_EQ(reshape.Output("XShape").size(), 1U);
  EXPECT_NE(program.Block(0).FindVar(reshape.Output("XShape")[0]), nullptr);
}

TEST(Paddle2, ComputedAttributesMoveToTheirSlots) {
  const ProgramDesc program =
      Saved({Data(1, "x", kFloats), Data(2, "start", Type("i64", {1})),
             FullIntArray(3, {std::numeric_limits<int64_t>::max()}),
             Op("1.slice", {1, 2, 3}, {{4, kFloats}}, {Integers("axes", {0})}), Fetch(4)});
  const OpDesc slice = FindOp(program, "slice");
  EXPECT_EQ(slice.Input("StartsTensor"), Texts{"start"});
  EXPECT_EQ(slice.GetAttr("starts").type(), AttrType::kInts);
  EXPECT_EQ(slice.GetAttr("ends").Get<Ints>(), Ints{std::numeric_limits<int>::max()});
  EXPECT_TRUE(TensorsMatch(
      Results(program, {{"x", Iota({4})}, {"start", Tensor<int64_t>({1}, {1})}})[0], Iota({3}, 1)));
}

TEST(Paddle2, ComputedAxesOfASumStayAnAttribute) {
  const OpDesc sum = FindOp(Saved({Data(1, "x", kFloats), Data(2, "axis", Type("i64", {1})),
                                   Op("1.sum", {1, 2}, {{3, kFloats}}), Fetch(3)}),
                            "reduce_sum");
  EXPECT_EQ(sum.GetAttr("dim").type(), AttrType::kVar);
  EXPECT_TRUE(sum.Input("AxisTensor").empty());
}

TEST(Paddle2, LargeIntegersStayExact) {
  constexpr int64_t kLarge = (int64_t{1} << 40) + 1;
  const ProgramDesc program =
      Saved({Full(1, kLarge), FullIntArray(2, {kLarge}), Fetch(1), Fetch(2, 1)});
  EXPECT_EQ(FindOp(program, "assign_value").GetAttr("int64_values").Get<Longs>(), Longs{kLarge});
  for (const DenseTensor& result : Results(program, {}))
    EXPECT_EQ(result.data<int64_t>()[0], kLarge);
}

TEST(Paddle2, ShapeIsCastToInt64) {
  const ProgramDesc program =
      Saved({Data(1, "x", kFloats), Op("1.shape64", {1}, {{2, Type("i64", {1})}}), Fetch(2)});
  EXPECT_EQ(OpTypes(program), (Texts{"shape", "cast"}));
  EXPECT_TRUE(TensorsMatch(Results(program, {{"x", Iota({5})}})[0], Tensor<int64_t>({1}, {5})));
}

TEST(Paddle2, HalvesStillRoundToEven) {
  const ProgramDesc program =
      Saved({Data(1, "x", kFloats), Op("1.round", {1}, {{2, kFloats}}), Fetch(2)});
  EXPECT_FALSE(FindOp(program, "round").HasAttr("halves_to_even"));
  EXPECT_TRUE(
      TensorsMatch(Results(program, {{"x", Tensor<float>({5}, {0.5, 1.5, -2.5, 2.6, 1.2})}})[0],
                   Tensor<float>({5}, {0, 2, -2, 3, 1})));
}

TEST(Paddle2, MaximumStillKeepsNanAndEqualStaysStrict) {
  const auto results = Results(
      Saved({Data(1, "x", kFloats), Data(2, "y", kFloats), Op("1.maximum", {1, 2}, {{3, kFloats}}),
             Op("1.equal", {1, 2}, {{4, Type("bool", {-1})}}), Fetch(3), Fetch(4, 1)}),
      {{"x", Tensor<float>({4}, {NAN, 1, 0, 2})}, {"y", Tensor<float>({4}, {1, NAN, 1e-9, 2})}});
  EXPECT_TRUE(TensorsMatch(results[0], Tensor<float>({4}, {NAN, NAN, 1e-9, 2})));
  EXPECT_TRUE(TensorsMatch(results[1], Tensor<bool>({4}, {false, false, false, true})));
}

TEST(Paddle2, NegativeStepsStillFollowPython) {
  const ProgramDesc program = Saved(
      {Data(1, "x", kFloats), FullIntArray(2, {3}), Data(3, "end", Type("i64", {1})),
       FullIntArray(4, {-1}),
       Op("1.strided_slice", {1, 2, 3, 4}, {{5, kFloats}}, {Integers("axes", {0})}), Fetch(5)});
  for (const auto& [end, count] : {std::pair{0, 3}, {-1, 0}, {-100, 4}}) {
    EXPECT_TRUE(
        TensorsMatch(Results(program, {{"x", Iota({5})}, {"end", Tensor<int64_t>({1}, {end})}})[0],
                     Iota({count}, 3, -1)));
  }
}

TEST(Paddle2, NegativeAxesAndIndicesAreCountedFromTheEnd) {
  const std::string matrix = Type("f32", {-1, -1});
  const ProgramDesc program =
      Saved({Data(1, "x", matrix), Data(2, "index", Type("i64", {-1})), Full(3, -1),
             Op("1.gather", {1, 2, 3}, {{4, matrix}}), Fetch(4)});
  const OpDesc gather = FindOp(program, "gather");
  EXPECT_EQ(gather.GetAttr("axis").Get<int>(), 1);
  framework::Scope scope;
  const auto results = framework::Executor().Run(
      program, &scope, {{"x", Iota({2, 3})}, {"index", Tensor<int64_t>({3}, {-1, 0, -3})}},
      gather.Input("Index"));
  EXPECT_TRUE(TensorsMatch(results[0], Tensor<int64_t>({3}, {2, 0, 0})));
}

TEST(Paddle2, RetiredOperatorsAreReplaced) {
  const ProgramDesc old =
      Single("pad2d", {1, 1, 2, 2}, {{"paddings", Ints{1, 0, 0, 2}}, {"mode", "edge"}});
  EXPECT_EQ(OpTypes(Saved(old)), (Texts{"unsqueeze2", "pad3d", "squeeze2"}));
  const framework::FeedMap feeds = {{"x", Iota({1, 1, 2, 2})}};
  EXPECT_TRUE(TensorsMatch(Results(Saved(old), feeds)[0], Results(old, feeds)[0]));
}

TEST(Paddle2, WhatItWouldAnswerDifferentlyIsRefused) {
  const std::string x = Data(1, "x", kFloats);
  EXPECT_TRUE(Refuses(
      [&] {
        Saved({x, Op("1.no_such", {1}, {{2, kFloats}})});
      },
      "lacks the PIR operator no_such"));
  EXPECT_TRUE(Refuses(
      [&] {
        Saved(Single("thresholded_relu", {2}, {{"value", 1.0F}}));
      },
      "Paddle 2.6 has no thresholded_relu with a value"));
}

TEST(Paddle2, AnUnknownOperatorFromPaddle2IsKeptAsItWas) {
  const OpDesc op = FindOp(Saved(Single("my_op", {2}, {{"seed", int64_t{1}}})), "my_op");
  EXPECT_EQ(op.GetAttr("seed").type(), AttrType::kLong);
}

}  // namespace
}  // namespace skiff::testing::pir
