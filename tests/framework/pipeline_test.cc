// Cutting, with the stages run one after another in this process. tests/tools/pipeline_test.py has
// them on ranks of their own.

#include "skiff/framework/pipeline/pipeline.h"

#include <cmath>

#include "skiff/framework/pipeline/cost_model.h"
#include "skiff/framework/pipeline/dataflow.h"
#include "skiff/framework/pipeline/stage.h"
#include "tests/support/programs.h"
#include "tests/support/temporary_folder.h"

namespace skiff::testing {
namespace {

using framework::ChooseCuts;
using framework::ModelOutline;
using framework::Stage;
using phi::DataLayout;
using Stages = std::deque<Stage>;

std::vector<DenseTensor> RunInTurn(Stages* stages, const FeedMap& input) {
  for (const auto& feed : stages->front().feeds()) *feed.tensor = input.at(feed.name);
  std::vector<DenseTensor> passed;
  for (Stage& stage : *stages) {
    for (size_t i = 0; i < passed.size(); ++i) *stage.feeds().at(i).tensor = passed[i];
    stage.Run();
    passed.clear();
    for (const auto& fetch : stage.fetches()) {
      passed.push_back(phi::CopyTo(*fetch.tensor, phi::CPUPlace()));
    }
  }
  return passed;
}

class PipelineTest : public ::testing::Test {
 protected:
  const Config& Save() {
    framework::SaveModel(p.program(), *p.parameters(), folder_.path());
    config_ = Config(folder_.path());
    config_.SetCpuMathLibraryNumThreads(1);
    return config_;
  }

  static Stages Cut(const ModelOutline& model, const Ints& cuts) {
    Stages stages;
    std::vector<DataLayout> layouts;
    for (int i = 0; i + 1 < std::ssize(cuts); ++i) {
      layouts = stages.emplace_back(model, cuts, i, layouts).fetch_layouts();
    }
    return stages;
  }

  Stages CutEvenly(const DenseTensor& input, int count) {
    const ModelOutline model(Save());
    return Cut(model, ChooseCuts(framework::EstimateCosts(model, {input}), count));
  }

  // Tries every way to make three stages, on successive inputs. Returns where it could cut.
  Ints ExpectEveryCutToAgree(const std::vector<FeedMap>& inputs) {
    const ModelOutline model(Save());
    framework::Graph graph;
    model.Import(&graph);
    const framework::Dataflow flow(&graph);
    Ints allowed;
    for (int cut = 0; cut <= flow.size(); ++cut) {
      if (flow.MayCutAt(cut)) allowed.push_back(cut);
    }
    Predictor whole(config_);
    std::vector<std::vector<DenseTensor>> wanted(inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) wanted[i] = Predict(&whole, inputs[i]);
    for (auto first = allowed.begin(); first != allowed.end(); ++first) {
      for (auto second = first; second != allowed.end(); ++second) {
        SCOPED_TRACE(phi::Format("cut at %d and %d", *first, *second));
        Stages stages = Cut(model, {0, *first, *second, flow.size()});
        for (size_t i = 0; i < inputs.size(); ++i) {
          const std::vector<DenseTensor> got = RunInTurn(&stages, inputs[i]);
          EXPECT_EQ(got.size(), wanted[i].size());
          for (size_t j = 0; j < got.size(); ++j)
            EXPECT_TRUE(TensorsMatch(got[j], wanted[i].at(j)));
        }
      }
    }
    return allowed;
  }

  TestProgram p;

