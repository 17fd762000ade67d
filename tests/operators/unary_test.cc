#include <limits>

#include "tests/support/op_test.h"

namespace skiff::testing {
namespace {

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
constexpr float kInfinity = std::numeric_limits<float>::infinity();

template <typename T = float, typename Out = T>
void ExpectUnary(const char* type, const std::vector<T>& x, const std::vector<Out>& out,
                 const framework::AttributeMap& attrs = {}) {
  SCOPED_TRACE(type);
  const DDim dims = {std::ssize(x)};
  OpTest test(type);
  for (const auto& [name, value] : attrs) test.Attr(name, value);
  test.Input("X", Tensor(dims, x)).Expect("Out", Tensor(dims, out)).Run();
}

TEST(Activation, FollowsItsFormulaWithTheDefaults) {
  const Floats x = {-4, -0.25F, 0.75F, 7};
  ExpectUnary("relu", x, {0, 0, 0.75F, 7});
  ExpectUnary("relu6", x, {0, 0, 0.75F, 6});
  ExpectUnary("brelu", x, {0, 0, 0.75F, 7});
  ExpectUnary("leaky_relu", x, {-0.08F, -0.005F, 0.75F, 7});
  ExpectUnary("hard_sigmoid", x, {0, 0.45F, 0.65F, 1});
  ExpectUnary("hard_swish", x, {0, -0.1145833F, 0.46875F, 7});
  ExpectUnary("sigmoid", x, {0.01798621F, 0.4378235F, 0.6791787F, 0.9990889F});
  ExpectUnary("logsigmoid", x, {-4.01815F, -0.8259394F, -0.386871F, -0.0009114665F});
  ExpectUnary("silu", x, {-0.07194484F, -0.1094559F, 0.509384F, 6.993623F});
  ExpectUnary("swish", x, {-0.07194484F, -0.1094559F, 0.509384F, 6.993623F});
  ExpectUnary("tanh", x, {-0.9993293F, -0.2449187F, 0.635149F, 0.9999983F});
  ExpectUnary("stanh", x, {-1.699843F, -0.2847552F, 0.7963166F, 1.71561F});
  ExpectUnary("tanh_shrink", x, {-3.000671F, -0.005081338F, 0.114851F, 6.000002F});
  ExpectUnary("gelu", x, {-0.000126685F, -0.1003234F, 0.5800295F, 7});
  ExpectUnary("elu", x, {-0.9816844F, -0.2211992F, 0.75F, 7});
  ExpectUnary("celu", x, {-0.9816844F, -0.2211992F, 0.75F, 7});
  ExpectUnary("selu", x, {-1.725899F, -0.3888902F, 0.7880258F, 7.354907F});
  ExpectUnary("softplus", x, {0.01814993F, 0.5759394F, 1.136871F, 7.000911F});
  ExpectUnary("mish", x, {-0.07259174F, -0.129927F, 0.6100183F, 6.999988F});
  ExpectUnary("softsign", x, {-0.8F, -0.2F, 0.4285714F, 0.875F});
  ExpectUnary("hard_shrink", x, {-4, 0, 0.75F, 7});
  ExpectUnary("softshrink", x, {-3.5F, 0, 0.25F, 6.5F});
  ExpectUnary("thresholded_relu", x, {0, 0, 0, 7});
}

TEST(Activation, TakesItsAttributes) {
  const Floats x = {-1, 2};
  ExpectUnary("leaky_relu", x, {-3, 2}, {{"alpha", 3.0F}});
  ExpectUnary("brelu", x, {-0.5F, 1}, {{"t_min", -0.5F}, {"t_max", 1.0F}});
  ExpectUnary("hard_sigmoid", x, {0.2F, 0.5F}, {{"slope", 0.1F}, {"offset", 0.3F}});
  ExpectUnary("gelu", x, {-0.158808F, 1.9545977F}, {{"approximate", true}});
  ExpectUnary("elu", x, {-1.2642411F, 2}, {{"alpha", 2.0F}});
  ExpectUnary("celu", x, {-0.7869387F, 2}, {{"alpha", 2.0F}});
  ExpectUnary("softplus", x, {0.063464F, 2}, {{"beta", 2.0F}, {"threshold", 3.0F}});
  ExpectUnary("thresholded_relu", x, {0.5F, 2}, {{"value", 0.5F}});
}

TEST(Activation, IgnoresTheAttributesThatPaddleNoLongerReads) {
  ExpectUnary("relu6", {5}, {5}, {{"threshold", 4.0F}});
  ExpectUnary("swish", {1}, {0.7310586F}, {{"beta", 4.0F}});
  ExpectUnary("hard_swish", {1}, {0.6666667F}, {{"threshold", 4.0F}, {"offset", 1.0F}});
}

TEST(Activation, KeepsShapeAndLoD) {
  OpTest("relu")
      .Input("X", WithLoD(Iota({2, 2, 2}, -3), {0, 2}))
      .Expect("Out", WithLoD(Tensor<float>({2, 2, 2}, {0, 0, 0, 0, 1, 2, 3, 4}), {0, 2}))
      .Run();
}

TEST(PRelu, HasOneSlopeForAllForEachChannelOrForEachElement) {
  const auto expect = [](const char* mode, const char* format, const DenseTensor& alpha,
                         const Floats& out) {
    OpTest("prelu")
        .Input("X", Tensor<float>({2, 2, 2}, {-1, -1, -1, -1, 5, -2, -2, -2}))
        .Input("Alpha", alpha)
        .Attr("mode", mode)
        .Attr("data_format", format)
        .Expect("Out", Tensor({2, 2, 2}, out))
        .Run();
  };
  expect("all", "NCHW", Iota({1}, 2), {-2, -2, -2, -2, 5, -4, -4, -4});
  expect("channel", "NCHW", Iota({2}, 1), {-1, -1, -2, -2, 5, -2, -4, -4});
  expect("channel", "NHWC", Iota({2}, 1), {-1, -2, -1, -2, 5, -4, -2, -4});
  expect("element", "NCHW", Iota({1, 2, 2}, 1), {-1, -2, -3, -4, 5, -4, -6, -8});
  OpTest("prelu")
      .Input("X", Iota({1, 3}))
      .Input("Alpha", Iota({2}))
      .Attr("mode", "channel")
      .ExpectRefusal("Alpha must have 3");
}

TEST(Unary, ComputesFunctionsOfAnySign) {
  const Floats x = {-0.75F, 0, 0.5F};
  ExpectUnary("abs", x, {0.75F, 0, 0.5F});
  ExpectUnary("sign", x, {-1, 0, 1});
  ExpectUnary("square", x, {0.5625F, 0, 0.25F});
  ExpectUnary("ceil", x, {0, 0, 1});
  ExpectUnary("floor", x, {-1, 0, 0});
  ExpectUnary("erf", x, {-0.7111556F, 0, 0.5204999F});
  ExpectUnary("exp", x, {0.4723666F, 1, 1.648721F});
  ExpectUnary("expm1", x, {-0.5276334F, 0, 0.6487213F});
  ExpectUnary("log1p", x, {-1.386294F, 0, 0.4054651F});
  ExpectUnary("sin", x, {-0.6816388F, 0, 0.4794255F});
  ExpectUnary("cos", x, {0.7316889F, 1, 0.8775826F});
  ExpectUnary("tan", x, {-0.9315965F, 0, 0.5463025F});
  ExpectUnary("asin", x, {-0.8480621F, 0, 0.5235988F});
  ExpectUnary("acos", x, {2.418858F, 1.570796F, 1.047198F});
  ExpectUnary("atan", x, {-0.6435011F, 0, 0.4636476F});
  ExpectUnary("sinh", x, {-0.8223167F, 0, 0.5210953F});
  ExpectUnary("cosh", x, {1.294683F, 1, 1.127626F});
  ExpectUnary("asinh", x, {-0.6931472F, 0, 0.4812118F});
  ExpectUnary("atanh", x, {-0.9729551F, 0, 0.5493061F});
}

TEST(Unary, ComputesFunctionsOfPositives) {
  const Floats x = {1, 4, 10};
  ExpectUnary("rsqrt", x, {1, 0.5F, 0.3162278F});
  ExpectUnary("reciprocal", x, {1, 0.25F, 0.1F});
  ExpectUnary("sqrt", x, {1, 2, 3.162278F});
  ExpectUnary("log", x, {0, 1.386294F, 2.302585F});
  ExpectUnary("log2", x, {0, 2, 3.321928F});
  ExpectUnary("log10", x, {0, 0.60206F, 1});
  ExpectUnary("acosh", x, {0, 2.063437F, 2.993223F});
}

TEST(Unary, GivesFloatsForTheLogarithmOfIntegers) {
  OpTest("log2")
      .Input("X", Tensor<int>({2}, {1, 8}))
      .Expect("Out", Tensor<float>({2}, {0, 3}))
      .OnlyTheseDtypes()
      .Run();
}

TEST(Unary, ClassifiesAndInverts) {
  const Floats x = {0, kNan, -kInfinity};
  ExpectUnary<float, bool>("isnan_v2", x, {false, true, false});
  ExpectUnary<float, bool>("isinf_v2", x, {false, false, true});
  ExpectUnary<float, bool>("isfinite_v2", x, {true, false, false});
  ExpectUnary<float, bool>("logical_not", {0, 2}, {true, false});
  ExpectUnary<int>("bitwise_not", {0, 5}, {-1, -6});
  OpTest("bitwise_not")
      .Input("X", Tensor<bool>({2}, {true, false}))
      .Expect("Out", Tensor<bool>({2}, {false, true}))
      .OnlyTheseDtypes()
      .Run();
}

TEST(Round, TakesHalvesAwayFromZeroOrToEven) {
  const Floats x = {-2.5F, 0.5F, 1.5F, 1.4F};
  ExpectUnary("round", x, {-3, 1, 2, 1});
  ExpectUnary("round", x, {-2, 0, 2, 1}, {{"halves_to_even", true}});
  ExpectUnary("round", {1.26F}, {1.3F}, {{"decimals", 1}});
  ExpectUnary("round", {126.5F}, {130}, {{"decimals", -1}});
}

TEST(Scale, AddsTheBiasAfterOrBefore) {
  ExpectUnary("scale", {1, 2}, {5, 8}, {{"scale", 3.0F}, {"bias", 2.0F}});
  ExpectUnary("scale", {1, 2}, {9, 12},
              {{"scale", 3.0F}, {"bias", 2.0F}, {"bias_after_scale", false}});
  OpTest("scale")
      .Input("X", Iota({2}, 1))
      .Input("ScaleTensor", Iota({1}, 4))
      .Attr("scale", 3.0F)
      .Expect("Out", Iota({2}, 4, 4))
      .Run();
}

TEST(Scale, TruncatesItsNumbersForIntegersAndStaysExact) {
  ExpectUnary<int>("scale", {3, -3}, {7, -5}, {{"scale", 2.5F}, {"bias", 1.5F}});
  ExpectUnary<int64_t>("scale", {int64_t{1} << 60}, {(int64_t{1} << 60) + 1}, {{"bias", 1.0F}});
}

TEST(Clip, BoundsByAttributesOrTensors) {
  ExpectUnary("clip", {-3, 1, 5, kNan}, {0, 1, 2, kNan}, {{"min", 0.0F}, {"max", 2.0F}});
  ExpectUnary<int>("clip", {-3, 5}, {-1, 5}, {{"min", -1.5F}, {"max", 3.4e38F}});
  OpTest("clip")
      .Input("X", Iota({4}))
      .Input("Min", Iota({}, 1))
      .Input("Max", Iota({1}, 2))
      .Expect("Out", Tensor<float>({4}, {1, 1, 2, 2}))
      .Run();
  OpTest("clip")
      .Input("X", Iota({4}))
      .Attr("min", 2.0F)
      .Attr("max", 1.0F)
      .ExpectRefusal("must not exceed max");
}

TEST(Dropout, ScalesInInferenceUnlessTrainingDid) {
  ExpectUnary("dropout", {4, 8}, {3, 6}, {{"dropout_prob", 0.25F}, {"is_test", true}});
  ExpectUnary("dropout", {4, 8}, {4, 8},
              {{"dropout_implementation", "upscale_in_train"}, {"is_test", true}});
}

TEST(Dropout, RefusesAProbabilityAboveOne) {
  OpTest("dropout").Input("X", Iota({2})).Attr("dropout_prob", 1.5F).ExpectRefusal("dropout_prob");
}

TEST(Pow, RaisesToAFactor) {
  ExpectUnary("pow", {-3, 4}, {9, 16}, {{"factor", 2.0F}});
  ExpectUnary("pow", {2.25F, 4}, {1.5F, 2}, {{"factor", 0.5F}});
  OpTest("pow")
      .Input("X", Iota({3}))
      .Input("FactorTensor", Iota({1}, 3))
      .Expect("Out", Tensor<float>({3}, {0, 1, 8}))
      .Run();
}

TEST(Increment, StepsOneElement) {
  ExpectUnary("increment", {4}, {7}, {{"step", 3.0F}});
  OpTest("increment").Input("X", Iota({2})).ExpectRefusal("X must have 1 element");
}

}  // namespace
}  // namespace skiff::testing
