// Passes and tuned kernels on training programs, whose weights change and whose values are read
// again by the backward pass. The reference is always the same program with passes off.

#include <algorithm>
#include <random>

#include "skiff/framework/backward/backward.h"
#include "tests/support/programs.h"

namespace skiff::testing {
namespace {

using framework::Executor;
using Tensors = std::vector<DenseTensor>;

// Gives the gradients of x and of all the weights, for a random gradient of one result.
class Backward {
 public:
  Backward(TestProgram* forward, const std::string& result, const DDim& x_dims)
      : scope_(forward->parameters()), feeds_{{"x", Random(x_dims, 1)}} {
    const DDim dims = Executor().Run(forward->program(), scope_, feeds_, {result})[0].dims();
    feeds_[forward->Input("dy", dims.size())] = Random(dims, 2);
    program_ = forward->program();
    Names wanted = {"x"};
    for (const auto& [name, var] : program_.Block(0).AllVars()) {
      if (var.Persistable() && phi::IsFloating(var.GetDataType())) wanted.push_back(name);
    }
    fetches_ = {result};
    for (const auto& [var, grad] : AppendGradients(&program_, {{result, "dy"}}, {wanted})) {
      fetches_.push_back(grad);
    }
  }

  auto Prepare(bool optimize, int threads = 1) const {
    return Executor(phi::CPUPlace(), threads)
        .Prepare(program_, scope_, {"x", "dy"}, fetches_, {.optimize = optimize});
  }

  Tensors Run(framework::ExecutorPrepareContext* prepared) const {
    return Executor::RunPreparedContext(prepared, feeds_);
  }

  void ExpectSame(const Tensors& got, const Tensors& want, double tolerance = 1e-5) const {
    for (size_t i = 0; i < want.size(); ++i) {
      EXPECT_TRUE(TensorsMatch(got[i], want[i], tolerance)) << fetches_[i];
    }
  }

  // Checks the answers on each instruction set, and returns the steps.
  Names CheckedSteps() const {
    const Tensors want = Run(Prepare(false).get());
    ForEachSimdTarget([&] { ExpectSame(Run(Prepare(true).get()), want); });
    Names steps;
    for (const auto& step : Prepare(true)->Steps()) NoteTested(steps.emplace_back(step.type));
    return steps;
  }

