// Each test fills registries of its own, so that its faulty entries reach no other test.

#include "skiff/framework/registry/op_info.h"
#include "skiff/framework/registry/op_registry.h"
#include "skiff/framework/registry/signature.h"
#include "skiff/phi/backends/cpu/cpu_context.h"
#include "skiff/phi/core/kernel_factory.h"
#include "skiff/phi/core/selected_rows.h"
#include "skiff/phi/infermeta/common.h"
#include "tests/support/op_test.h"

namespace skiff::testing {
namespace {

using framework::Attribute;
using framework::OpInfoMap;
using framework::OpRegistry;
using phi::Backend;
using phi::CPUContext;
using phi::DataLayout;
using phi::KernelFactory;
using phi::KernelKey;

enum class Mode { kUp, kDown };

class ShiftOpMaker : public framework::OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "");
    AddAttr<std::vector<int>>("steps", "").HasSize({1, 2}).AtLeast(1).SetDefault({1});
    AddAttr<Mode>("mode", "").InEnum({{"up", Mode::kUp}, {"down", Mode::kDown}});
    AddAttr<int>("heads", "").SetDefault(1).OnlyDefault();
    AddOutput("Out", "");
    AddOutput("XShape", "").AsUnused();
  }
};

template <typename... Params>
void Nothing(const CPUContext& /*dev_ctx*/, Params... /*unused*/) {}

template <typename X = DenseTensor>
constexpr auto kShiftKernel = Nothing<const X&, const std::vector<int>&, Mode, DenseTensor*>;

KernelKey Key(DataLayout layout, DataType dtype, Backend backend = Backend::CPU) {
  return {backend, layout, dtype};
}
const KernelKey kFloat = Key(DataLayout::ALL_LAYOUT, DataType::FLOAT32);

template <typename Function>
phi::Kernel MakeKernel(Function function, KernelKey key = kFloat,
                       const char* source = "kernel.cc:1") {
  return {"shift", key, phi::Function::OnDevice(function, source)};
}

class Registry : public ::testing::Test {
 protected:
  Registry() { OpRegistry::Register<ShiftOpMaker>(&operators_, "shift", "ops.cc:1"); }

  const framework::OpProto& proto() const { return operators_.Get("shift").proto; }
  ::testing::AssertionResult RefusesKernel(const phi::Kernel& kernel, const char* pattern) const {
    return Refuses([&] { framework::CheckKernelSignature(proto(), kernel); }, pattern);
  }

  OpInfoMap operators_;
  KernelFactory kernels_;
};

TEST_F(Registry, ADuplicateOperatorNamesBothSources) {
  EXPECT_TRUE(
      Refuses([&] { OpRegistry::Register<ShiftOpMaker>(&operators_, "shift", "more.cc:9"); },
              "operator shift is registered twice: at ops.cc:1 and at more.cc:9"));
}

TEST_F(Registry, ADuplicateKernelNamesBothSourcesAndNothingOfItsBatchIsAdded) {
  kernels_.Add(MakeKernel(kShiftKernel<>));
  KernelFactory batch;
  batch.Add(MakeKernel(kShiftKernel<>, Key(DataLayout::NHWC, DataType::FLOAT32)));
  batch.Add(MakeKernel(kShiftKernel<>, kFloat, "plugin.cc:5"));
  EXPECT_TRUE(Refuses([&] { kernels_.Merge(&batch); },
                      R"(kernel shift \(CPU, ALL_LAYOUT, float32\) is registered twice: )"
                      "at kernel.cc:1 and at plugin.cc:5"));
  EXPECT_EQ(kernels_.Kernels("shift").size(), 1U);
}

