#include <random>
#include <thread>

#include "skiff/framework/executor/memory_planner.h"
#include "tests/support/programs.h"

namespace skiff::testing {
namespace {

using framework::Executor;

// A little of everything that a real model has: packed weights, both layouts, a residual, scratch,
// shape arithmetic and views.
TestProgram SmallNetwork() {
  TestProgram p;
  const AttributeMap same = {{"paddings", Ints{1, 1}}};
  const auto stem = p.Unary("relu", p.BatchNorm(p.Conv(p.Input("x", 4), {16, 3, 3, 3}, same), 16));
  const auto depthwise = p.Conv(stem, {16, 1, 3, 3}, {{"groups", 16}, {"paddings", Ints{1, 1}}});
  const auto sum = p.Binary("elementwise_add", p.Conv(depthwise, {16, 16, 1, 1}), stem);
  const auto pooled =
      p.Unary("pool2d", sum, {{"pooling_type", "avg"}, {"ksize", Ints{2, 2}}, {"adaptive", true}});
  const auto batch = p.Op("slice", {{"Input", {p.Op("shape", {{"Input", {pooled}}})}}},
                          {{"axes", Ints{0}}, {"starts", Ints{0}}, {"ends", Ints{1}}});
  const auto flat = p.Op(
      "reshape2", {{"X", {pooled}}, {"ShapeTensor", {batch, p.Constant(Tensor<int>({1}, {64}))}}});
  const auto logits = p.Binary("matmul_v2", flat, p.Weight({64, 5}, -0.1, 0.1));
  p.Fetch(p.Unary("softmax", p.Binary("matmul_v2", logits, logits, {{"trans_y", true}})));
  p.Fetch(logits);
  return p;
}

TEST(ProgramBuilder, InfersShapesWithUnknownSizes) {
  TestProgram p;
  const auto conv = p.Conv(p.Data("x", {-1, 3, 32, -1}), {8, 3, 3, 3}, {{"strides", Ints{2, 2}}});
  EXPECT_EQ(p.Var(conv).GetShape(), (DDim{-1, 8, 15, -1}));
  EXPECT_EQ(p.Var(p.Unary("cast", conv, {{"out_dtype", DataType::INT64}})).GetDataType(),
            DataType::INT64);
}

TEST(ProgramBuilder, RefusesAFaultyOperatorAndKeepsNoTraceOfIt) {
  TestProgram p;
  const auto x = p.Data("x", {2, 3});
  EXPECT_TRUE(Refuses([&] { p.Binary("matmul_v2", x, x); },
                      R"(3 columns of X by 2 rows of Y.*matmul_v2 \(block 0, operator 1\): )"
                      R"(X = x float32\[2, 3\])"));
  EXPECT_TRUE(Refuses([&] { p.Unary("matmul_v2", x); }, "input Y is missing"));
  EXPECT_TRUE(Refuses([&] { p.Binary("relu", x, x); }, "operator relu has no input Y"));
  EXPECT_TRUE(Refuses([&] { p.Unary("relu", "y"); }, "no variable y"));
  EXPECT_TRUE(Refuses([&] { p.Unary("nonesuch", x); }, "operator nonesuch is not registered"));
  EXPECT_EQ(p.program().Block(0).AllOps().size(), 1U);
}

TEST(Executor, ReadsAVariableAsItWasBeforeItIsOverwritten) {
  TestProgram p;
  const auto x = p.Input("x", 1);
  const auto y = p.Unary("scale", x, {{"scale", 2}});
  p.Fetch(y);
  const auto view = p.Unary("reshape2", y, {{"shape", Ints{1, -1}}});
  p.AppendOp({"concat", {{"X", {y, y}}}, {{"Out", {y}}}});
  p.Fetch(y);
  p.Fetch(view);
  NoteTested("feed");
  NoteTested("fetch");
  for (bool optimize : {false, true}) {
    const auto out =
        Executor().Run(p.program(), p.parameters(), {{x, Iota({2}, 1)}}, {}, {optimize});
    EXPECT_TRUE(TensorsMatch(out[0], Tensor<float>({2}, {2, 4})));
    EXPECT_TRUE(TensorsMatch(out[1], Tensor<float>({4}, {2, 4, 2, 4})));
    EXPECT_TRUE(TensorsMatch(out[2], Tensor<float>({1, 2}, {2, 4})));
  }
}

TEST(Executor, PacksWeightsThatCanChangeOnEveryRun) {
  TestProgram p;
  const auto filter = p.Constant(Tensor<float>({1, 1, 1, 1}, {2}));
  p.Fetch(p.Op("conv2d", {{"Input", {p.Input("x", 4)}}, {"Filter", {filter}}}));
  const auto prepared = Executor().Prepare(p.program(), p.parameters(), {"x"});
  EXPECT_EQ(prepared->Steps()[1].type, "pack");
  NoteTested("pack");
  const FeedMap feeds = {{"x", Iota({1, 1, 1, 3})}};
  EXPECT_TRUE(TensorsMatch(Executor::RunPreparedContext(prepared.get(), feeds)[0],
                           Iota({1, 1, 1, 3}, 0, 2)));
  p.parameters()->SetTensor(filter, Tensor<float>({1, 1, 1, 1}, {5}));
  EXPECT_TRUE(TensorsMatch(Executor::RunPreparedContext(prepared.get(), feeds)[0],
                           Iota({1, 1, 1, 3}, 0, 5)));
}

TEST(Executor, WritesStateBackToTheScopeAndEachPredictorHasItsOwn) {
  TestProgram p;
  const auto count = p.Constant(Tensor<float>({1}, {0}));
  p.AppendOp({"increment", {{"X", {count}}}, {{"Out", {count}}}});
  p.Fetch(count);
  const auto predictor = p.Deploy();
  Predict(predictor.get(), {});
  EXPECT_TRUE(TensorsMatch(Predict(predictor.get(), {})[0], Iota({1}, 2)));
  EXPECT_TRUE(TensorsMatch(Predict(predictor->Clone().get(), {})[0], Iota({1}, 1)));

  for (int run = 0; run < 3; ++run) Executor().Run(p.program(), p.parameters(), {});
  EXPECT_TRUE(TensorsMatch(p.parameters()->GetTensor(count), Iota({1}, 3)));
}

TEST(Executor, FetchesAnyVariableAndNamesOneThatIsMissing) {
  TestProgram p;
  const auto hidden = p.Unary("relu", p.Input("x", 1));
  p.Fetch(p.Unary("exp", hidden));
  const auto run = [&](const FeedMap& feeds, const std::string& fetch) {
    return Executor().Run(p.program(), p.parameters(), feeds, {fetch})[0];
  };
  EXPECT_TRUE(TensorsMatch(run({{"x", Iota({2}, -1, 2)}}, hidden), Iota({2})));
  EXPECT_TRUE(Refuses([&] { run({{"x", Iota({2})}}, "y"); }, "no variable y"));
  EXPECT_TRUE(Refuses([&] { run({}, hidden); }, "x is read before it is fed or written"));
}

TEST(Predictor, ListsEveryUnknownOperatorAtLoad) {
  TestProgram p;
  p.Fetch(p.Input("x", 1));
  for (const char* type : {"warp", "fold_space", "warp"}) {
    p.mutable_program()->MutableBlock(0)->AppendOp({type, {}, {}});
  }
  EXPECT_TRUE(Refuses([&] { p.Deploy(); }, R"(not registered: \[fold_space, warp\])"));
}

TEST(Predictor, GivesEachShapeItsOwnAnswer) {
  TestProgram p = SmallNetwork();
  const auto predictor = p.Deploy();
  for (const DDim& dims :
       {DDim{1, 3, 8, 8}, {3, 3, 40, 33}, {2, 3, 5, 9}, {0, 3, 4, 4}, {1, 3, 8, 8}}) {
    const FeedMap feeds = {{"x", Random(dims, 1)}};
    EXPECT_TRUE(
        TensorsMatch(Predict(predictor.get(), feeds)[1], Predict(p.Deploy(false).get(), feeds)[1]));
  }
}

TEST(Predictor, AllocatesNothingOnceItHasRun) {
  TestProgram p = SmallNetwork();
  const DenseTensor image = Random({2, 3, 48, 48}, 1);
  std::vector<float> result(4);
  for (bool optimize : {true, false}) {
    const auto predictor = p.Deploy(optimize);
    const auto input = predictor->GetInputHandle("x");
    const auto output = predictor->GetOutputHandle(predictor->GetOutputNames()[0]);
    input->Reshape({2, 3, 48, 48});
    const auto run = [&] {
      input->CopyFromCpu(image.data<float>());
      predictor->Run();
      output->CopyToCpu(result.data());
    };
    EXPECT_GT(CountAllocations(run), 0);
    EXPECT_EQ(CountAllocations(run), 0);
    EXPECT_NEAR(result[0] + result[1], 1, 1e-6);
  }
}

TEST(Predictor, ReshapesWhenAnElementThatDecidesAShapeChanges) {
  TestProgram p;
  const auto sizes = p.Unary("scale", p.Input("sizes", 1, DataType::INT32), {{"scale", 2}});
  p.Fetch(p.Unary("relu", p.Op("reshape2", {{"X", {p.Input("x", 1)}}, {"Shape", {sizes}}})));
  const auto predictor = p.Deploy();
  for (int rows : {1, 3, 1}) {
    const FeedMap feeds = {{"x", Iota({12})}, {"sizes", Tensor<int>({2}, {rows, 3 / rows})}};
    EXPECT_TRUE(TensorsMatch(Predict(predictor.get(), feeds)[0], Iota({2L * rows, 6 / rows})));
  }
}

TEST(Predictor, FollowsAnOutputWhoseSizeDependsOnData) {
  TestProgram p;
  const auto found = p.Op("where_index", {{"Condition", {p.Input("x", 1)}}});
  p.Fetch(p.Unary("scale", found, {{"scale", 10}}));
  const auto predictor = p.Deploy();
  const auto run = [&](const Floats& x) {
    return Predict(predictor.get(), {{"x", Tensor({3}, x)}})[0];
  };
  EXPECT_TRUE(TensorsMatch(run({0, 1, 0}), Tensor<int64_t>({1, 1}, {10})));
  EXPECT_TRUE(TensorsMatch(run({0, 0, 0}), Tensor<int64_t>({0, 1}, {})));
  EXPECT_TRUE(TensorsMatch(run({1, 1, 1}), Tensor<int64_t>({3, 1}, {0, 10, 20})));
}

TEST(Predictor, RefusesBadInputByNameAndStaysUsable) {
  TestProgram p = SmallNetwork();
  const auto predictor = p.Deploy();
  const auto refuses = [&](const DenseTensor& x, const char* why) {
    return Refuses([&] { Predict(predictor.get(), {{"x", x}}); }, why);
  };
  EXPECT_TRUE(Refuses([&] { predictor->Run(); }, "input x is not set"));
  EXPECT_TRUE(Refuses([&] { predictor->GetInputHandle("y"); }, R"(no input y; it has \[x\])"));
  const FeedMap good = {{"x", Random({1, 3, 6, 6}, 1)}};
  const DenseTensor want = Predict(predictor.get(), good)[1];
  EXPECT_TRUE(refuses(Iota({3, 6, 6}), R"(must be float32 of rank 4, but is float32\[3, 6, 6\])"));
  EXPECT_TRUE(refuses(Tensor<int>({1, 1, 1, 1}, {1}), "must be float32 .* but is int32"));
  EXPECT_TRUE(refuses(WithLoD(Iota({1, 3, 6, 6}), {0, 2}), "LoD offsets must rise from 0 to 1"));
  EXPECT_TRUE(refuses(Iota({1, 4, 6, 6}), R"(4 channels.*block 0, operator 1.*\[1, 4, 6, 6\])"));
  predictor->GetInputHandle("x")->Reshape({9, 3, 6, 6});
  EXPECT_TRUE(Refuses([&] { predictor->Run(); }, "with memory for its shape"));
  EXPECT_TRUE(TensorsMatch(Predict(predictor.get(), good)[1], want, 0));
}

TEST(Predictor, ClonesRunSideBySideAndOutliveTheOriginal) {
  auto predictor = SmallNetwork().Deploy(true, 1);
  std::vector<std::thread> threads;
  for (int64_t i = 1; i <= 3; ++i) {
    const FeedMap feeds = {{"x", Random({i, 3, 9, 7}, 1)}};
    threads.emplace_back(
        [feeds, want = Predict(predictor.get(), feeds)[1], clone = predictor->Clone()] {
          for (int run = 0; run < 20; ++run) {
            EXPECT_TRUE(TensorsMatch(Predict(clone.get(), feeds)[1], want, 0));
          }
        });
  }
  predictor.reset();
  for (std::thread& thread : threads) thread.join();
}

TEST(MemoryPlanner, NeverOverlapsBuffersThatAreAliveTogether) {
  std::mt19937 engine(5);
  for (int trial = 0; trial < 50; ++trial) {
    std::vector<framework::Buffer> buffers(60);
    for (int i = 0; i < 60; ++i) {
      buffers[i] = {engine() % 5000, i / 2, i / 2 + static_cast<int>(engine() % 8)};
    }
    const size_t extent = framework::PlaceBuffers(buffers);
    for (const framework::Buffer& a : buffers) {
      ASSERT_EQ(a.offset % phi::kAlignment, 0U);
      ASSERT_LE(a.offset + a.size, extent);
      for (const framework::Buffer* b = buffers.data(); b != &a; ++b) {
        ASSERT_TRUE(b->last < a.first || a.offset + a.size <= b->offset ||
                    b->offset + b->size <= a.offset);
      }
    }
  }
}

TEST(MemoryPlanner, RunsAChainInTwoBuffers) {
  std::vector<framework::Buffer> chain(100);
  for (int step = 0; step < 100; ++step) chain[step] = {1024, step, step + 1};
  EXPECT_EQ(framework::PlaceBuffers(chain), 2048U);
}

}  // namespace
}  // namespace skiff::testing
