// Arguments that no exporter writes, and that a kernel would trust.
#include "tests/support/programs.h"

namespace skiff::testing {
namespace {

TEST(UntrustedArguments, OnlyAScalarsGradientMayHaveAnotherRank) {
  for (const DDim& dims : {DDim{1}, DDim::Filled(9, 1)}) {
    TestProgram p;
    const auto out = p.Unary("squeeze2", p.Input("out", dims.size()), {{"axes", Ints{0}}});
    p.AppendOp({"pool2d_grad",
                {{"X", {p.Input("x", 4)}}, {"Out", {out}}, {"Out@GRAD", {out}}},
                {{"X@GRAD", {"grad"}}},
                {{"pooling_type", "max"}, {"ksize", Ints{1, 1}}}});
    p.Fetch("grad");
    const FeedMap feeds = {{"x", Iota({1, 1, 1, 1})}, {"out", Iota(dims)}};
    EXPECT_TRUE(Refuses([&] { Predict(p.Deploy().get(), feeds); }, "Out must have shape"));
  }
}

TEST(UntrustedArguments, AKernelIsNotGivenAnotherDtypeThanItWasChosenFor) {
  TestProgram p;
  p.mutable_program()->MutableBlock(0)->Var("chosen")->SetDataType(DataType::FLOAT64);
  p.AppendOp(
      {"select_input",
       {{"X", {p.Input("wide", 1, DataType::FLOAT64), p.Input("narrow", 1, DataType::UINT8)}},
        {"Mask", {p.Input("index", 0, DataType::INT32)}}},
       {{"Out", {"chosen"}}}});
  p.Fetch(p.Binary("elementwise_add", "chosen", "chosen"));
  const FeedMap feeds = {{"wide", Converted(Iota({1}), DataType::FLOAT64)},
                         {"narrow", Converted(Iota({4096}, 0, 0), DataType::UINT8)},
                         {"index", Tensor<int>({}, {1})}};
  EXPECT_TRUE(Refuses([&] { Predict(p.Deploy().get(), feeds); },
                      "input X is uint8, but its kernel was chosen for float64"));
}

TEST(UntrustedArguments, DropoutsSeedIsNotTakenForItsInput) {
  TestProgram p;
  const auto seed = p.Conv(p.Input("image", 4), {1, 1, 1, 1});
  p.Fetch(p.Op("dropout", {{"X", {p.Input("x", 1)}}, {"Seed", {seed}}}));
  const FeedMap feeds = {{"image", Iota({1, 1, 1, 1})}, {"x", Iota({9})}};
  EXPECT_TRUE(
      TensorsMatch(Predict(p.Deploy().get(), feeds)[0], Predict(p.Deploy(false).get(), feeds)[0]));
}

TEST(UntrustedArguments, PriorBoxTakesNoEndlessLists) {
  OpTest("prior_box")
      .Input("Input", Iota({1, 1, 1, 1}))
      .Input("Image", Iota({1, 1, 1, 1}))
      .Attr("min_sizes", Floats{1})
      .Attr("aspect_ratios", Floats(1025, 2))
      .Attr("variances", Floats(4, 1))
      .ExpectRefusal("at most 1024 numbers each, not 1 and 1025");
}

TEST(UntrustedArguments, AnArrayDoesNotGrowByGapAfterGap) {
  TestProgram p;
  const auto x = p.Input("x", 0);
  for (const int64_t i : {60000, 120000}) {
    const auto position = p.Constant(Tensor<int64_t>({}, {i}));
    p.AppendOp({"write_to_array", {{"X", {x}}, {"I", {position}}}, {{"Out", {"array"}}}});
  }
  p.Fetch(p.Unary("lod_array_length", "array"));
  EXPECT_TRUE(Refuses(
      [&] {
        Predict(p.Deploy().get(), {{"x", Iota({})}});
      },
      "cannot write element 120000 of an array of 60001"));
}

}  // namespace
}  // namespace skiff::testing
