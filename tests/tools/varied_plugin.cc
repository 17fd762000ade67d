// A plug-in with the operator `gap`, and with whatever SKIFF_TEST_VARIANT names as it is loaded.
// One library thus stands for the many that plugin_test.py needs.

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <stdexcept>

#include "skiff/framework/op.h"

namespace {

namespace framework = skiff::framework;
namespace phi = skiff::phi;
using phi::CPUContext;
using phi::DenseTensor;
using Ints = std::vector<int>;

class GapOpMaker : public framework::OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "[N, C, H, W].");
    AddAttr<Ints>("test_attr1", "Means nothing.").AsUnused();
    AddAttr<int>("test_attr2", "The size of the result.").SetDefault(1).OnlyDefault();
    AddOutput("Out", "[N, C, 1, 1].");
    AddComment("Global average pooling.");
  }
};

void GapInferMeta(const phi::MetaTensor& x, phi::MetaTensor* out) {
  phi::CheckRank("X", x, 4);
  phi::SetMeta(out, x.dtype(), {x.dims()[0], x.dims()[1], 1, 1});
}

template <typename T, typename Context>
void GapKernel(const Context& dev_ctx, const DenseTensor& x, DenseTensor* out) {
  const int64_t area = x.dims()[2] * x.dims()[3];
  const T* plane = x.data<T>();
  T* means = dev_ctx.template Alloc<T>(out);
  for (int64_t i = 0; i < out->numel(); ++i, plane += area) {
    means[i] = static_cast<T>(std::accumulate(plane, plane + area, 0.0) / area);
  }
}

bool Is(std::string_view variant) {
  const char* chosen = std::getenv("SKIFF_TEST_VARIANT");
  return chosen != nullptr && variant == chosen;
}

class ProbeOpMaker : public framework::OpProtoAndCheckerMaker {
  void Make() override {
    if (Is("maker_throws")) throw 7;
    AddInput("X", "");
    AddAttr<float>("alpha", "").SetDefault(1);
    AddOutput("Out", "");
  }
};

void ProbeInferMeta(const phi::MetaTensor& x, float /*alpha*/, phi::MetaTensor* out) {
  if (Is("infer_meta_throws")) throw std::out_of_range("too far");
  out->share_meta(x);
}

// Fills its output with 42.
template <typename... Attributes>
void Answer(const CPUContext& dev_ctx, const DenseTensor& /*x*/, Attributes... /*unused*/,
            DenseTensor* out) {
  if (Is("kernel_throws")) throw std::runtime_error("it broke");
  if (Is("kernel_throws_text")) throw "it broke";
  dev_ctx.Alloc(out);
  for (int64_t i = 0; i < out->numel(); ++i) phi::SetElement(42, i, out);
}

struct Plan : phi::KernelPlan {};

Plan PlanFromFlag(const CPUContext& /*dev_ctx*/, const DenseTensor& /*x*/, bool /*alpha*/,
                  DenseTensor* /*out*/) {
  return {};
}

void Adjust(const phi::KernelKey& /*key*/, phi::Kernel* kernel) {
  if (Is("planner")) kernel->SetPlanner(PlanFromFlag);
  if (Is("packer")) kernel->InputAt(0).SetPacker(Answer<double>);
  if (Is("replacement")) kernel->ReplaceExisting();
}

template <typename... Attributes>
void AddAnswer(phi::KernelFactory* factory, const char* name,
               phi::DataType dtype = phi::DataType::FLOAT32) {
  phi::detail::AddKernel(factory, name, {dtype, phi::CPUPlace()},
                         phi::Function::OnDevice(Answer<Attributes...>, SKIFF_HERE), Adjust);
}

void AddKernels(phi::KernelFactory* factory) {
  if (!Is("no_infer_meta")) {
    phi::detail::AddInferMeta(
        factory, "probe",
        Is("infer_meta") ? PD_INFER_META(phi::UnchangedInferMeta) : PD_INFER_META(ProbeInferMeta));
  }
  if (!Is("no_kernel")) AddAnswer<float>(factory, "probe");
  if (Is("kernel")) AddAnswer<int>(factory, "probe", phi::DataType::FLOAT64);
  if (Is("misspelt")) AddAnswer<>(factory, "rleu");
  if (Is("named_for_operator")) AddAnswer<>(factory, "transpose2");
  if (Is("new_key")) AddAnswer<>(factory, "tanh", phi::DataType::INT16);
  if (Is("bad_new_key")) AddAnswer<int>(factory, "tanh", phi::DataType::INT16);
  if (Is("clash") || Is("replacement")) AddAnswer<>(factory, "relu");
}

const phi::detail::KernelRegistrar kRegistrar(AddKernels);

}  // namespace

REGISTER_OPERATOR(probe, ProbeOpMaker);

REGISTER_OPERATOR(gap, GapOpMaker);
PD_REGISTER_INFER_META_FN(gap, GapInferMeta);
PD_REGISTER_KERNEL(gap, CPU, ALL_LAYOUT, GapKernel, float) {}