TEST_F(Registry, AReplacedKernelStaysValidAndItsOtherLayoutsGiveWay) {
  const KernelKey channels_last = Key(DataLayout::NHWC, DataType::FLOAT32);
  const auto source_for = [&](KernelKey key) {
    return kernels_.SelectKernel("shift", key).function().source();
  };
  const auto replace = [&](KernelKey key, const char* source) {
    phi::Kernel kernel = MakeKernel(kShiftKernel<>, key, source);
    kernel.ReplaceExisting();
    KernelFactory batch;
    batch.Add(kernel);
    kernels_.Merge(&batch);
  };
  kernels_.Add(MakeKernel(kShiftKernel<>, kFloat, "old"));
  kernels_.Add(MakeKernel(kShiftKernel<>, channels_last, "old NHWC"));
  const phi::Kernel& prepared = kernels_.SelectKernel("shift", kFloat);

  replace(kFloat, "new");
  EXPECT_STREQ(prepared.function().source(), "old");
  EXPECT_STREQ(source_for(kFloat), "new");
  EXPECT_STREQ(source_for(channels_last), "new");

  replace(channels_last, "new NHWC");
  replace(kFloat, "newer");
  EXPECT_STREQ(source_for(kFloat), "newer");
  EXPECT_STREQ(source_for(channels_last), "new NHWC");
  EXPECT_EQ(kernels_.Kernels("shift").size(), 2U);
}

TEST_F(Registry, AReplacementMayComeBeforeTheOneKernelThatItReplaces) {
  phi::Kernel early = MakeKernel(kShiftKernel<>, kFloat, "plugin.cc:1");
  early.ReplaceExisting();
  kernels_.Add(early);
  kernels_.Add(MakeKernel(kShiftKernel<>, kFloat, "device.cc:2"));
  EXPECT_STREQ(kernels_.SelectKernel("shift", kFloat).function().source(), "plugin.cc:1");
  EXPECT_TRUE(Refuses([&] { kernels_.Add(MakeKernel(kShiftKernel<>, kFloat, "third.cc:3")); },
                      "twice: at plugin.cc:1 and at third.cc:3"));
}

TEST_F(Registry, AMissingKernelListsTheKeysThatExist) {
  kernels_.Add(MakeKernel(kShiftKernel<>));
  EXPECT_TRUE(
      Refuses([&] { kernels_.SelectKernel("shift", Key(DataLayout::NHWC, DataType::INT8)); },
              R"(no kernel shift for \(CPU, NHWC, int8\); its keys are )"
              R"(\[\(CPU, ALL_LAYOUT, float32\)\])"));
}

TEST_F(Registry, KeysFallBackByBackendThenLayoutThenDtype) {
  const KernelKey wanted = Key(DataLayout::NHWC, DataType::FLOAT32);
  // From worst to best: each one that is added takes over.
  for (KernelKey key :
       {Key(DataLayout::NHWC, DataType::FLOAT32, Backend::ALL_BACKEND),
        Key(DataLayout::NCHW, DataType::FLOAT32), Key(DataLayout::ALL_LAYOUT, DataType::ALL_DTYPE),
        kFloat, Key(DataLayout::NHWC, DataType::ALL_DTYPE), wanted}) {
    kernels_.Add(MakeKernel(kShiftKernel<>, key));
    EXPECT_EQ(ToString(kernels_.SelectKernel("shift", wanted).key()), ToString(key));
  }
}

TEST_F(Registry, TheVariablesTypeTakesPartInTheChoice) {
  kernels_.Add(MakeKernel(kShiftKernel<>, kFloat, "dense"));
  kernels_.Add(MakeKernel(kShiftKernel<phi::SelectedRows>, kFloat, "sparse"));
  const auto source_for = [&](phi::TensorType type) {
    return kernels_.SelectKernel("shift", kFloat, {&type, 1}).function().source();
  };
  EXPECT_STREQ(source_for(phi::TensorType::kDense), "dense");
  EXPECT_STREQ(source_for(phi::TensorType::kSelectedRows), "sparse");
  EXPECT_TRUE(Refuses([&] { source_for(phi::TensorType::kTensorArray); }, "on a TensorArray"));
}

TEST_F(Registry, ASignatureMismatchNamesTheArgumentAndBothSources) {
  using X = const DenseTensor&;
  using Steps = const std::vector<int>&;
  EXPECT_NO_THROW(framework::CheckKernelSignature(proto(), MakeKernel(kShiftKernel<>)));
  EXPECT_TRUE(RefusesKernel(MakeKernel(Nothing<X, float, Mode, DenseTensor*>),
                            R"(argument 1 of operator shift at ops.cc:1 is steps, an attribute of )"
                            R"(type int\[\], but its kernel at kernel.cc:1 takes an attribute of )"
                            "type float there"));
  EXPECT_TRUE(RefusesKernel(MakeKernel(Nothing<X, Steps, phi::DataFormat, DenseTensor*>),
                            "argument 2 .* is mode"));
  EXPECT_TRUE(
      RefusesKernel(MakeKernel(Nothing<X, Steps, Mode>), "is Out, an output.*takes nothing"));
  phi::Kernel packing = MakeKernel(kShiftKernel<>);
  packing.InputAt(0).SetPacker(Nothing<X, int, DenseTensor*>);
  EXPECT_TRUE(RefusesKernel(packing, "is steps.*its packer at kernel.cc:1"));
}

