// The gradients of operators that fold or normalise along axes.
#include <cmath>

#include "tests/support/op_test.h"

namespace skiff::testing {
namespace {

TEST(ReduceGrad, MatchesDifferencesAlongAnyAxes) {
  for (const char* type : {"reduce_sum", "reduce_mean", "reduce_prod", "reduce_max", "reduce_min",
                           "reduce_amax", "reduce_amin", "frobenius_norm"}) {
    const DenseTensor x = Random({2, 3, 2, 2}, 1);
    OpTest(type).Input("X", x).Attr("dim", Ints{2, -1}).Attr("keep_dim", true).CheckGrad();
    OpTest(type).Input("X", x).Attr("dim", Ints{1}).CheckGrad();
    OpTest(type).Input("X", x).Attr("reduce_all", true).CheckGrad();
    OpTest(type).Input("X", Random({}, 1)).CheckGrad();
  }
  OpTest("mean").Input("X", Random({2, 3, 2}, 1)).CheckGrad();
}

TEST(ReduceGrad, ReturnsToTheDtypeOfXAfterAWiderSum) {
  OpTest("reduce_sum")
      .Input("X", Random({2, 3}, 1))
      .Input("AxisTensor", Tensor<int>({1}, {1}))
      .Attr("out_dtype", DataType::FLOAT64)
      .CheckGrad();
}

TEST(ReduceGrad, SharesATieOnlyInAmax) {
  for (const auto& [type, share] : {std::pair("reduce_max_grad", 2.0F), {"reduce_amax_grad", 1}}) {
    OpTest(type)
        .Input("X", Tensor<float>({3}, {5, 0, 5}))
        .Input("Out", Tensor<float>({}, {5}))
        .Input("Out@GRAD", Tensor<float>({}, {2}))
        .Expect("X@GRAD", Tensor<float>({3}, {share, 0, share}))
        .Run();
  }
}

TEST(ReduceGrad, PassesThroughTheZerosOfAProduct) {
  OpTest("reduce_prod")
      .Input("X", Tensor<float>({2, 3}, {0, 2, 3, 0, 0, 3}))
      .Attr("dim", Ints{1})
      .CheckGrad();
}

TEST(ReduceGrad, MatchesDifferencesForNormsOfAnyOrder) {
  const DenseTensor x = Random({2, 3, 4}, 1);
  for (const float order : {0.0F, 0.5F, 1.0F, 2.0F, 3.0F, INFINITY, -INFINITY}) {
    OpTest("p_norm").Input("X", x).Attr("porder", order).Attr("axis", 1).CheckGrad();
  }
  for (const int axis : {1, 2}) OpTest("norm").Input("X", x).Attr("axis", axis).CheckGrad();
}

TEST(ReduceGrad, RunsACumsumBackwards) {
  const DenseTensor x = Random({2, 3, 2}, 1);
  OpTest("cumsum").Input("X", x).Attr("axis", 1).Attr("exclusive", true).CheckGrad();
  OpTest("cumsum").Input("X", x).Attr("flatten", true).Attr("reverse", true).CheckGrad();
}

TEST(SoftmaxGrad, MatchesDifferencesAlongAnyAxis) {
  for (const char* type : {"softmax", "log_softmax"}) {
    for (const int axis : {0, 1, -1}) {
      OpTest(type).Input("X", Random({2, 3, 19}, 1, -3, 3)).Attr("axis", axis).CheckGrad();
    }
  }
}

TEST(CrossEntropyGrad, MatchesDifferencesForEachKindOfLabel) {
  const auto check = [](const DenseTensor& label, int axis) {
    for (const bool use_softmax : {true, false}) {
      OpTest("softmax_with_cross_entropy")
          .Input("Logits", Random({2, 3, 2}, 1, 0.1F, 1))
          .Input("Label", label)
          .Attr("soft_label", label.dtype() == DataType::FLOAT32)
          .Attr("use_softmax", use_softmax)
          .Attr("ignore_index", 7)
          .Attr("axis", axis)
          .CheckGrad({"Logits"});
    }
  };
  check(Tensor<int64_t>({2, 3, 1}, {0, 1, 7, 1, 0, 0}), -1);
  check(Tensor<int>({2, 1, 2}, {2, 7, 0, 1}), 1);
  check(Tensor<float>({2, 3, 2}, {0, 1, .25, .75, .5, .5, 1, 0, .75, .25, 0, 1}), -1);
}

TEST(CrossEntropyGrad, StaysFiniteAtAProbabilityOfZero) {
  for (const DenseTensor& label :
       {Tensor<int64_t>({2, 1}, {0, 1}), Tensor<float>({2, 2}, {1, 0, 0, 1})}) {
    OpTest("softmax_with_cross_entropy_grad")
        .Input("Label", label)
        .Input("Softmax", Tensor<float>({2, 2}, {0, 1, 0, 1}))
        .Input("Loss@GRAD", Tensor<float>({2, 1}, {1, 2}))
        .Attr("soft_label", label.dtype() == DataType::FLOAT32)
        .Attr("use_softmax", false)
        .Expect("Logits@GRAD", Tensor<float>({2, 2}, {0, 0, 0, -2}))
        .Run();
  }
}

TEST(CrossEntropyGrad, RefusesAClassThatDoesNotExist) {
  OpTest("softmax_with_cross_entropy_grad")
      .Input("Label", Tensor<int64_t>({1, 1}, {2}))
      .Input("Softmax", Iota({1, 2}))
      .Input("Loss@GRAD", Iota({1, 1}))
      .ExpectRefusal("Label holds 2, but there are 2 classes");
}

OpTest& WithParameters(OpTest&& test, const DDim& x, int64_t size) {
  return test.Input("X", Random(x, 1))
      .Input("Scale", Random({size}, 2))
      .Input("Bias", Random({size}, 3));
}

TEST(SampleNormGrad, MatchesDifferencesForEachInput) {
  const std::vector<std::string> all = {"X", "Scale", "Bias"};
  WithParameters(OpTest("layer_norm"), {2, 3, 19}, 19).Attr("begin_norm_axis", 2).CheckGrad(all);
  WithParameters(OpTest("layer_norm"), {1, 2, 3}, 6).CheckGrad(all);
  WithParameters(OpTest("layer_norm"), {0, 3}, 3).CheckGrad(all);
  WithParameters(OpTest("instance_norm"), {2, 3, 2, 3}, 3).CheckGrad(all);
  for (const char* layout : {"NCHW", "NHWC"}) {
    WithParameters(OpTest("group_norm"), {2, 4, 3, 4}, 4)
        .Attr("groups", 2)
        .Attr("data_layout", layout)
        .CheckGrad(all);
  }
}

TEST(SampleNormGrad, NeedsNoScaleOrBias) {
  for (const char* type : {"layer_norm", "group_norm", "instance_norm"}) {
    OpTest(type).Input("X", Random({2, 2, 5}, 1)).Attr("groups", 1).CheckGrad();
  }
}

}  // namespace
}  // namespace skiff::testing
