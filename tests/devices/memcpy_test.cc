// The memcpy operators where a program spells them out.

#include "skiff/framework/registry/op_registry.h"
#include "skiff/phi/backends/cpu/cpu_context.h"
#include "skiff/phi/core/kernel_registry.h"
#include "skiff/phi/core/selected_rows.h"
#include "tests/devices/device_test.h"
#include "tests/support/control_flow.h"

namespace skiff::testing {
namespace {

using framework::StepInfo;
using phi::CPUContext;
using phi::MetaTensor;
using phi::SelectedRows;

// No operator of Skiff's makes or reads a SelectedRows, so here are two.
class RowsOpMaker : public framework::OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "");
    AddOutput("Out", "");
  }
};

class MakesRows : public framework::VarTypeInference {
  void operator()(framework::InferVarTypeContext* ctx) const override {
    ctx->SetOutputType("Out", phi::TensorType::kSelectedRows);
  }
};

void SameMeta(const MetaTensor& x, MetaTensor* out) { out->share_meta(x); }

void LastRowKernel(const CPUContext& /*dev_ctx*/, const DenseTensor& x, SelectedRows* out) {
  const int64_t last = x.dims()[0] - 1;
  *out->mutable_rows() = {last};
  *out->mutable_value() = Iota({1}, x.data<float>()[last]);
}

void ToDenseKernel(const CPUContext& dev_ctx, const SelectedRows& x, DenseTensor* out) {
  std::fill_n(dev_ctx.Alloc<float>(out), x.height(), 0);
  SetElement(GetElement(x.value(), 0), x.rows()[0], out);
}