DECLARE_INFER_SHAPE_FUNCTOR(shift, TooShortInferShape, PD_INFER_META(phi::UnchangedInferMeta));

TEST_F(Registry, AnInferMetaMismatchIsFoundTooAndPartsComeInAnyOrder) {
  OpRegistry::Register<TooShortInferShape, ShiftOpMaker>(&operators_, "other", "ops.cc:2");
  EXPECT_TRUE(Refuses([&] { framework::CheckedInferMeta(operators_.Get("other")); },
                      "is steps.*its InferMeta at .*registry_test.cc:[0-9]+ takes an output"));
}

TEST_F(Registry, ABadAttributeSaysWhichAndWhy) {
  const auto refuses = [](const framework::AttrDef& def, const Attribute& value, const char* why) {
    return Refuses([&] { def.Decode(value); }, why);
  };
  const framework::AttrDef& steps = proto().attrs[0];
  EXPECT_TRUE(refuses(steps, Ints{1, 0}, R"(attribute steps: \[1, 0\] must be at least 1)"));
  EXPECT_TRUE(refuses(steps, Ints{1, 1, 1}, R"(length of \[1, 1, 1\] is not one of \[1, 2\])"));
  EXPECT_TRUE(
      refuses(steps, Longs{int64_t{1} << 40}, "1099511627776 does not fit in the type int"));
  EXPECT_TRUE(refuses(steps, 1.5F, "1.5 does not fit in the type int"));
  EXPECT_TRUE(refuses(steps, "one", R"(wanted int\[\], but got the string "one")"));
  EXPECT_TRUE(refuses(proto().attrs[1], "left", R"(mode: "left" is not one of \[up, down\])"));
  EXPECT_TRUE(refuses(proto().attrs[1], {}, "attribute mode is missing"));
  EXPECT_TRUE(refuses(proto().unused_attrs[0], 2, "heads: only 1 is supported, not 2"));
}

TEST_F(Registry, AttributesTakeDefaultsAndConvertBetweenWidths) {
  EXPECT_EQ(proto().attrs[0].Decode({}).Get<Ints>(), Ints{1});
  EXPECT_EQ(proto().attrs[0].Decode(Longs{2, 3}).Get<Ints>(), (Ints{2, 3}));
  EXPECT_EQ(proto().attrs[0].Decode(4.0).Get<Ints>(), Ints{4});
  EXPECT_EQ(proto().attrs[1].Decode("down").Get<Mode>(), Mode::kDown);
  EXPECT_TRUE(Attribute(1).As<bool>());
  EXPECT_EQ(Attribute(3).As<DataType>(), DataType::INT64);
  EXPECT_TRUE(Refuses([] { Attribute(1e300).As<float>(); }, "does not fit in the type float"));
  EXPECT_TRUE(Refuses([] { Attribute(23).As<DataType>(); }, "no dtype complex64"));
}

TEST(BuiltInOperators, AllAgreeWithTheirKernelsAndAreDocumented) {
  for (const auto& [type, info] : OpInfoMap::Instance().map()) {
    EXPECT_FALSE(info.proto.comment.empty()) << type;
    if (info.with_kernel() == nullptr || type == "pack") continue;
    const auto kernels = KernelFactory::Instance().Kernels(info.proto.kernel_name);
    EXPECT_FALSE(kernels.empty()) << type;
    EXPECT_TRUE(framework::CheckedInferMeta(info) || info.proto.forward) << type;
    for (const phi::Kernel* kernel : kernels) framework::CheckKernelSignature(info.proto, *kernel);
  }
}

}  // namespace
}  // namespace skiff::testing
