#include "skiff/framework/inference/c_api.h"

#include <cmath>
#include <future>
#include <limits>
#include <thread>

#include "skiff/phi/common/version.h"
#include "tests/support/programs.h"

namespace skiff::testing {
namespace {

::testing::AssertionResult Gives(SkiffStatus* status, int code, const std::string& words = "") {
  const int got = SkiffStatusCode(status);
  const std::string message = SkiffStatusMessage(status);
  SkiffStatusDestroy(status);
  if (got == code && message.find(words) != message.npos) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << "code " << got << ": " << message;
}

::testing::AssertionResult Ok(SkiffStatus* status) { return Gives(status, SKIFF_OK); }

constexpr int64_t kFloatBytes = 4;

Longs DimsOf(const SkiffTensor* tensor) {
  return {SkiffTensorDims(tensor), SkiffTensorDims(tensor) + SkiffTensorRank(tensor)};
}

Floats FloatsOf(const SkiffTensor* tensor) {
  const auto* first = static_cast<const float*>(SkiffTensorData(tensor));
  return {first, first + SkiffTensorBytes(tensor) / kFloatBytes};
}

TestProgram Doubling() {
  TestProgram p;
  p.Fetch(p.Unary("scale", p.Data("x", {-1, 2}), {{"scale", 2.0F}}));
  return p;
}

// Loops as often as x says.
TestProgram Counting() {
  TestProgram p;
  const auto total = p.Unary("assign", p.Data("x", {1}, DataType::INT64));
  const auto count = [&](int64_t value) {
    return p.Op("fill_constant", {}, {{"shape", Longs{1}}, {"dtype", 3}, {"value", value}});
  };
  const auto i = count(0);
  const auto more = p.Binary("less_than", i, total);
  p.BeginBlock();
  p.AppendOp({"increment", {{"X", {i}}}, {{"Out", {i}}}});
  p.Assign(p.Binary("less_than", i, total), more);
  p.AppendOp({"while", {{"Condition", {more}}}, {}, {{"sub_block", p.EndBlock()}}});
  p.Fetch(i);
  return p;
}

class CApi : public ::testing::Test {
 protected:
  CApi() { EXPECT_TRUE(Ok(SkiffConfigCreate(&config_))); }
  ~CApi() override {
    SkiffPredictorDestroy(predictor_);
    SkiffConfigDestroy(config_);
  }

  SkiffStatus* Load(const TestProgram& p) {
    const std::string bytes = SerializeProgram(p.program(), framework::ProgramFormat::kBinary);
    return SkiffPredictorLoadBuffers(config_, bytes.data(), std::ssize(bytes), nullptr, 0,
                                     &predictor_);
  }
  SkiffStatus* SetX(const Longs& dims, const Floats& x, int dtype = SKIFF_FLOAT32) {
    return SkiffPredictorSetInput(predictor_, "x", dtype, dims.data(), std::ssize(dims), x.data(),
                                  std::ssize(x) * kFloatBytes);
  }
  SkiffStatus* SetCount(int64_t count) {
    return SkiffPredictorSetInput(predictor_, "x", SKIFF_INT64, nullptr, 0, &count, 8);
  }
  SkiffStatus* Predict() { return SkiffPredictorRun(predictor_); }
  const SkiffTensor* Output() { return SkiffPredictorOutput(predictor_, 0); }

