#include <cmath>
#include <limits>

#include "tests/support/op_test.h"

namespace skiff::testing {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();

// The definition, along axis 1 of a tensor of rank 3.
DenseTensor PlainSoftmax(const DenseTensor& x) {
  const int64_t size = x.dims()[1];
  const int64_t inner = x.dims()[2];
  DenseTensor out(DataType::FLOAT32, x.dims());
  for (int64_t line = 0; line < x.numel() / size; ++line) {
    const int64_t first = line / inner * size * inner + line % inner;
    const auto power = [&](int64_t i) {
      return std::exp(double{x.data<float>()[first + i * inner]});
    };
    double sum = 0;
    for (int64_t i = 0; i < size; ++i) sum += power(i);
    for (int64_t i = 0; i < size; ++i) {
      out.data<float>()[first + i * inner] = static_cast<float>(power(i) / sum);
    }
  }
  return out;
}

TEST(Softmax, MatchesTheDefinitionAtEverySizeAndStride) {
  for (const DDim& dims : {DDim{3, 1, 2}, DDim{3, 2, 7}, DDim{2, 3, 300}, DDim{2, 8, 1},
                           DDim{1, 16, 16}, DDim{2, 21, 5}, DDim{2, 6625, 1}}) {
    const DenseTensor x = Random(dims, 1, 95, 105);
    OpTest("softmax").Input("X", x).Attr("axis", 1).Expect("Out", PlainSoftmax(x)).Run();
  }
}

TEST(Softmax, IgnoresMaskedScoresAndKeepsNaNToItsRow) {
  OpTest("softmax")
      .Input("X", Tensor<float>({3, 3}, {5, -kInfinity, 5, 0, kNaN, 0, 1e30F, 0, -1e30F}))
      .Expect("Out", Tensor<float>({3, 3}, {0.5, 0, 0.5, kNaN, kNaN, kNaN, 1, 0, 0}))
      .Run();
  OpTest("softmax")
      .Input("X", Tensor<float>({3, 2}, {-kInfinity, 5, kNaN, 0, 3, 3}))
      .Expect("Out", Tensor<float>({3, 2}, {0, 1, kNaN, kNaN, 0.5, 0.5}))
      .Run();
}

TEST(Softmax, TakesScalarsAndEmptyTensors) {
  OpTest("softmax").Input("X", Iota({}, 3)).Expect("Out", Iota({}, 1)).Run();
  OpTest("softmax").Input("X", Iota({2, 0})).Expect("Out", Iota({2, 0})).Run();
}

TEST(Softmax, RefusesAnAxisOutOfRange) {
  OpTest("softmax").Input("X", Iota({2, 2})).Attr("axis", 2).ExpectRefusal("axis");
}

TEST(LogSoftmax, StopsAtMinus64AsPaddleDoes) {
  OpTest("log_softmax")
      .Input("X", Tensor<float>({1, 2, 2}, {7, 0, 7, -100}))
      .Attr("axis", 1)
      .Expect("Out", Tensor<float>({1, 2, 2}, {-0.693147F, 0, -0.693147F, -64}))
      .Run();
}

TEST(SoftmaxWithCrossEntropy, PicksEachLabelsClassUnlessItIsIgnored) {
  OpTest("softmax_with_cross_entropy")
      .Input("Logits", Tensor<float>({2, 3}, {0, 0, 0, 1.0986123F, 0, 0}))
      .Input("Label", Tensor<int>({1, 3}, {0, -100, 1}))
      .Attr("axis", 0)
      .Expect("Softmax", Tensor<float>({2, 3}, {0.25, 0.5, 0.5, 0.75, 0.5, 0.5}))
      .Expect("Loss", Tensor<float>({1, 3}, {1.386294F, 0, 0.693147F}))
      .Run();
}

TEST(SoftmaxWithCrossEntropy, WeightsGivenProbabilitiesBySoftLabels) {
  OpTest("softmax_with_cross_entropy")
      .Input("Logits", Tensor<float>({1, 3}, {0.5, 0.25, 0}))
      .Input("Label", Tensor<float>({1, 3}, {0.5, 0.5, 0}))
      .Attr("soft_label", true)
      .Attr("use_softmax", false)
      .Expect("Softmax", Tensor<float>({1, 3}, {0.5, 0.25, 0}))
      .Expect("Loss", Tensor<float>({1, 1}, {1.039721F}))
      .Run();
}

TEST(SoftmaxWithCrossEntropy, RefusesIntegerLogitsAndNamesTheDtypesThatWork) {
  OpTest("softmax_with_cross_entropy")
      .Input("Logits", Tensor<int64_t>({1, 2}, {1, 2}))
      .Input("Label", Tensor<int64_t>({1, 1}, {0}))
      .ExpectRefusal("int64.*float32");
}

TEST(SoftmaxWithCrossEntropy, RefusesALabelThatIsNoClass) {
  OpTest("softmax_with_cross_entropy")
      .Input("Logits", Iota({1, 2}))
      .Input("Label", Tensor<int64_t>({1, 1}, {2}))
      .ExpectRefusal("Label holds 2, but there are 2 classes");
}

}  // namespace
}  // namespace skiff::testing
