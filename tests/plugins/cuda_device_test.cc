// What the CUDA backend takes on trust from its libraries, against the CPU with passes off. These
// run where SKIFF_TEST_DEVICES names a gpu.

#include <algorithm>
#include <cmath>
#include <random>

#include "skiff/phi/core/device_context.h"
#include "tests/support/programs.h"

namespace skiff::testing {
namespace {

constexpr double kRecordedTolerance = 1e-4;

class Cuda : public ::testing::Test {
 protected:
  void SetUp() override {
    const auto found = std::ranges::find(TestedPlaces(), phi::Backend::GPU, &phi::Place::backend);
    if (found == TestedPlaces().end()) GTEST_SKIP() << "SKIFF_TEST_DEVICES names no gpu";
    gpu_ = *found;
  }

  void Compare(const FeedMap& feeds) {
    const auto want = Predict(p_.Deploy(/*optimize=*/false).get(), feeds);
    for (bool optimize : {false, true}) {
      const auto got = Predict(p_.DeployOn(gpu_, optimize).get(), feeds);
      for (size_t i = 0; i < want.size(); ++i) {
        EXPECT_TRUE(TensorsMatch(got[i], want[i], kRecordedTolerance))
            << "output " << i << (optimize ? "" : ", unoptimized");
      }
    }
  }

  std::string Add(const std::string& a, const std::string& b, int axis = -1) {
    return p_.Binary("elementwise_add", a, b, {{"axis", axis}});
  }
  // With 4 channels along axis 1.
  std::string Sums(bool convolve) {
    return convolve ? p_.Conv(x_, {4, 4, 1, 1}) : p_.Binary("matmul_v2", x_, p_.Weight({4, 4}));
  }
  void Restart(int rank) {
    p_ = {};
    x_ = p_.Input("x", rank);
  }

  phi::Place gpu_;
  TestProgram p_;
  std::string x_;
};

TEST_F(Cuda, PageableMemoryMakesARoundTripWhateverChunksItTakes) {
  constexpr int64_t kChunk = 1 << 18;
  for (int64_t count : {int64_t{1}, kChunk / 8, kChunk, kChunk + 1, 5 * kChunk - 1}) {
    const DenseTensor host = Random({count}, 1);
    EXPECT_TRUE(TensorsMatch(phi::CopyTo(phi::CopyTo(host, gpu_), phi::CPUPlace()), host, 0));
  }
}

// TF32 would round each element to 1, and so be wrong by 4e-4 in every sum.
TEST_F(Cuda, OperandsAreNotRoundedToTf32) {
  const auto nearly_ones = [](const DDim& dims) { return Iota(dims, 1.0004, 0); };
  Restart(4);
  const auto sums =
      p_.Op("conv2d", {{"Input", {x_}}, {"Filter", {p_.Constant(nearly_ones({64, 64, 3, 3}))}}});
  p_.Fetch(p_.Unary("relu", Add(sums, p_.Weight({64}), 1)));
  p_.Fetch(p_.Op("conv2d_transpose",
                 {{"Input", {x_}}, {"Filter", {p_.Constant(nearly_ones({64, 64, 1, 1}))}}}));
  p_.Fetch(p_.Binary("matmul_v2", x_, p_.Constant(nearly_ones({64, 64}))));
  Compare({{"x", nearly_ones({2, 64, 16, 64})}});
}

TEST_F(Cuda, EveryEpilogueGivesTheUnfusedAnswerAlsoForNanAndInfinity) {
  const Floats odd = {NAN, INFINITY, -INFINITY, 1, -1, 0, 2, -3};
  for (bool convolve : {true, false}) {
    const int rank = convolve ? 4 : 2;
    Restart(rank);
    const std::string y = p_.Input("y", rank);
    for (const std::string type : {"assign", "relu", "gelu", "hard_swish"}) {
      AttributeMap attrs;
      if (type == "gelu") attrs["approximate"] = true;
      const auto biased = [&] { return Add(Sums(convolve), p_.Weight({4}), 1); };
      p_.Fetch(p_.Unary(type, Sums(convolve), attrs));
      p_.Fetch(p_.Unary(type, biased(), attrs));
      p_.Fetch(p_.Unary(type, Add(biased(), y), attrs));
      p_.Fetch(p_.Unary("scale", p_.Unary(type, biased(), attrs), {{"bias", 1}}));
      // Nothing else reads this residual, so the result may overwrite it.
      p_.Fetch(p_.Unary("tanh", p_.Unary(type, Add(biased(), p_.Unary("abs", y)), attrs)));
    }
    const auto rows = [&](int64_t count) { return DDim{count, 4, 1, 1}.Slice(0, rank); };
    Compare({{"x", Random(rows(2), 1)}, {"y", Tensor(rows(2), odd)}});
    Compare({{"x", Random(rows(3), 2)}, {"y", Random(rows(1), 3)}});
    Compare({{"x", Random(rows(1), 4)}, {"y", Random(rows(3), 5)}});
    Compare({{"x", Random(rows(0), 6)}, {"y", Random(rows(0), 7)}});
  }
}

TEST_F(Cuda, ConvolutionsAgreeOnRandomPaddingsGroupsAndFormats) {
  std::mt19937 engine(0);
  const auto pick = [&](const Ints& choices) { return choices[engine() % choices.size()]; };
  for (int trial = 0; trial < 200; ++trial) {
    SCOPED_TRACE(trial);
    const bool transposed = trial % 2 == 1;
    const bool channels_last = trial % 3 == 0;
    const size_t axes = trial % 5 == 0 ? 3 : 2;
    const int64_t groups = pick({1, 1, 2, 5});
    const int64_t in = pick({1, 3, 8});
    const int64_t out = pick({1, 2, 8});
    DDim filter = transposed ? DDim{groups * in, out} : DDim{groups * out, in};
    DDim image = {pick({1, 2})};
    Ints strides, dilations, paddings, output_padding;
    for (size_t axis = 0; axis < axes; ++axis) {
      filter.push_back(pick({1, 2, 3, 5}));
      image.push_back(pick({9, 10, 12}));
      strides.push_back(pick({1, 2, 3}));
      dilations.push_back(pick({1, 1, 2}));
      paddings.insert(paddings.end(), {pick({0, 1, 1, 4}), pick({0, 1, 1, 3})});
      output_padding.push_back(pick({0, std::max(strides.back(), dilations.back()) - 1}));
    }
    const int channel_axis = channels_last ? image.size() : 1;
    image.Insert(channel_axis, groups * in);
    const char* formats[2][2] = {{"NCHW", "NHWC"}, {"NCDHW", "NDHWC"}};
    AttributeMap attrs = {{"groups", groups},
                          {"strides", strides},
                          {"dilations", dilations},
                          {"paddings", paddings},
                          {"data_format", formats[axes - 2][channels_last]}};
    if (transposed) attrs["output_padding"] = output_padding;
    Restart(image.size());
    const auto type = phi::Format("conv%dd%s", axes, transposed ? "_transpose" : "");
    const auto sums = p_.Conv(x_, filter, attrs, type);
    p_.Fetch(p_.Unary("relu", Add(sums, p_.Weight({groups * out}), channel_axis)));
    Compare({{"x", Random(image, trial)}});
  }
}

TEST_F(Cuda, ABatchOfProductsMayBeLongerThanAGrid) {
  Restart(3);
  p_.Fetch(p_.Binary("matmul_v2", x_, p_.Input("y", 3), {{"trans_x", true}}));
  Compare({{"x", Random({70000, 3, 2}, 1)}, {"y", Random({70000, 3, 1}, 2)}});
}

}  // namespace
}  // namespace skiff::testing