  SkiffConfig* config_ = nullptr;
  SkiffPredictor* predictor_ = nullptr;
};

TEST_F(CApi, TellsItsVersions) {
  EXPECT_EQ(SkiffApiVersion(), SKIFF_API_VERSION);
  EXPECT_STREQ(SkiffVersion(), SKIFF_VERSION);
}

TEST_F(CApi, DescribesAModelThatItLoadsFromFiles) {
  ASSERT_TRUE(Ok(SkiffPredictorLoad(nullptr, "examples/digits/model.pdmodel",
                                    "examples/digits/model.pdiparams", &predictor_)));
  ASSERT_EQ(SkiffPredictorInputCount(predictor_), 1);
  const SkiffTensor* input = SkiffPredictorInput(predictor_, 0);
  EXPECT_STREQ(SkiffTensorName(input), "image");
  EXPECT_EQ(SkiffTensorDataType(input), SKIFF_FLOAT32);
  EXPECT_EQ(DimsOf(input), (Longs{-1, 1, 8, 8}));
  EXPECT_EQ(SkiffTensorData(input), nullptr);
  EXPECT_EQ(SkiffPredictorInput(predictor_, 1), nullptr);

  ASSERT_EQ(SkiffPredictorOutputCount(predictor_), 1);
  EXPECT_STREQ(SkiffTensorName(Output()), "save_infer_model/scale_0.tmp_0");
  EXPECT_EQ(SkiffTensorDataType(Output()), SKIFF_UNDEFINED);
  EXPECT_EQ(SkiffPredictorOutput(predictor_, -1), nullptr);
}

TEST_F(CApi, RunsInputsOfAnySizeAndItsOwnOutput) {
  ASSERT_TRUE(Ok(SkiffConfigSetOptimize(config_, 0)));
  ASSERT_TRUE(Ok(Load(Doubling())));
  ASSERT_TRUE(Ok(SetX({0, 2}, {})) && Ok(Predict()));
  EXPECT_EQ(DimsOf(Output()), (Longs{0, 2}));
  ASSERT_TRUE(Ok(SetX({2, 2}, {1, 2, 3, 4})) && Ok(Predict()));
  EXPECT_EQ(FloatsOf(Output()), (Floats{2, 4, 6, 8}));

  ASSERT_TRUE(Ok(SkiffPredictorSetInput(predictor_, "x", SkiffTensorDataType(Output()),
                                        SkiffTensorDims(Output()), 2, SkiffTensorData(Output()),
                                        SkiffTensorBytes(Output()))));
  ASSERT_TRUE(Ok(Predict()));
  EXPECT_EQ(FloatsOf(Output()), (Floats{4, 8, 12, 16}));
}

TEST_F(CApi, PassesALoDWhichANewInputClears) {
  const Longs outer = {0, 2};
  const Longs inner = {0, 1, 3};
  ASSERT_TRUE(Ok(Load(Doubling())));
  EXPECT_TRUE(Gives(SkiffPredictorAddInputLoD(predictor_, "x", outer.data(), 2),
                    SKIFF_PRECONDITION_NOT_MET, "before its LoD"));
  ASSERT_TRUE(Ok(SetX({3, 2}, Floats(6))));
  ASSERT_TRUE(Ok(SkiffPredictorAddInputLoD(predictor_, "x", outer.data(), 2)));
  EXPECT_TRUE(Gives(Predict(), SKIFF_INVALID_ARGUMENT, "LoD offsets"));
  ASSERT_TRUE(Ok(SkiffPredictorAddInputLoD(predictor_, "x", inner.data(), 3)) && Ok(Predict()));
  ASSERT_EQ(SkiffTensorLoDLevels(Output()), 2);
  const int64_t* offsets = SkiffTensorLoD(Output(), 1);
  EXPECT_EQ(Longs(offsets, offsets + SkiffTensorLoDCount(Output(), 1)), inner);
  EXPECT_EQ(SkiffTensorLoD(Output(), 2), nullptr);

  ASSERT_TRUE(Ok(SetX({1, 2}, {1, 2})) && Ok(Predict()));
  EXPECT_EQ(SkiffTensorLoDLevels(Output()), 0);
}

TEST_F(CApi, RefusesABadInputAndShowsNoStaleOutput) {
  ASSERT_TRUE(Ok(Load(Doubling())));
  EXPECT_TRUE(Gives(Predict(), SKIFF_PRECONDITION_NOT_MET, "x is not set"));
  EXPECT_TRUE(Gives(SetX({2, 2}, {1, 2}), SKIFF_INVALID_ARGUMENT, "needs 16 bytes and not 8"));
  EXPECT_TRUE(Gives(SetX({-1, 2}, {1, 2}), SKIFF_INVALID_ARGUMENT, "cannot be float32[-1, 2]"));
  EXPECT_TRUE(Gives(SetX({int64_t{1} << 62, 4}, {}), SKIFF_INVALID_ARGUMENT, "overflows"));
  EXPECT_FALSE(Ok(SetX(Longs(10, 1), {1})));
  EXPECT_FALSE(Ok(SetX({1, 2}, {1, 2}, 99)));
  EXPECT_FALSE(Ok(SetX({1, 2}, {}, SKIFF_UNDEFINED)));
  EXPECT_TRUE(Gives(SkiffPredictorSetInput(predictor_, "y", SKIFF_FLOAT32, nullptr, 0, "1234", 4),
                    SKIFF_NOT_FOUND, "no input y"));

  ASSERT_TRUE(Ok(SetX({1, 2}, {1, 2})) && Ok(Predict()) && Ok(SetX({1, 2}, {1, 2}, SKIFF_INT32)));
  EXPECT_TRUE(Gives(Predict(), SKIFF_INVALID_ARGUMENT, "must be float32"));
  EXPECT_EQ(SkiffTensorData(Output()), nullptr);
  EXPECT_EQ(SkiffTensorBytes(Output()), 0);
}

TEST_F(CApi, RefusesBadOptionsAndWhatIsNotThere) {
  EXPECT_TRUE(Gives(SkiffConfigSetThreads(config_, -1), SKIFF_INVALID_ARGUMENT));
  EXPECT_TRUE(Gives(SkiffConfigSetMemoryLimit(config_, -1), SKIFF_INVALID_ARGUMENT));
  EXPECT_TRUE(Gives(SkiffConfigSetTimeout(config_, NAN), SKIFF_INVALID_ARGUMENT));
  EXPECT_TRUE(Gives(SkiffConfigSetDevice(config_, "gpu:x"), SKIFF_INVALID_ARGUMENT, "no place"));
  EXPECT_TRUE(Gives(SkiffLoadPlugin("absent.so"), SKIFF_UNAVAILABLE, "absent.so"));
  EXPECT_TRUE(Gives(SkiffPredictorLoad(config_, "absent", nullptr, &predictor_), SKIFF_NOT_FOUND));
  ASSERT_TRUE(Ok(SkiffConfigSetDevice(config_, "xpu")));
  EXPECT_TRUE(Gives(Load(Doubling()), SKIFF_UNAVAILABLE, "plug-in"));
  EXPECT_EQ(predictor_, nullptr);
}

TEST_F(CApi, SurvivesANullAnywhere) {
  ASSERT_TRUE(Ok(Load(Doubling())) && Ok(SetX({1, 2}, {1, 2})));
  const int64_t one = 1;
  SkiffPredictor* other = nullptr;
  for (SkiffStatus* status : {
           SkiffLoadPlugin(nullptr),
           SkiffConfigCreate(nullptr),
           SkiffConfigSetThreads(nullptr, 1),
           SkiffConfigSetDevice(nullptr, "cpu"),
           SkiffConfigSetDevice(config_, nullptr),
           SkiffConfigSetOptimize(nullptr, 1),
           SkiffConfigSetMemoryLimit(nullptr, 1),
           SkiffConfigSetTimeout(nullptr, 1),
           SkiffPredictorLoad(config_, nullptr, nullptr, &other),
           SkiffPredictorLoad(config_, "examples/digits", nullptr, nullptr),
           SkiffPredictorLoadBuffers(config_, nullptr, 1, "", 0, &other),
           SkiffPredictorLoadBuffers(config_, "", 0, nullptr, 1, &other),
           SkiffPredictorLoadBuffers(config_, "", 0, "", 0, nullptr),
           SkiffPredictorClone(nullptr, &other),
           SkiffPredictorClone(predictor_, nullptr),
           SkiffPredictorSetInput(nullptr, "x", SKIFF_INT64, &one, 1, &one, 8),
           SkiffPredictorSetInput(predictor_, nullptr, SKIFF_INT64, &one, 1, &one, 8),
           SkiffPredictorSetInput(predictor_, "x", SKIFF_INT64, nullptr, 1, &one, 8),
           SkiffPredictorSetInput(predictor_, "x", SKIFF_INT64, &one, 1, nullptr, 8),
           SkiffPredictorAddInputLoD(nullptr, "x", &one, 1),
           SkiffPredictorAddInputLoD(predictor_, nullptr, &one, 1),
           SkiffPredictorAddInputLoD(predictor_, "x", nullptr, 1),
           SkiffPredictorRun(nullptr),
       }) {
    EXPECT_TRUE(Gives(status, SKIFF_INVALID_ARGUMENT, "is NULL"));
  }
  EXPECT_FALSE(SkiffPredictorCancel(nullptr) || SkiffPredictorInputCount(nullptr) ||
               SkiffPredictorOutputCount(nullptr) || SkiffPredictorInput(nullptr, 0) ||
               SkiffPredictorOutput(nullptr, 0) || SkiffTensorName(nullptr) ||
               SkiffTensorRank(nullptr) || SkiffTensorDims(nullptr) || SkiffTensorData(nullptr) ||
               SkiffTensorBytes(nullptr) || SkiffTensorLoDLevels(nullptr) ||
               SkiffTensorLoD(nullptr, 0) || SkiffTensorLoDCount(nullptr, 0));
  EXPECT_EQ(SkiffTensorDataType(nullptr), SKIFF_UNDEFINED);
}

TEST_F(CApi, ACloneOutlivesItsOriginal) {
  ASSERT_TRUE(Ok(Load(Doubling())));
  SkiffPredictor* original = predictor_;
  ASSERT_TRUE(Ok(SkiffPredictorClone(original, &predictor_)));
  SkiffPredictorDestroy(original);
  ASSERT_TRUE(Ok(SetX({1, 2}, {1, 2})) && Ok(Predict()));
  EXPECT_EQ(FloatsOf(Output()), (Floats{2, 4}));
}

TEST_F(CApi, AnotherThreadMayCancelARunButNotChangeItsInput) {
  constexpr int64_t kEndless = std::numeric_limits<int64_t>::max();
  ASSERT_TRUE(Ok(Load(Counting())) && Ok(SetCount(kEndless)));
  EXPECT_EQ(SkiffPredictorCancel(predictor_), 0);
  auto run = std::async(std::launch::async, [&] {
    SkiffStatus* status = Predict();
    for (; SkiffStatusCode(status) == SKIFF_PRECONDITION_NOT_MET; status = Predict()) {
      SkiffStatusDestroy(status);
    }
    return status;
  });
  while (!Gives(SetCount(kEndless), SKIFF_PRECONDITION_NOT_MET, "another thread")) {
    std::this_thread::yield();
  }
  while (SkiffPredictorCancel(predictor_) == 0) std::this_thread::yield();
  EXPECT_TRUE(Gives(run.get(), SKIFF_CANCELLED));

  ASSERT_TRUE(Ok(SetCount(3)) && Ok(Predict()));
  EXPECT_EQ(*static_cast<const int64_t*>(SkiffTensorData(Output())), 3);
}

TEST_F(CApi, ATimeoutEndsAnEndlessLoop) {
  // Loading has the same limit, which a busy machine may exceed.
  for (const double seconds : {0.1, 1.0, 10.0}) {
    ASSERT_TRUE(Ok(SkiffConfigSetTimeout(config_, seconds)));
    if (Ok(Load(Counting()))) break;
  }
  ASSERT_TRUE(Ok(SetCount(std::numeric_limits<int64_t>::max())));
  EXPECT_TRUE(Gives(Predict(), SKIFF_EXECUTION_TIMEOUT));
}

TEST_F(CApi, AMemoryLimitRefusesALargeModel) {
  ASSERT_TRUE(Ok(SkiffConfigSetMemoryLimit(config_, 100)));
  EXPECT_TRUE(Gives(SkiffPredictorLoad(config_, "examples/digits", nullptr, &predictor_),
                    SKIFF_RESOURCE_EXHAUSTED));
}

}  // namespace
}  // namespace skiff::testing
