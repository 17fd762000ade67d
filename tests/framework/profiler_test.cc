#include <algorithm>

#include "tests/support/programs.h"

namespace skiff::testing {
namespace {

using framework::StepEvent;
using Events = std::vector<StepEvent>;

Events Profile(Predictor* predictor, const FeedMap& feeds) {
  Events events;
  predictor->SetProfiler([&](const StepEvent& event) { events.push_back(event); });
  Predict(predictor, feeds);
  predictor->SetProfiler({});
  return events;
}

Names EventTypes(const Predictor& predictor, const Events& events) {
  const std::vector<framework::StepInfo> steps = predictor.Steps();
  Names types;
  for (const StepEvent& event : events) {
    types.push_back(event.phase == StepEvent::Phase::kRun ? steps.at(event.step).type : "Reshape");
  }
  return types;
}

TEST(Profiler, ReportsKernelsInOrderAndReshapeOnlyForANewShape) {
  TestProgram p;
  const auto flat = p.Unary("reshape2", p.Unary("relu", p.Input("x", 2)), {{"shape", Ints{-1}}});
  p.Fetch(p.Unary("tanh", flat));
  const auto predictor = p.Deploy();
  const auto types_for = [&](const DDim& dims) {
    return EventTypes(*predictor, Profile(predictor.get(), {{"x", Iota(dims)}}));
  };
  EXPECT_EQ(types_for({2, 3}), (Names{"Reshape", "relu", "tanh"}));
  EXPECT_EQ(types_for({2, 3}), (Names{"relu", "tanh"}));
  EXPECT_EQ(types_for({0, 3}), Names{"Reshape"});

  const Events events = Profile(predictor.get(), {{"x", Iota({4, 5})}});
  ASSERT_EQ(events.size(), 3);
  EXPECT_EQ(events[1].inputs.at(0).dims(), (DDim{4, 5}));
  EXPECT_EQ(events[2].outputs.at(0).dims(), DDim{20});
  EXPECT_EQ(events[2].flops, 20);
  EXPECT_EQ(events[2].bytes, 160);
  EXPECT_LE(events[1].start + events[1].duration, events[2].start);
}

TEST(Profiler, GivesTheSizesThatAKernelChose) {
  TestProgram p;
  p.Fetch(p.Op("where_index", {{"Condition", {p.Input("x", 1)}}}));
  const Events events = Profile(p.Deploy().get(), {{"x", Tensor<float>({4}, {1, 0, 1, 1})}});
  EXPECT_EQ(events.back().outputs.at(0).dims(), (DDim{3, 1}));
}

TEST(Profiler, WorksBesideAnObserverAndLeavesNothingBehind) {
  TestProgram p;
  p.Fetch(p.Unary("relu", p.Input("x", 1)));
  const auto predictor = p.Deploy();
  int observed = 0;
  predictor->SetObserver([&](const std::string&, const DenseTensor&) { ++observed; });
  EXPECT_EQ(Profile(predictor.get(), {{"x", Iota({3})}}).size(), 2);
  EXPECT_EQ(observed, 1);
  predictor->SetObserver({});
  EXPECT_EQ(CountAllocations([&] { predictor->Run(); }), 0);
}

// Runs one operator, with "x" in its first slot and weights in the others. Returns the flops of its
// step or, with passes on, of the fused step that takes its place.
double Flops(const std::string& type, const std::vector<std::pair<std::string, DDim>>& slots,
             const AttributeMap& attrs = {}, bool optimize = false) {
  TestProgram p;
  framework::VariableNameMap inputs;
  for (const auto& [slot, dims] : slots) {
    const bool is_first = inputs.empty();
    inputs[slot].push_back(is_first ? p.Data("x", dims) : p.Weight(dims));
  }
  p.Fetch(p.Op(type, inputs, attrs));
  const auto predictor = p.Deploy(optimize);
  const DDim& dims = slots[0].second;
  const Events events = Profile(predictor.get(), {{"x", WithLoD(Random(dims, 0), {0, dims[0]})}});
  const Names types = EventTypes(*predictor, events);
  const auto found = std::ranges::find_if(types, [&](const std::string& each) {
    return optimize ? each.starts_with("fused_") : each == type;
  });
  return events.at(found - types.begin()).flops;
}

TEST(Flops, AConvolutionCountsTheDirectMethodWhateverItsKernel) {
  for (bool optimize : {false, true}) {
    EXPECT_EQ(
        Flops("conv2d", {{"Input", {1, 32, 10, 10}}, {"Filter", {16, 32, 3, 3}}}, {}, optimize),
        2 * (16 * 8 * 8) * (32 * 9));
    EXPECT_EQ(Flops("conv2d", {{"Input", {2, 6, 5, 5}}, {"Filter", {6, 1, 3, 3}}}, {{"groups", 6}},
                    optimize),
              2 * (2 * 6 * 3 * 3) * 9);
  }
  for (bool optimize : {false, true}) {
    EXPECT_EQ(Flops("conv2d_transpose", {{"Input", {1, 3, 5, 5}}, {"Filter", {3, 7, 2, 2}}},
                    {{"strides", Ints{2, 2}}}, optimize),
              2 * (3 * 5 * 5) * (7 * 4));
  }
}

TEST(Flops, EveryFormOfOneProductCountsTheSame) {
  constexpr int kFlops = 2 * (2 * 3) * 5 * 7;
  EXPECT_EQ(Flops("matmul_v2", {{"X", {2, 3, 5}}, {"Y", {5, 7}}}), kFlops);
  EXPECT_EQ(
      Flops("matmul_v2", {{"X", {6, 5}}, {"Y", {7, 5}}}, {{"trans_y", true}}, /*optimize=*/true),
      kFlops);
  EXPECT_EQ(Flops("matmul", {{"X", {2, 5, 3}}, {"Y", {5, 7}}}, {{"transpose_X", true}}), kFlops);
  EXPECT_EQ(Flops("matmul_v2", {{"X", {5}}, {"Y", {6, 5, 7}}}, {{"trans_x", true}}), kFlops);
  EXPECT_EQ(Flops("bmm", {{"X", {2, 3, 5}}, {"Y", {2, 5, 7}}}), kFlops);
  EXPECT_EQ(Flops("mul", {{"X", {2, 3, 5}}, {"Y", {15, 7}}}), kFlops);
  EXPECT_EQ(Flops("fc", {{"Input", {2, 3, 5}}, {"W", {5, 7}}}, {{"in_num_col_dims", 2}}), kFlops);
  EXPECT_EQ(
      Flops("einsum", {{"Operands", {2, 3, 5}}, {"Operands", {5, 7}}}, {{"equation", "...k,kn"}}),
      kFlops);
}

TEST(Flops, PoolsAndReductionsCountWhatTheyRead) {
  AttributeMap attrs = {{"pooling_type", "avg"}, {"ksize", Ints{3, 2}}};
  EXPECT_EQ(Flops("pool2d", {{"X", {1, 2, 5, 5}}}, attrs), (2 * 3 * 4) * 6);
  attrs["adaptive"] = true;
  EXPECT_EQ(Flops("pool2d", {{"X", {1, 2, 5, 5}}}, attrs), 50);
  EXPECT_EQ(Flops("reduce_sum", {{"X", {4, 5}}}), 20);
}

TEST(Flops, RecurrentOperatorsCountEachWeightOnceAStep) {
  EXPECT_EQ(Flops("gru", {{"Input", {5, 12}}, {"Weight", {4, 12}}}), 2 * 5 * 48);
  EXPECT_EQ(Flops("rnn",
                  {{"Input", {5, 2, 3}},
                   {"PreState", {1, 2, 4}},
                   {"WeightList", {4, 3}},
                   {"WeightList", {4, 4}},
                   {"WeightList", {4}},
                   {"WeightList", {4}}},
                  {{"hidden_size", 4}}),
            2 * (5 * 2) * (12 + 16));
}

}  // namespace
}  // namespace skiff::testing
