#include "skiff/framework/backward/recompute.h"

#include <algorithm>
#include <random>

#include "skiff/phi/core/device_context.h"
#include "tests/support/deep_mlp.h"

namespace skiff::testing {
namespace {

using framework::ApplyRecompute;
using framework::Executor;
using framework::Gradient;
using framework::OpDesc;
using framework::ProgramDesc;
using framework::RecomputeOptions;

ProgramDesc Recomputed(ProgramDesc program, const RecomputeOptions& options) {
  ApplyRecompute(&program, options);
  return program;
}

int64_t Count(const ProgramDesc& program, const std::string& type) {
  return std::ranges::count(program.Block(0).AllOps(), type, &OpDesc::Type);
}

// The gradients, and then all that the scope holds after the step.
std::vector<DenseTensor> Step(const ProgramDesc& program, TestProgram* model,
                              const std::vector<Gradient>& gradients, const FeedMap& feeds,
                              bool optimize) {
  framework::Scope scope;
  const Names weights = model->parameters()->LocalVarNames();
  for (const std::string& name : weights) {
    scope.SetTensor(name, phi::CopyTo(model->parameters()->GetTensor(name), phi::CPUPlace()));
  }
  Names fetches;
  for (const Gradient& gradient : gradients) fetches.push_back(gradient.grad);
  const auto prepared =
      Executor(phi::CPUPlace(), 1)
          .Prepare(program, &scope, program.GetFeedTargetNames(), fetches, {.optimize = optimize});
  prepared->SetSeed(1);
  std::vector<DenseTensor> results = Executor::RunPreparedContext(prepared.get(), feeds);
  for (const std::string& name : weights) results.push_back(scope.GetTensor(name));
  return results;
}

// Returns the program with recompute. Passes may fuse it otherwise, and so round otherwise.
ProgramDesc ExpectTheSameStep(TestProgram* model, const std::vector<Gradient>& gradients,
                              const FeedMap& feeds, const RecomputeOptions& options) {
  ProgramDesc program = Recomputed(model->program(), options);
  const auto want = Step(model->program(), model, gradients, feeds, false);
  for (bool optimize : {false, true}) {
    const auto got = Step(program, model, gradients, feeds, optimize);
    for (size_t i = 0; i < want.size(); ++i) {
      EXPECT_TRUE(TensorsMatch(got.at(i), want[i], optimize ? 1e-5 : 0)) << "result " << i;
    }
  }
  return program;
}

TEST(Recompute, RepeatsEachSegmentButTheLastAsFarAsAGradientNeeds) {
  DeepMlp mlp(9);
  const ProgramDesc program =
      ExpectTheSameStep(&mlp, mlp.gradients, DeepMlp::Batch(5), {{mlp.layers[5], mlp.layers[2]}});
  // Of three layers, the last gives the checkpoint.
  EXPECT_EQ(Count(program, "matmul_v2"), 9 + 2 * 2);
  EXPECT_EQ(Count(program, "softmax_with_cross_entropy"), 1);
}

TEST(Recompute, ChoosesCutsThatHalveTheMemoryOfAStep) {
  DeepMlp mlp(36);
  const ProgramDesc program = ExpectTheSameStep(&mlp, mlp.gradients, DeepMlp::Batch(3), {});
  const FeedMap feeds = DeepMlp::Batch(2000);
  const auto peak_of = [&](const ProgramDesc& each) {
    phi::Allocator& allocator = phi::HostAllocator();
    allocator.ResetPeaks();
    const size_t before = allocator.stats().allocated;
    Step(each, &mlp, mlp.gradients, feeds, true);
    return allocator.stats().peak_allocated - before;
  };
  EXPECT_LT(2 * peak_of(program), peak_of(mlp.program()));
}

TEST(Recompute, UpdatesRunningStatisticsOnce) {
  TestProgram p;
  const std::string x = p.Binary("matmul_v2", p.Input("x", 2), p.Weight({3, 3}));
  const std::string mean = p.Weight({3});
  const std::string variance = p.Weight({3}, 1, 2);
  const std::string scale = p.Weight({3});
  p.AppendOp({"batch_norm",
              {{"X", {x}},
               {"Scale", {scale}},
               {"Bias", {scale}},
               {"Mean", {mean}},
               {"Variance", {variance}}},
              {{"Y", {"y"}}, {"MeanOut", {mean}}, {"VarianceOut", {variance}}},
              {{"is_test", false}}});
  const std::string checkpoint = p.Unary("square", "y");
  const auto gradients = AppendBackward(p.mutable_program(), p.Unary("tanh", checkpoint),
                                        {.no_grad_set = {mean, variance}});
  const auto program = ExpectTheSameStep(&p, gradients, {{"x", Random({6, 3}, 1)}}, {{checkpoint}});
  EXPECT_EQ(Count(program, "batch_norm"), 2);
}

TEST(Recompute, KeepsWhatDropoutDrew) {
  TestProgram p;
  const std::string x = p.Unary("tanh", p.Binary("matmul_v2", p.Input("x", 2), p.Weight({8, 8})));
  const std::string checkpoint =
      p.Unary("square", p.Unary("square", p.Unary("dropout", x, {{"is_test", false}})));
  const auto gradients = AppendBackward(p.mutable_program(), p.Unary("tanh", checkpoint));
  const auto program = ExpectTheSameStep(&p, gradients, {{"x", Random({6, 8}, 1)}}, {{checkpoint}});
  EXPECT_EQ(Count(program, "dropout"), 1);
  EXPECT_EQ(Count(program, "square"), 3);
}

TEST(Recompute, GivesTheSameStepForRandomProgramsThatOverwriteTheirVariables) {
  const Names variables = {"a", "b", "c"};
  const Names types = {"tanh",      "gelu",    "elementwise_add", "elementwise_mul",
                       "matmul_v2", "reshape2"};
  int64_t repeated = 0;
  for (int seed = 0; seed < 25; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const auto any = [&](const Names& names) { return names[random() % names.size()]; };
    TestProgram p;
    const std::string x = p.Data("x", {3, 3});
    for (const std::string& name : variables) {
      p.AppendOp({"elementwise_mul", {{"X", {x}}, {"Y", {p.Weight({3, 3})}}}, {{"Out", {name}}}});
    }
    for (int i = 0; i < 16; ++i) {
      OpDesc op(any(types), {{"X", {any(variables)}}}, {{"Out", {any(variables)}}});
      if (op.Type().find('_') != std::string::npos) op.SetInput("Y", {any(variables)});
      if (op.Type() == "reshape2") op.SetAttr("shape", Ints{3, 3});
      p.AppendOp(op);
    }
    const auto gradients = AppendBackward(p.mutable_program(), p.Op("sum", {{"X", variables}}));
    const ProgramDesc program =
        ExpectTheSameStep(&p, gradients, {{"x", Random({3, 3}, seed)}},
                          {seed % 2 == 0 ? Names() : Names{any(variables), any(variables)}});
    repeated += Count(program, "matmul_v2") - Count(p.program(), "matmul_v2");
  }
  EXPECT_GT(repeated, 0);
}

TEST(Recompute, OffloadFetchesEachCheckpointOneSegmentAhead) {
  const DeepMlp mlp(8);
  const Names checkpoints = {mlp.layers[1], mlp.layers[3], mlp.layers[5]};
  const ProgramDesc program = Recomputed(mlp.program(), {checkpoints, /*offload=*/true});
  std::string outline;
  for (const OpDesc& op : program.Block(0).AllOps()) {
    if (op.Type() == "tanh") outline += 'f';
    if (op.Type() == "tanh_grad") outline += 'b';
    if (op.Type() == "memcpy") outline += op.GetAttr("dst_place_type").As<int>() == 2 ? '>' : '<';
  }
  EXPECT_EQ(outline, "ff>ff>ffff<bbb<fbbfbbfb");
}

TEST(Recompute, RefusesWhatItCannotDo) {
  DeepMlp mlp(4);
  EXPECT_TRUE(Refuses([&] { Recomputed(mlp.program(), {{"nowhere"}}); },
                      "checkpoint nowhere is not a variable of the forward pass"));
  EXPECT_TRUE(Refuses([&] { Recomputed(mlp.program(), {{mlp.gradients[0].grad}}); },
                      "is not a variable of the forward pass"));
  EXPECT_TRUE(Refuses([] { Recomputed({}, {}); }, "needs a program with a backward pass"));
}

}  // namespace
}  // namespace skiff::testing