 private:
  TemporaryFolder folder_;
  Config config_;
};

TEST_F(PipelineTest, CutsAnywhereAmongFusionsShapeArithmeticAndSharedWeights) {
  const auto x = p.Input("x", 4);
  const auto late = p.Input("late", 2);
  p.Input("unread", 1);
  const auto shared = p.Unary("scale", p.Weight({4, 4, 1, 1}), {{"scale", 0.5F}});
  const auto conv = [&](const std::string& input) {
    return p.Op("conv2d", {{"Input", {input}}, {"Filter", {shared}}});
  };
  const auto stem = p.Unary("relu", p.BatchNorm(conv(x), 4));
  const auto batch = p.Op("slice", {{"Input", {p.Op("shape", {{"Input", {stem}}})}}},
                          {{"axes", Ints{0}}, {"starts", Ints{0}}, {"ends", Ints{1}}});
  const auto sum = p.Binary("elementwise_add", conv(stem), x);
  const auto flat = p.Op(
      "reshape2", {{"X", {sum}}, {"ShapeTensor", {batch, p.Constant(Tensor<int>({1}, {-1}))}}});
  for (const auto& name : {p.Binary("elementwise_mul", flat, late), stem, x, shared, stem}) {
    p.Fetch(name);
  }
  const auto input = [](int64_t batch) {
    return FeedMap{{"x", Random({batch, 4, 3, 2}, 1)},
                   {"late", Random({batch, 1}, 2)},
                   {"unread", Random({1}, 3)}};
  };
  EXPECT_EQ(ExpectEveryCutToAgree({input(1), input(3)}).size(), 11U);
}

TEST_F(PipelineTest, PassesOnTheRightVersionOfAVariableThatIsWrittenAgain) {
  const auto x = p.Input("x", 1);
  const auto y = p.Unary("scale", p.Weight({3}), {{"scale", 2}});
  const auto early = p.Unary("exp", y);
  p.AppendOp({"elementwise_add", {{"X", {y}}, {"Y", {x}}}, {{"Out", {y}}}});
  p.Fetch(y);
  p.AppendOp({"elementwise_mul", {{"X", {y}}, {"Y", {early}}}, {{"Out", {x}}}});
  p.AppendOp({"concat", {{"X", {y, x}}}, {{"Out", {y}}}});
  p.Fetch(p.Unary("sin", y));
  ExpectEveryCutToAgree({{{"x", Random({3}, 4)}}});
}

TEST_F(PipelineTest, PassesOnLoDsUnknownRanksAndSizesThatDependOnData) {
  const auto x = p.Unary("tanh", p.Input("x", 2));
  const auto squeezed = p.Unary("squeeze2", p.Unary("sequence_pool", x));
  p.Fetch(p.Unary("exp", squeezed));
  const auto mask = p.Binary("greater_than", x, p.Constant(Tensor<float>({1}, {0.5})));
  p.Fetch(p.Unary("exp", p.Op("masked_select", {{"X", {x}}, {"Mask", {mask}}})));
  DenseTensor one = Tensor<float>({2, 2}, {0, 0, 0, 0});
  one.set_lod({{0, 2}});
  DenseTensor two = Tensor<float>({3, 2}, {1, 0, 2, 3, -1, 4});
  two.set_lod({{0, 1, 3}});
  EXPECT_EQ(ExpectEveryCutToAgree({{{"x", one}}, {{"x", two}}}).size(), 8U);
}

TEST_F(PipelineTest, KeepsTheUsersOfAWrittenWeightTogether) {
  const auto total = p.Weight({3});
  const auto sum = p.Binary("elementwise_add", p.Unary("exp", p.Input("x", 1)), total);
  p.AppendOp({"tanh", {{"X", {p.Unary("sin", sum)}}}, {{"Out", {total}}}});
  p.Fetch(p.Binary("elementwise_mul", p.Unary("cos", sum), total));
  const FeedMap input = {{"x", Random({3}, 5)}};
  EXPECT_EQ(ExpectEveryCutToAgree({input, input, input}), (Ints{0, 1, 4, 5, 6}));
}

TEST_F(PipelineTest, KeepsTheUsersOfAnArrayTogether) {
  const auto x = p.Unary("exp", p.Input("x", 1));
  const auto index = p.Constant(Tensor<int64_t>({1}, {0}));
  const auto array = p.Op("write_to_array", {{"X", {x}}, {"I", {index}}});
  const auto other = p.Unary("sin", x);
  const auto read = p.Op("read_from_array", {{"X", {array}}, {"I", {index}}});
  p.Fetch(p.Binary("elementwise_add", read, other));
  EXPECT_EQ(ExpectEveryCutToAgree({{{"x", Random({3}, 6)}}}), (Ints{0, 1, 4, 5}));
}

TEST_F(PipelineTest, GivesEachStageEqualWorkWholeFusionsAndOnlyItsOwnWeights) {
  std::string x = p.Input("x", 2);
  for (int layer = 0; layer < 6; ++layer) {
    x = p.Binary("matmul_v2", x, p.Weight({256, 256}));
    x = p.Unary("relu", p.Binary("elementwise_add", x, p.Weight({256})));
  }
  p.Fetch(x);
  for (const int count : {2, 3}) {
    for (const Stage& stage : CutEvenly(Random({16, 256}, 7), count)) {
      EXPECT_EQ(stage.operators(), 18 / count);
      EXPECT_EQ(stage.weight_bytes(), 6 / count * 257 * 256 * 4);
    }
  }
}

// The first convolution costs as much as the other four together, which shows only in the sizes.
TEST_F(PipelineTest, WeighsOperatorsAtTheInputsSizesThroughShapeArithmetic) {
  const auto input = p.Input("x", 4);
  const auto same = p.Op("reshape2", {{"X", {p.Unary("flatten_contiguous_range", input)}},
                                      {"Shape", {p.Op("shape", {{"Input", {input}}})}}});
  std::string x =
      p.Unary("pool2d", p.Conv(same, {128, 128, 1, 1}),
              {{"pooling_type", "max"}, {"ksize", Ints{1, 1}}, {"strides", Ints{2, 2}}});
  for (int layer = 0; layer < 4; ++layer) x = p.Unary("relu", p.Conv(x, {128, 128, 1, 1}));
  p.Fetch(x);
  const Stages stages = CutEvenly(Random({1, 128, 16, 16}, 8), 2);
  EXPECT_EQ(stages[1].operators(), 8);
  EXPECT_EQ(stages[0].fetch_layouts(), std::vector{DataLayout::NHWC});
}

TEST_F(PipelineTest, LeavesStagesEmptyWhenThereAreTooFewOperators) {
  p.Fetch(p.Unary("relu", p.Input("x", 1)));
  const DenseTensor x = Tensor<float>({2}, {-1, 2});
  Stages stages = CutEvenly(x, 4);
  EXPECT_TRUE(TensorsMatch(RunInTurn(&stages, {{"x", x}}).at(0), Tensor<float>({2}, {0, 2})));
}

TEST_F(PipelineTest, NamesAFaultyOperatorByItsPlaceInTheWholeProgram) {
  const auto x = p.Unary("exp", p.Input("x", 2));
  p.Fetch(p.Binary("matmul_v2", p.Binary("matmul_v2", x, p.Weight({3, 2})), p.Weight({2, 2})));
  const ModelOutline model(Save());
  const DenseTensor input = Random({1, 4}, 9);
  EXPECT_EQ(framework::EstimateCosts(model, {input}).nodes.size(), 3U);
  Stages stages = Cut(model, {0, 1, 3});
  EXPECT_TRUE(Refuses([&] { RunInTurn(&stages, {{"x", input}}); }, R"(\(block 0, operator 2\))"));
  EXPECT_TRUE(Refuses([&] { Cut(model, {0, 1, 4}); }, "must be given the same model"));
}

TEST_F(PipelineTest, IsOneStageWithoutALauncher) {
  p.Fetch(p.Unary("scale", p.Input("x", 1), {{"scale", 2}}));
  Pipeline pipeline(Save());
  Floats pending = {3, 2, 1};
  Floats answers;
  const std::vector<StageReport> reports = pipeline.Run(
      [&]() -> std::optional<FeedMap> {
        if (pending.empty()) return std::nullopt;
        FeedMap input = {{"x", Tensor<float>({1}, {pending.back()})}};
        pending.pop_back();
        return input;
      },
      [&](const std::vector<DenseTensor>& outputs) {
        answers.push_back(*outputs[0].data<float>());
      });
  EXPECT_EQ(answers, (Floats{2, 4, 6}));
  ASSERT_EQ(reports.size(), 1U);
  EXPECT_EQ(reports[0].operators, 1);
}

TEST(ChooseCuts, AvoidsCostlyCutsAndEvensOutTheStagesBesideTheSlowest) {
  EXPECT_EQ(ChooseCuts({{1, 1, 1, 1}, {0, 0.1, 2, 0, 0}}, 2), (Ints{0, 3, 4}));
  EXPECT_EQ(ChooseCuts({{1, 1, 1, 1}, {0, 0, HUGE_VAL, HUGE_VAL, 0}}, 2), (Ints{0, 1, 4}));
  EXPECT_EQ(ChooseCuts({{5, 1, 1, 1, 1}, {0, 0, 0, 0, 0, 0}}, 3), (Ints{0, 1, 3, 5}));
}

}  // namespace
}  // namespace skiff::testing