 private:
  framework::Scope* scope_;
  FeedMap feeds_;
  framework::ProgramDesc program_;
  Names fetches_;
};

TEST(Training, TunedConvolutionGradientsMatchThePlainOnesOnRandomShapes) {
  std::mt19937 random(7);
  const auto pick = [&](const Ints& among) { return among[random() % among.size()]; };
  for (int turn = 0; turn < 60; ++turn) {
    const bool transposed = turn % 4 == 3;
    const bool depthwise = turn % 3 == 0;
    const int groups = depthwise ? pick({3, 16, 21}) : pick({1, 1, 2});
    const int64_t inputs = depthwise ? 1 : pick({1, 3, 16, 19});
    const int64_t outputs = depthwise ? 1 : pick({1, 8, 17, 35});
    const int window = pick({1, 2, 3, 3, 5});
    const DDim filter = {groups * (transposed ? inputs : outputs), transposed ? outputs : inputs,
                         pick({window, window, 1}), window};
    const DDim image = {pick({1, 2}), groups * inputs, pick({9, 10}), pick({9, 12, 19})};
    const int stride = pick({1, 1, 2, 3});
    const Ints strides = {stride, pick({stride, stride, 1})};
    const Ints dilations = {pick({1, 1, 1, 2}), pick({1, 1, 1, 2})};
    const Ints paddings = {pick({0, 1, 3}), pick({0, 1}), pick({0, 1, 3}), pick({0, 2})};
    const char* type = transposed ? "conv2d_transpose" : "conv2d";
    SCOPED_TRACE(phi::Format("%s of %s by %s, strides %s, dilations %s, paddings %s", type, image,
                             filter, strides, dilations, paddings));
    TestProgram p;
    const auto y = p.Conv(p.Input("x", 4), filter,
                          {{"groups", groups},
                           {"strides", strides},
                           {"dilations", dilations},
                           {"paddings", paddings}},
                          type);
    const Names steps = Backward(&p, y, image).CheckedSteps();
    EXPECT_EQ(std::ranges::count(steps, "fused_conv2d_input_grad"), 1);
    EXPECT_EQ(std::ranges::count(steps, "fused_conv2d_filter_grad"), 1);
  }
}

TEST(Training, WinogradsFilterGradientMatchesThePlainOneOverRaggedTiles) {
  for (const char* type : {"conv2d", "conv2d_transpose"}) {
    TestProgram p;
    const auto y = p.Conv(p.Input("x", 4), {19, 19, 3, 3}, {{"paddings", Ints{0, 1, 2, 1}}}, type);
    Backward(&p, p.Conv(y, {35, 19, 3, 3}), {3, 19, 21, 26}).CheckedSteps();
  }
}

// Every kind of convolution, with what inference would fold, fuse or chain between them.
std::string Network(TestProgram* p) {
  const AttributeMap same = {{"paddings", Ints{1, 1}}};
  const auto normed = [&](const std::string& x, bool is_test) {
    return p->Unary("hard_swish", p->BatchNorm(x, 16, {{"is_test", is_test}}));
  };
  auto y = normed(p->Conv(p->Input("x", 4), {16, 3, 3, 3}, same), false);
  y = p->Binary("elementwise_add", normed(p->Conv(y, {16, 16, 3, 3}, same), true), y);
  y = p->Conv(y, {16, 1, 3, 3}, {{"groups", 16}, {"strides", Ints{2, 2}}}, "depthwise_conv2d");
  y = p->Conv(p->Conv(y, {20, 16, 1, 1}), {8, 20, 1, 1}, {{"strides", Ints{2, 1}}});
  y = p->Unary("pool2d", p->Unary("tanh", y), {{"pooling_type", "avg"}, {"ksize", Ints{2, 2}}});
  return p->Conv(y, {8, 5, 2, 2}, {{"strides", Ints{2, 2}}}, "conv2d_transpose");
}

TEST(Training, ImagesStayChannelsLastThroughBothPasses) {
  TestProgram p;
  const Names steps = Backward(&p, Network(&p), {2, 3, 9, 8}).CheckedSteps();
  // The image and the result, and the gradient of each.
  EXPECT_EQ(std::ranges::count(steps, "transfer_layout"), 4);
}

TEST(Training, AShuffleAndItsGradientAreOneCopyEach) {
  // Channels-last memory can express the first of these reshapes, and not the second.
  for (const Ints& shape : {Ints{0, 2, 3, 4, 5}, Ints{0, 4, 2, 5, 3}}) {
    TestProgram p;
    auto y = p.Unary("reshape2", p.Conv(p.Input("x", 4), {6, 3, 1, 1}), {{"shape", shape}});
    y = p.Unary("transpose2", y, {{"axis", Ints{0, 2, 3, 1, -1}}});
    y = p.Conv(p.Unary("reshape2", y, {{"shape", Ints{0, 6, 4, -1}}}), {2, 6, 1, 1});
    const Names steps = Backward(&p, y, {2, 3, 4, 5}).CheckedSteps();
    EXPECT_EQ(std::ranges::count(steps, "fused_shuffle"), 1);
    EXPECT_EQ(std::ranges::count(steps, "fused_shuffle_grad"), 1);
    EXPECT_EQ(std::ranges::count(steps, "transfer_layout"), 4);
  }
}

TEST(Training, PackedWeightsFollowTheirUpdates) {
  TestProgram p;
  const Backward backward(&p, Network(&p), {2, 3, 9, 8});
  const auto tuned = backward.Prepare(true);
  for (int step = 0; step < 3; ++step) {
    backward.ExpectSame(backward.Run(tuned.get()), backward.Run(backward.Prepare(false).get()));
    int seed = 100 * step;
    for (const auto& [name, var] : p.program().Block(0).AllVars()) {
      if (!var.Persistable() || var.GetShape().size() != 4) continue;
      auto* filter = p.parameters()->Var(name)->GetMutable<DenseTensor>();
      std::copy_n(Random(filter->dims(), ++seed).data<float>(), filter->numel(),
                  filter->data<float>());
    }
  }
}

TEST(Training, GradientsAreTheSameOnAnyNumberOfThreads) {
  TestProgram p;
  const Backward backward(&p, Network(&p), {4, 3, 33, 30});
  const Tensors alone = backward.Run(backward.Prepare(true, 1).get());
  backward.ExpectSame(backward.Run(backward.Prepare(true, 2).get()), alone, 0);
  backward.ExpectSame(alone, backward.Run(backward.Prepare(false).get()));
}

}  // namespace
}  // namespace skiff::testing