REGISTER_OPERATOR(last_row, RowsOpMaker, MakesRows);
REGISTER_OPERATOR(to_dense, RowsOpMaker);
PD_REGISTER_INFER_META_FN(last_row, SameMeta);
PD_REGISTER_INFER_META_FN(to_dense, SameMeta);
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(last_row, CPU, ALL_LAYOUT, LastRowKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(to_dense, CPU, ALL_LAYOUT, ToDenseKernel) {}

std::string Copied(TestProgram* p, const std::string& x, int dst_place_type,
                   const std::string& type = "memcpy") {
  return p->Unary(type, x, {{"dst_place_type", dst_place_type}});
}

// Where the operator copies to when `chosen` runs the program. Also checks what arrives.
Place Destination(const char* type, int dst_place_type, Place chosen) {
  TestProgram p;
  p.Fetch(Copied(&p, p.Input("x", 2, DataType::INT16), dst_place_type, type));
  const auto predictor = p.DeployOn(chosen);
  for (const DenseTensor& x : {WithLoD(Tensor<int16_t>({3, 1}, {1, -2, 3}), {0, 2, 3}),
                               WithLoD(Tensor<int16_t>({0, 2}, {}), {0, 0})}) {
    EXPECT_TRUE(TensorsMatch(Predict(predictor.get(), {{"x", x}})[0], x));
  }
  return predictor->Steps()[0].place;
}

using Memcpy = DeviceTest;

TEST_F(Memcpy, TheChosenDeviceStandsInForEveryDevice) {
  std::vector<Place> devices = Devices();
  devices.push_back(kOtherXpu);
  for (Place device : devices) {
    const Place pinned = Place::Pinned(device.backend());
    EXPECT_EQ(Destination("memcpy", 0, device), CPUPlace());
    EXPECT_EQ(Destination("memcpy", 2, device), pinned);
    for (int type : {1, 3, 4, 5}) EXPECT_EQ(Destination("memcpy", type, device), device);
    for (int type : {0, 1, 2, 3}) EXPECT_EQ(Destination("memcpy_h2d", type, device), device);
    EXPECT_EQ(Destination("memcpy_d2h", 0, device), CPUPlace());
    EXPECT_EQ(Destination("memcpy_d2h", 1, device), pinned);
  }
}

TEST_F(Memcpy, WithNoDeviceChosenEachNumberMeansItsOwnPlace) {
  EXPECT_EQ(Destination("memcpy", 3, CPUPlace()), kXpu);
  EXPECT_EQ(Destination("memcpy_h2d", 3, CPUPlace()), CPUPlace());
  for (Place device : Devices()) {
    if (device.backend() != phi::Backend::CUSTOM) continue;
    for (int type : {4, 5}) EXPECT_EQ(Destination("memcpy", type, CPUPlace()), device);
  }
  for (Place place : {phi::GPUPlace(), phi::GPUPinnedPlace()}) {
    const auto copy = [&] { return Destination("memcpy", place.is_pinned() ? 2 : 1, CPUPlace()); };
    if (Refuses([&] { phi::GetAllocator(place); }, "Unavailable")) {
      EXPECT_TRUE(Refuses(copy, "Unimplemented.* cannot copy to dst_place_type"));
    } else {
      EXPECT_EQ(copy(), place);
    }
  }
}

TEST_F(Memcpy, NoTransformPrecedesIt) {
  TestProgram p;
  const auto channels_last = p.Conv(p.Input("x", 4), {4, 3, 1, 1});
  p.Fetch(Copied(&p, Copied(&p, Copied(&p, Copied(&p, channels_last, 1), 1), 2), 0));
  const auto predictor = p.DeployOn(kXpu);
  const std::vector<StepInfo> steps = predictor->Steps();
  const auto first = std::ranges::find(steps, "memcpy", &StepInfo::type);
  ASSERT_GE(steps.end() - first, 4);
  for (auto step = first; step != first + 4; ++step) {
    EXPECT_EQ(step->type, "memcpy");
    EXPECT_EQ(step->key.layout(), phi::DataLayout::NHWC);
  }
  EXPECT_EQ(first->inputs, Names{channels_last});

  TestProgram plain;
  plain.Fetch(plain.Conv(plain.Input("x", 4), {4, 3, 1, 1}));
  const FeedMap feeds = {{"x", Random({2, 3, 2, 5}, 1)}};
  EXPECT_TRUE(AllMatch(Predict(predictor.get(), feeds), Predict(plain.Deploy().get(), feeds)));
}

TEST_F(Memcpy, CopiesASelectedRowsAndKeepsItsVariableType) {
  TestProgram p;
  const auto there = Copied(&p, p.Unary("last_row", p.Input("x", 1)), 3);
  EXPECT_EQ(p.Var(there).GetType(), framework::VarType::SELECTED_ROWS);
  p.Fetch(p.Unary("to_dense", there));
  for (Place chosen : {kXpu, CPUPlace()}) {
    const auto predictor = p.DeployOn(chosen);
    EXPECT_EQ(StepTypes(*predictor), (Names{"last_row", "memcpy", "memcpy_d2h", "to_dense"}));
    const auto run = [&](const DenseTensor& x) { return Predict(predictor.get(), {{"x", x}})[0]; };
    EXPECT_TRUE(TensorsMatch(run(Iota({3}, 5)), Tensor<float>({3}, {0, 0, 7})));
    EXPECT_TRUE(TensorsMatch(run(Iota({2}, 1)), Tensor<float>({2}, {0, 2})));
    EXPECT_EQ(InUse(kXpu), 0U);
  }
}

TEST_F(Memcpy, AnUnsetInputIsNoErrorAndCopiesNothing) {
  TestProgram p;
  const auto x = p.Input("x", 1);
  const auto flag = p.Input("flag", 0, DataType::BOOL);
  const auto maybe = Declare(&p, "maybe", framework::VarType::DENSE_TENSOR);
  If(&p, flag, [&] { p.Assign(p.Unary("scale", x, {{"bias", 1}, {"op_device", "cpu"}}), maybe); });
  const auto back = Copied(&p, Copied(&p, maybe, 3), 0);
  const auto mask = p.Unary("cast", flag, {{"out_dtype", DataType::INT32}});
  p.Fetch(p.Op("select_input", {{"X", {x, back}}, {"Mask", {mask}}}, kOnCpu));
  const auto predictor = p.DeployOn(kXpu);
  for (int size : {2, 0}) {
    for (bool value : {false, true, false, false, true}) {
      Xpu().Reset();
      const FeedMap feeds = {{"x", Iota({size})}, {"flag", Tensor<bool>({}, {value})}};
      EXPECT_TRUE(TensorsMatch(Predict(predictor.get(), feeds)[0], Iota({size}, value)));
      EXPECT_EQ(Xpu().Log().empty(), !value || size == 0);
    }
  }
}

}  // namespace
}  // namespace skiff::testing
