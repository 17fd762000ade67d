#include "skiff/framework/training/trainer.h"

#include <cmath>

#include "skiff/framework/io/file.h"
#include "skiff/framework/training/classifier_loss.h"
#include "tests/support/programs.h"
#include "tests/support/temporary_folder.h"

namespace skiff::testing {
namespace {

using framework::Batches;
using framework::OptimizerOptions;
using framework::Trainer;
using framework::TrainerOptions;
using Kind = OptimizerOptions::Kind;

const std::byte* MemoryOf(TestProgram* p, const std::string& name) {
  return p->parameters()->GetTensor(name).bytes();
}

// sum(w * x), whose gradient is x.
std::unique_ptr<Trainer> Linear(OptimizerOptions optimizer) {
  TestProgram p;
  const auto w = p.Parameter("w", Tensor<float>({2}, {1, 1}));
  const auto loss = p.Unary("reduce_sum", p.Binary("elementwise_mul", p.Input("x", 1), w),
                            {{"reduce_all", true}});
  return std::make_unique<Trainer>(p.TakeModel(),
                                   TrainerOptions{.loss = loss, .optimizer = optimizer});
}

DenseTensor AfterOneStep(Trainer* trainer) {
  trainer->Step({{"x", Tensor<float>({2}, {3, 4})}});
  return trainer->Parameter("w");
}

// A convolution, a batch norm and dropout, exported for inference.
std::unique_ptr<Trainer> Classifier(TrainerOptions options) {
  TestProgram p;
  auto x = p.Conv(p.Input("x", 4), {4, 2, 3, 3});
  const auto mean = p.Parameter("mean", Iota({4}, 0, 0));
  const auto variance = p.Parameter("variance", Iota({4}, 1, 0));
  x = p.Op("batch_norm",
           {{"X", {x}},
            {"Scale", {p.Parameter("scale", Iota({4}, 1, 0))}},
            {"Mean", {mean}},
            {"Variance", {variance}}},
           {{"is_test", true}, {"use_global_stats", true}});
  x = p.Unary("dropout", p.Unary("flatten", x), {{"is_test", true}, {"dropout_prob", 0.1F}});
  x = p.Unary("softmax", p.Binary("matmul_v2", x, p.Parameter("head", Random({16, 3}, 9))));
  p.Fetch(x);
  options.loss = framework::AppendCrossEntropy(p.mutable_program(), x, {DataType::INT32, {1}}).loss;
  options.optimizer = {.kind = Kind::kAdam, .learning_rate = 0.05};
  return std::make_unique<Trainer>(p.TakeModel(), options);
}

FeedMap Samples() {
  return {{"x", Random({7, 2, 4, 4}, 1)}, {"label", Tensor<int>({7}, {0, 1, 2, 2, 1, 0, 1})}};
}

void TrainUntil(int64_t steps, Trainer* trainer) {
  Batches batches(Samples(), 4, 1);
  while (trainer->steps() < steps) trainer->Step(batches.At(trainer->steps()));
}

TEST(Trainer, ClipsThenDecaysThenSteps) {
  const auto trainer = Linear({.learning_rate = 0.5, .weight_decay = 0.2, .clip_global_norm = 1});
  EXPECT_TRUE(TensorsMatch(AfterOneStep(trainer.get()), Tensor<float>({2}, {0.6, 0.5})));
  EXPECT_EQ(trainer->losses(), Floats{7});
}

TEST(Trainer, FollowsAChangedLearningRate) {
  const auto trainer = Linear({.learning_rate = 1});
  AfterOneStep(trainer.get());
  trainer->SetLearningRate(0.5);
  EXPECT_TRUE(TensorsMatch(AfterOneStep(trainer.get()), Tensor<float>({2}, {-3.5, -5})));
  EXPECT_TRUE(Refuses([&] { trainer->SetLearningRate(NAN); }, "learning rate cannot be"));
  EXPECT_TRUE(Refuses([] { Linear({.beta2 = 1}); }, "beta2 must be"));
}

TEST(Trainer, LearnsItsLabelsAndExportsWhatPredictsThem) {
  for (const bool train_mode : {false, true}) {
    const auto trainer = Classifier({.train_mode = train_mode});
    TrainUntil(120, trainer.get());
    EXPECT_NE(TensorsMatch(trainer->Parameter("mean"), Iota({4}, 0, 0)), train_mode);
    Predictor predictor(trainer->InferenceModel(), Config());
    ASSERT_EQ(predictor.GetInputNames(), Names{"x"});
    const DenseTensor scores = Predict(&predictor, {{"x", Samples()["x"]}})[0];
    for (int i = 0; i < 7; ++i)
      EXPECT_GT(scores.data<float>()[3 * i + Samples()["label"].data<int>()[i]], 0.5);
  }
}

TEST(Trainer, LeavesFrozenParametersAndStatisticsAlone) {
  const auto trainer = Classifier({.frozen = {"mean", "w*"}, .train_mode = true});
  TrainUntil(2, trainer.get());
  EXPECT_EQ(trainer->trained_parameters(), (Names{"head", "scale"}));
  EXPECT_TRUE(TensorsMatch(trainer->Parameter("mean"), Iota({4}, 0, 0), 0));
  EXPECT_FALSE(TensorsMatch(trainer->Parameter("variance"), Iota({4}, 1, 0)));
  const auto without_norm = Classifier({.frozen = {"scale"}, .train_mode = true});
  TrainUntil(2, without_norm.get());
  EXPECT_TRUE(TensorsMatch(without_norm->Parameter("variance"), Iota({4}, 1, 0), 0));
  EXPECT_TRUE(Refuses([] { Classifier({.frozen = {"absent*"}}); }, "matches no parameter"));
  EXPECT_TRUE(Refuses([] { Classifier({.frozen = {"*"}}); }, "nothing to train"));
}

TEST(Trainer, ResumesToTheVerySameWeights) {
  const TemporaryFolder folder;
  const auto whole = Classifier({.train_mode = true});
  TrainUntil(3, whole.get());
  whole->SaveCheckpoint(folder / "checkpoint", {42});
  TrainUntil(8, whole.get());

  const auto resumed = Classifier({.train_mode = true});
  EXPECT_EQ(resumed->LoadCheckpoint(folder / "absent"), std::nullopt);
  TrainUntil(1, resumed.get());
  EXPECT_EQ(resumed->LoadCheckpoint(folder / "checkpoint"), Longs{42});
  TrainUntil(8, resumed.get());
  EXPECT_EQ(resumed->losses(), whole->losses());
  EXPECT_TRUE(TensorsMatch(resumed->Parameter("head"), whole->Parameter("head"), 0));
  EXPECT_TRUE(Refuses([&] { Linear({})->LoadCheckpoint(folder / "checkpoint"); },
                      "a checkpoint fits only"));
}

TEST(Trainer, NeverSavesANan) {
  const TemporaryFolder folder;
  const auto trainer = Linear({.learning_rate = 1e38});
  trainer->SaveCheckpoint(folder / "checkpoint");
  const std::string good = framework::ReadFile(folder / "checkpoint");
  AfterOneStep(trainer.get());
  EXPECT_TRUE(Refuses([&] { trainer->SaveCheckpoint(folder / "checkpoint"); },
                      "w holds a NaN or an infinity"));
  EXPECT_TRUE(Refuses([&] { AfterOneStep(trainer.get()); }, "the loss of step 2 is infinite"));
  EXPECT_EQ(framework::ReadFile(folder / "checkpoint"), good);
}

TEST(Batches, TakeEachSampleOnceInEachEpoch) {
  Batches in_order({{"x", Iota({5})}}, 2);
  EXPECT_TRUE(TensorsMatch(in_order.At(2)["x"], Iota({1}, 4)));
  EXPECT_TRUE(TensorsMatch(in_order.At(4)["x"], Iota({2}, 2)));
  Batches shuffled({{"x", Iota({50})}}, 50, 3);
  DenseTensor second = shuffled.At(1)["x"];
  EXPECT_FALSE(TensorsMatch(shuffled.At(0)["x"], second));
  EXPECT_TRUE(TensorsMatch(shuffled.At(1)["x"], second));
  std::sort(second.data<float>(), second.data<float>() + 50);
  EXPECT_TRUE(TensorsMatch(second, Iota({50})));
  EXPECT_TRUE(Refuses(
      [] {
        Batches({{"x", Iota({5})}, {"y", Iota({4})}}, 2);
      },
      "y has 4 samples, but x has 5"));
}

class StateUpdate : public ::testing::Test {
 protected:
  // w = 2 * w. Returns the fetches of the second run.
  std::vector<DenseTensor> RunTwice(const std::function<Names()>& after) {
    p_.AppendOp({"scale", {{"X", {w_}}}, {{"Out", {w_}}}, {{"scale", 2.0F}}});
    const auto prepared = framework::Executor().Prepare(p_.program(), p_.parameters(), {}, after());
    framework::Executor::RunPreparedContext(prepared.get(), {});
    return framework::Executor::RunPreparedContext(prepared.get(), {});
  }

  TestProgram p_;
  std::string w_ = p_.Parameter("w", Iota({1 << 16}));
};

TEST_F(StateUpdate, TakesNoSecondCopyOfTheState) {
  const std::byte* memory = MemoryOf(&p_, w_);
  const size_t before = phi::HostAllocator().stats().allocated;
  phi::HostAllocator().ResetPeaks();
  RunTwice([] { return Names(); });
  EXPECT_LT(phi::HostAllocator().stats().peak_allocated - before, 1 << 16);
  EXPECT_EQ(MemoryOf(&p_, w_), memory);
  EXPECT_TRUE(TensorsMatch(p_.parameters()->GetTensor(w_), Iota({1 << 16}, 0, 4)));
}

TEST_F(StateUpdate, SparesAViewOfTheOldValueThatIsReadLater) {
  const auto view = p_.Unary("reshape2", w_, {{"shape", Ints{-1}}});
  EXPECT_TRUE(TensorsMatch(RunTwice([&] { return Names{p_.Unary("relu", view)}; })[0],
                           Iota({1 << 16}, 0, 2)));
}

}  // namespace
}  // namespace skiff::testing
