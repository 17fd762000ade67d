// Every OpTest also runs as an eager call. These are the cases that no program has.

#include "skiff/phi/api/call.h"

#include <thread>

#include "skiff/phi/backends/cpu/cpu_context.h"
#include "skiff/phi/infermeta/common.h"
#include "skiff/phi/infermeta/window.h"
#include "tests/support/op_test.h"

namespace skiff::testing {
namespace {

namespace api = phi::api;
using api::Call;
using api::KernelHandle;
using Tensors = std::vector<api::Tensor>;

template <typename T = float>
api::Tensor Eager(const DDim& dims, const std::vector<T>& values) {
  return api::Tensor(Tensor<T>(dims, values));
}

template <typename T = float>
::testing::AssertionResult Holds(const api::Tensor& got, const DDim& dims,
                                 const std::vector<T>& values) {
  return TensorsMatch(got.dense(), Tensor<T>(dims, values));
}

// Kernels that have no operator, and so nothing above phi.

int repeats_run = 0;

void RepeatInferMeta(const phi::MetaTensor& x, int64_t times, phi::MetaTensor* out) {
  phi::CheckNumel("X", x, 1);
  phi::SetMeta(out, x.dtype(), {times});
}

template <typename T, typename Context>
void RepeatKernel(const Context& dev_ctx, const DenseTensor& x, int64_t times, DenseTensor* out) {
  ++repeats_run;
  std::fill_n(dev_ctx.template Alloc<T>(out), times, *x.data<T>());
}

PD_REGISTER_KERNEL(test_repeat, CPU, ALL_LAYOUT, RepeatKernel, float) {}
PD_REGISTER_INFER_META_FN(test_repeat, RepeatInferMeta);
PD_REGISTER_KERNEL(test_without_infer_meta, CPU, ALL_LAYOUT, RepeatKernel, float) {}
PD_REGISTER_KERNEL(test_wrong_infer_meta, CPU, ALL_LAYOUT, RepeatKernel, float) {}
PD_REGISTER_INFER_META_FN(test_wrong_infer_meta, phi::UnchangedWithAttributes<int>);

TEST(EagerCall, AKernelNeedsNoOperator) {
  EXPECT_TRUE(Holds(Call("test_repeat", Eager({}, {7}), 3), {3}, {7, 7, 7}));
}

TEST(EagerCall, NoKernelRunsForEmptyOutputs) {
  const int before = repeats_run;
  const api::Tensor empty = Call("test_repeat", Eager({}, {7}), 0);
  EXPECT_EQ(repeats_run, before);
  EXPECT_TRUE(empty.initialized());
  EXPECT_TRUE(Holds(empty, {0}, {}));
}

TEST(EagerCall, AWrongSignatureNamesTheArgumentAndTheSource) {
  using Out = api::Tensor*;
  EXPECT_TRUE(Refuses([] { KernelHandle<api::Tensor, api::Tensor, bool, float, Out>("matmul"); },
                      R"(argument 3 \(trans_y\) of matmul is an attribute of type float, but the )"
                      R"(kernel at phi/kernels/cpu/matmul_kernel.cc:[0-9]+ takes .* type bool)"));
  EXPECT_TRUE(Refuses([] { KernelHandle<api::Tensor>("relu"); }, "is missing.*takes an output"));
  EXPECT_TRUE(Refuses([] { Call("relu", Eager({}, {1}), 2); }, "argument 1.*takes nothing"));
  EXPECT_TRUE(Refuses([] { Call("concat", Eager({}, {1}), 0); }, "takes a list of inputs"));
  EXPECT_TRUE(Refuses([] { Call("unstack", Eager({1}, {1}), 0); }, "needs a KernelHandle"));
  EXPECT_TRUE(Refuses([] { Call("softmax", Eager({1}, {1}), int64_t{0}); }, "type int there"));
  EXPECT_TRUE(
      Refuses([] { Call("transfer_layout", Eager({}, {1}), phi::DataFormat::kChannelsLast); },
              "takes another enum"));
  EXPECT_TRUE(Refuses([] { KernelHandle<api::Tensor, int64_t, Out>("test_wrong_infer_meta"); },
                      "the InferMeta at tests/phi/api/call_test.cc:[0-9]+ takes .* type int "));
  EXPECT_TRUE(Refuses([] { KernelHandle<api::Tensor, int64_t, Out>("test_without_infer_meta"); },
                      "has no InferMeta"));
}

TEST(EagerCall, AMissingKernelSaysWhatThereIs) {
  EXPECT_TRUE(Refuses([] { Call("no_such"); }, "there is no kernel no_such"));
  EXPECT_TRUE(Refuses([] { Call("matmul_v2"); }, "the operator of that name uses matmul"));
  EXPECT_TRUE(Refuses([] { Call("test_repeat", Eager<int>({}, {1}), 1); },
                      R"(int32\); its keys are \[\(CPU, ALL_LAYOUT, float32\)\]\s+)"
                      R"(in the call of test_repeat with \[int32\[\] on cpu\])"));
  EXPECT_TRUE(Refuses([] { api::CallOn(phi::XPUPlace(), "relu", Eager({}, {1})); },
                      "needs a device plug-in"));
}

template <typename Padding = const char*>
api::Tensor Conv(const DDim& x, const Ints& strides, const Padding& padding = "EXPLICIT") {
  const size_t axes = x.size() - 2;
  return Call("conv", api::Tensor(Iota(x, 1)), api::Tensor(Iota(DDim::Filled(x.size(), 1), 2)), 1,
              strides, Ints(axes, 1), Ints(axes, 0), padding, "NCHW");
}

TEST(EagerCall, AnyOperatorOfTheKernelMayAdmitTheAttributes) {
  EXPECT_TRUE(Holds(Conv({1, 1, 1, 3}, {1, 2}), {1, 1, 1, 2}, {2, 6}));
  EXPECT_TRUE(Holds(Conv({1, 1, 1, 1, 3}, {1, 1, 2}), {1, 1, 1, 1, 2}, {2, 6}));
  EXPECT_TRUE(Refuses([] { Conv({1, 1, 1, 3}, {1, 0}); }, R"(strides: \[1, 0\] must be at least)"));
  EXPECT_TRUE(Refuses(
      [] {
        Conv({1, 1, 1, 3}, {});
      },
      R"(not one of \[2\]\s+and as conv3d.*\[3\])"));
}

TEST(EagerCall, AnEnumIsGivenByItsValueOrItsName) {
  const DDim x = {1, 1, 1, 1};
  EXPECT_TRUE(Holds(Conv(x, {1, 1}, phi::PaddingAlgorithm::kSame), x, {2}));
  EXPECT_TRUE(Holds(Conv(x, {1, 1}, std::string("VALID")), x, {2}));
  EXPECT_TRUE(Refuses([&] { Conv(x, {1, 1}, "FULL"); }, R"("FULL" is not one of \[EXPLICIT)"));
  EXPECT_TRUE(Refuses([&] { Conv(x, {1, 1}, phi::PaddingAlgorithm{9}); }, "9 is none of its"));
  EXPECT_TRUE(Refuses([] { Call("cast", Eager({}, {1}), DataType{99}, false); }, "99 is not"));
}

TEST(EagerCall, LiteralsStandForScalarsAndWiderNumbers) {
  const api::Tensor x = Eager({2}, {-4, 2});
  EXPECT_TRUE(Holds(Call("scale", x, 2, 0.5, true), {2}, {-7.5, 4.5}));
  EXPECT_TRUE(Holds(Call("leaky_relu", x, 0.25), {2}, {-1, 2}));
  EXPECT_TRUE(Holds(Call("reshape", x, Ints{1, -1}), {1, 2}, {-4, 2}));
  constexpr int64_t kBeyondDouble = (int64_t{1} << 60) + 1;
  EXPECT_TRUE(Holds<int64_t>(Call("full", api::Tensor(), Longs{1}, kBeyondDouble, DataType::INT64),
                             {1}, {kBeyondDouble}));
}

TEST(EagerCall, TheKeyComesFromTheOutputOrFromTheOperatorsHook) {
  EXPECT_TRUE(Holds<int>(Call("arange", 0, 3, 1, DataType::INT32), {3}, {0, 1, 2}));
  const api::Tensor flags = Eager<bool>({3}, {true, false, true});
  EXPECT_TRUE(Holds<int64_t>(Call("reduce_sum", flags, Longs{}, false, true, DataType::UNDEFINED),
                             {}, {2}));
  const api::Tensor levels = Eager<int8_t>({2}, {127, -127});
  EXPECT_TRUE(
      Holds(Call("dequantize_linear", levels, Eager({1}, {3}), -1, 8, 0, false), {2}, {3, -3}));
}

TEST(EagerCall, ListsGoInAndOutAndAnOutputMayBeAnInput) {
  const KernelHandle<Tensors, int, api::Tensor*> concat("concat");
  const KernelHandle<const api::Tensor&, int, Tensors*> unstack("unstack");
  Tensors parts = {Eager({1}, {1}), Eager({2}, {2, 3})};
  concat(parts, 0, parts.data());
  parts.resize(3);
  unstack(parts[0], 0, &parts);
  EXPECT_TRUE(Holds(parts[0], {}, {1}));
  EXPECT_TRUE(Holds(parts[2], {}, {3}));

  EXPECT_TRUE(Refuses([&] { unstack(Eager({2}, {8, 9}), 0, &parts); }, "cannot fill 3 outputs"));
  EXPECT_TRUE(Holds(parts[0], {}, {1}));
  EXPECT_TRUE(Refuses([&] { concat({}, 0, parts.data()); }, "input X is missing"));
  EXPECT_TRUE(Refuses([&] { concat({parts[0], {}}, 0, parts.data()); }, R"(\(X\) has no memory)"));
  EXPECT_TRUE(Refuses([] { Call("relu", api::Tensor()); }, R"(argument 0 \(X\) is undefined)"));
}

TEST(EagerCall, AnyOutputMayBeUnwantedAndOneThatTheKernelDropsIsUndefined) {
  using T = api::Tensor;
  T second;
  KernelHandle<T, int, int, bool, bool, T*, T*>("top_k_v2")(Eager({3}, {1, 9, 4}), 1, 0, true, true,
                                                            nullptr, &second);
  EXPECT_TRUE(Holds<int64_t>(second, {1}, {1}));

  const KernelHandle<T, T, T, T, T, bool, float, float, std::string, bool, bool, T*, T*, T*, T*, T*>
      batch_norm("batch_norm");
  T y;
  const auto normalize = [&](bool is_test) {
    batch_norm(Eager({2, 1}, {1, 5}), {}, {}, Eager({1}, {1}), Eager({1}, {4}), is_test, 0.5, 0,
               "NCHW", false, false, &y, &second, nullptr, nullptr, nullptr);
  };
  normalize(false);
  EXPECT_TRUE(Holds(second, {1}, {2}));
  normalize(true);
  EXPECT_TRUE(Holds(y, {2, 1}, {0, 2}));
  EXPECT_FALSE(second.defined());
}

TEST(EagerCall, OnlyAKernelThatSaysSoMayLeaveASizeUnknown) {
  EXPECT_TRUE(Holds<int64_t>(Call("nonzero", Eager({3}, {0, 5, 0})), {1, 1}, {1}));
  EXPECT_TRUE(Holds<int64_t>(Call("nonzero", Eager({0}, {})), {0, 1}, {}));
  EXPECT_TRUE(Refuses([] { Call("full", api::Tensor(), Longs{-1}, 0, DataType::INT32); }, "-1"));
}

TEST(EagerCall, AChannelsLastKernelWithAPackerAndAPlannerGivesRowMajorResults) {
  const api::Tensor x(Random({2, 5, 6, 7}, 1));
  const api::Tensor filter(Random({3, 5, 3, 3}, 2));
  const Ints ones = {1, 1};
  const api::Tensor fused =
      Call("fused_conv2d", x, filter, api::Tensor(), api::Tensor(), 1, ones, ones, ones, "EXPLICIT",
           "NCHW", "relu", Floats{0, 0}, Floats{1, 0});
  const api::Tensor plain = Call("conv", x, filter, 1, ones, ones, ones, "EXPLICIT", "NCHW");
  EXPECT_EQ(fused.meta().layout(), phi::DataLayout::NCHW);
  EXPECT_TRUE(TensorsMatch(fused.dense(), Call("relu", plain).dense()));
}

TEST(EagerCall, AnArrayIsExtendedWhileOtherHandlesKeepTheOldOne) {
  const KernelHandle<api::Tensor, api::Tensor, api::Tensor*> write("write_to_array");
  api::Tensor array;
  write(Eager({1}, {5}), Eager<int>({1}, {0}), &array);
  const api::Tensor shorter = array;
  write(Eager({1}, {6}), Eager<int>({1}, {1}), &array);
  EXPECT_TRUE(Holds(Call("tensor_array_to_tensor", array, 0, false), {2}, {5, 6}));
  EXPECT_TRUE(Holds(Call("read_from_array", array, Eager<int>({1}, {1})), {1}, {6}));
  EXPECT_EQ(Call("assign", shorter).array().elements().size(), 1U);
  EXPECT_TRUE(Refuses([&] { Call("relu", array); }, "on a TensorArray"));
  EXPECT_TRUE(Refuses([&] { Call("sum", Tensors{Eager({}, {1}), array}); }, "holds a TensorArray"));
}

TEST(EagerCall, ThreadsShareAHandleAndTheContextsScratch) {
  const KernelHandle<api::Tensor, api::Tensor, bool, bool, api::Tensor*> matmul("matmul");
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int seed = 0; seed < 4; ++seed) {
    const api::Tensor x(Random({40 + seed, 50}, seed));
    threads.emplace_back([&matmul, x, want = Call("matmul", x, x, false, true).dense()] {
      for (int i = 0; i < 20; ++i) {
        api::Tensor got;
        matmul(x, x, false, true, &got);
        ASSERT_TRUE(TensorsMatch(got.dense(), want, 0));
      }
    });
  }
}

}  // namespace
}  // namespace skiff::testing
