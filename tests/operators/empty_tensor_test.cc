// A tensor with a size of 0 takes no memory, however large its other sizes are. No kernel may walk
// along those, and nothing may be stored for each of their indices.
#include "tests/support/programs.h"

namespace skiff::testing {
namespace {

constexpr int64_t kHuge = int64_t{1} << 44;

DenseTensor Empty(const DDim& dims, DataType dtype = DataType::FLOAT32) { return {dtype, dims}; }
DenseTensor Zeros(const DDim& dims, DataType dtype = DataType::FLOAT32) {
  return Converted(Iota(dims, 0, 0), dtype);
}

// One output of one operator. OpTest would also lay the inputs out in other ways.
DenseTensor OutputOf(const std::string& type, const FeedMap& inputs, const AttributeMap& attrs,
                     const Names& output_slots) {
  TestProgram p;
  framework::OpDesc op(type, {}, {}, attrs);
  FeedMap feeds;
  for (const auto& [slot, tensor] : inputs) {
    op.SetInput(slot, {p.Input("in_" + slot, tensor.rank(), tensor.dtype())});
    feeds["in_" + slot] = tensor;
  }
  for (const std::string& slot : output_slots) op.SetOutput(slot, {slot});
  p.AppendOp(op);
  p.Fetch(output_slots[0]);
  return Predict(p.Deploy(false).get(), feeds)[0];
}

TEST(HugeEmptyTensor, HasStatisticsForEachChannel) {
  const DenseTensor x = Empty({kHuge, 2, 0});
  const DenseTensor vector = Iota({2});
  EXPECT_TRUE(
      TensorsMatch(OutputOf("batch_norm", {{"X", x}, {"Mean", vector}, {"Variance", vector}},
                            {{"use_global_stats", true}}, {"MeanOut", "Y"}),
                   vector));
  EXPECT_TRUE(
      TensorsMatch(OutputOf("affine_channel_grad", {{"X", x}, {"Scale", vector}, {"Out@GRAD", x}},
                            {{"data_layout", "NCHW"}}, {"Scale@GRAD", "X@GRAD"}),
                   Zeros({2})));
}

TEST(HugeEmptyTensor, IsPooledFromItsPadding) {
  const int64_t side = 1 << 22;
  EXPECT_EQ(
      OutputOf("pool2d", {{"X", Empty({1, 1, kHuge, 0})}},
               {{"pooling_type", "max"}, {"ksize", Longs{kHuge, 2}}, {"paddings", Ints{0, 1}}},
               {"Out"})
          .numel(),
      1);
  EXPECT_EQ(
      OutputOf(
          "pool3d", {{"X", Empty({1, 1, side, side, 0})}},
          {{"pooling_type", "avg"}, {"ksize", Longs{side, side, 2}}, {"paddings", Ints{0, 0, 1}}},
          {"Out"})
          .numel(),
      1);
}

TEST(HugeEmptyTensor, GoesThroughAChainOfConvolutions) {
  TestProgram p;
  const auto enlarged =
      p.Conv(p.Input("x", 4), {1, 1, 2, 2}, {{"strides", Ints{2, 2}}}, "conv2d_transpose");
  p.Fetch(
      p.Conv(enlarged, {1, 1, 1, 1}, {{"strides", Ints{1 << 30, 2}}, {"paddings", Ints{0, 1}}}));
  const auto predictor = p.Deploy();
  EXPECT_EQ(StepTypes(*predictor)[0], "fused_conv_chain");
  EXPECT_TRUE(TensorsMatch(Predict(predictor.get(), {{"x", Empty({1, 1, kHuge, 0})}})[0],
                           Zeros({1, 1, 1 << 15, 1})));
}

TEST(HugeEmptyTensor, GivesGradientsOfZero) {
  const auto check = [](const std::string& type, const FeedMap& inputs, const AttributeMap& attrs,
                        const std::string& slot) {
    const DenseTensor& x = inputs.at(slot);
    EXPECT_TRUE(
        TensorsMatch(OutputOf(type, inputs, attrs, {slot + "@GRAD"}), Zeros(x.dims(), x.dtype())))
        << type;
  };
  check("take_along_axis_grad",
        {{"Input", Iota({2, 2})},
         {"Index", Empty({kHuge, 0}, DataType::INT64)},
         {"Result@GRAD", Empty({kHuge, 0})}},
        {{"Axis", 0}}, "Input");
  check("matmul_v2_grad",
        {{"X", Iota({1, 2, 3})}, {"Y", Empty({kHuge, 3, 0})}, {"Out@GRAD", Empty({kHuge, 2, 0})}},
        {}, "X");
  const int most = (1 << 28) - 1;
  check("pad3d_grad",
        {{"X", Iota({1, 1, 1, 1, 1})}, {"Out@GRAD", Empty({1, 1, most + 1, most + 1, 0})}},
        {{"paddings", Ints{0, -1, 0, most, 0, most}}, {"mode", "replicate"}}, "X");
  const DenseTensor pooled = Empty({1, 1, (int64_t{1} << 31) - 1, 0});
  check("pool2d_grad", {{"X", Iota({1, 1, 1, 1})}, {"Out", pooled}, {"Out@GRAD", pooled}},
        {{"pooling_type", "avg"}, {"ksize", Ints{1, 2}}, {"paddings", Ints{(1 << 30) - 1, 0}}},
        "X");
}

TEST(HugeEmptyTensor, IsMultipliedInFloat64) {
  const DenseTensor rows = Empty({kHuge, 0}, DataType::FLOAT64);
  const DenseTensor padding = Zeros({4, 4}, DataType::FLOAT64);
  EXPECT_TRUE(TensorsMatch(
      OutputOf("fc_grad", {{"Input", rows}, {"W", padding}, {"Out", rows}, {"Out@GRAD", rows}},
               {{"padding_weights", true}}, {"W@GRAD", "Input@GRAD"}),
      padding));
}

TEST(HugeEmptyTensor, HasNoLoDEntryForEachRow) {
  OpTest("sequence_expand")
      .Input("X", WithLoD(Iota({1, 1}), {0, 1}))
      .Input("Y", WithLoD(Empty({kHuge, 0}), {0, kHuge}))
      .ExpectRefusal("LoD of 17592186044416 sequences is beyond the limit");
  OpTest("matrix_nms")
      .Input("BBoxes", Empty({kHuge, 0, 4}))
      .Input("Scores", Empty({kHuge, 1, 0}))
      .Attr("score_threshold", 0.0F)
      .Attr("nms_top_k", 1)
      .Attr("keep_top_k", 1)
      .ExpectRefusal("sequences is beyond the limit");
}

TEST(EmptySequences, CannotBeDoubledWithoutEnd) {
  TestProgram p;
  std::string x = p.Input("x", 1);
  for (int i = 0; i < 8; ++i) x = p.Op("concat", {{"X", Names(200, x)}});
  p.Fetch(x);
  EXPECT_TRUE(Refuses(
      [&] {
        Predict(p.Deploy().get(), {{"x", WithLoD(Empty({0}), {0, 0})}});
      },
      "LoD of 8000000 sequences is beyond the limit"));
}

}  // namespace
}  // namespace skiff::testing
