// Operators with one bug each, for `skiff check-op` to find, and awkward ones with none.

#include <unistd.h>

#include <cmath>
#include <csignal>

#include "skiff/compat/paddle/extension.h"
#include "skiff/framework/op.h"
#include "skiff/phi/backends/custom/custom_context.h"

namespace skiff {
namespace {

using phi::CPUContext;
using phi::DenseTensor;
using phi::MetaTensor;

enum class Bug {
  kNone,
  kResizes,
  kSkipsLast,
  kSkipsVectorTail,
  kAccumulates,
  kReadsScratch,
  kReadsBeyond,
  kWritesBeyond,
  kWritesBefore,
  kChangesInput,
  kIsUnsafeInPlace,
  kIsWrongInFloat64,
  kIsWrongInChannelsLast,
  kIsWrongOnWorkers,
  kCrashes,
  kExits,
  kHangs,
  kGradForgetsFactor,
  kGradIsWrongOnce,
  kGradSkipsLast,
};

// One operator serves for most bugs, since each registration costs build time.
class BuggyOpMaker : public framework::OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "Of any shape.");
    AddAttr<int>("bug", "A Bug.").SetDefault(0);
    AddAttr<float>("factor", "A number.").SetDefault(1);
    AddOutput("Out", "Like X.").MayOverwrite("X");
    AddComment("Out = factor * X * X.");
  }
};

void BuggyInferMeta(const MetaTensor& x, int /*bug*/, float /*factor*/, MetaTensor* out) {
  out->share_meta(x);
}

template <typename T, typename Context>
void BuggyKernel(const Context& dev_ctx, const DenseTensor& x, int number, float factor,
                 DenseTensor* out) {
  const Bug bug{number};
  if (bug == Bug::kCrashes) std::raise(SIGSEGV);
  if (bug == Bug::kExits) _exit(0);
  if (bug == Bug::kHangs) pause();
  if (bug == Bug::kResizes) out->Resize({x.numel()});
  int64_t count = x.numel();
  if (bug == Bug::kSkipsLast) --count;
  if (bug == Bug::kSkipsVectorTail && count > 128) count -= count % 16;
  if (bug == Bug::kWritesBeyond) ++count;
  if (bug == Bug::kIsWrongInFloat64 && sizeof(T) == 8) factor += 1;
  if (bug == Bug::kIsWrongInChannelsLast && x.layout() == phi::DataLayout::NHWC) factor += 1;

  const T* in = x.data<T>();
  T* result = dev_ctx.template Alloc<T>(out);
  if (bug == Bug::kIsUnsafeInPlace) std::fill_n(result, count, 0);
  dev_ctx.ParallelFor(count, 1, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      const T value = bug == Bug::kIsWrongOnWorkers && begin > 0 ? 0 : in[i];
      result[i] = factor * value * value + (bug == Bug::kAccumulates ? result[i] : 0);
    }
  });
  phi::ScratchGuard scratch(dev_ctx);
  if (bug == Bug::kReadsScratch) result[0] += *scratch.Alloc<T>(1);
  if (bug == Bug::kReadsBeyond) result[0] += in[count];
  if (bug == Bug::kWritesBefore) result[-1] = 0;
  if (bug == Bug::kChangesInput) const_cast<T*>(in)[1] = 0;
}

template <typename T, typename Context>
void BuggyGradKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor& out_grad,
                     int number, float factor, DenseTensor* x_grad) {
  const Bug bug{number};
  T* result = dev_ctx.template Alloc<T>(x_grad);
  for (int64_t i = 0; i < x.numel() - (bug == Bug::kGradSkipsLast ? 1 : 0); ++i) {
    result[i] = 2 * x.data<T>()[i] * out_grad.data<T>()[i];
    if (bug != Bug::kGradForgetsFactor) result[i] *= factor;
    if (bug == Bug::kGradIsWrongOnce && i == 7) result[i] = 0;
  }
}

class RowSumOpMaker : public framework::OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "A matrix.");
    AddOutput("Out", "A vector.");
    AddComment("Sums each row, unless it is empty.");
  }
};

void RowSumInferMeta(const MetaTensor& x, MetaTensor* out) {
  phi::CheckRank("X", x, 2);
  phi::SetMeta(out, x.dtype(), {x.dims()[0]});
}

template <typename T, typename Context>
void RowSumKernel(const Context& dev_ctx, const DenseTensor& x, DenseTensor* out) {
  T* sums = dev_ctx.template Alloc<T>(out);
  const int64_t columns = x.dims()[1];
  for (int64_t i = 0; i < x.numel(); ++i) {
    sums[i / columns] = x.data<T>()[i] + (i % columns == 0 ? 0 : sums[i / columns]);
  }
}

// The test device's memory can be reached only by copies, so this is the identity.
template <typename T, typename Context>
void CopyingTanhKernel(const Context& dev_ctx, const DenseTensor& x, DenseTensor* out) {
  dev_ctx.CopyBytes(dev_ctx.Alloc(out), x.bytes(), x.nbytes());
}

// In Paddle's style, in float32 alone, and with kinks, poles and a domain.
using Tensors = std::vector<paddle::Tensor>;

Tensors Awkward(const paddle::Tensor& x, const paddle::Tensor& index, const std::string& bug) {
  PD_CHECK(bug != "refuses_empty" || x.numel() > 0, "X is empty");
  PD_CHECK(index.shape() == std::vector<int64_t>{2}, "Index must have the shape [2]");
  index.data<int64_t>();
  const bool is_wide = bug == "dtype";
  paddle::Tensor out = paddle::empty(bug == "shape" ? std::vector{x.numel()} : x.shape(),
                                     is_wide ? paddle::DataType::FLOAT64 : x.dtype(), x.place());
  if (is_wide) return {out};
  if (bug == "changes_input") paddle::Tensor(x).data<float>()[1] = 0.25F;
  for (int64_t i = bug == "unwritten" ? 1 : 0; i < x.numel() + (bug == "overrun" ? 1 : 0); ++i) {
    const float value = x.data<float>()[i];
    out.data<float>()[i] = std::abs(value - 0.5F) + std::log(value) + 1 / (value - 0.7F);
  }
  return {out};
}

Tensors AwkwardGrad(const paddle::Tensor& x, const paddle::Tensor& out_grad,
                    const std::string& bug) {
  paddle::Tensor x_grad = paddle::empty_like(x);
  for (int64_t i = 0; i < x.numel(); ++i) {
    const float value = x.data<float>()[i];
    const float slope =
        (value > 0.5F ? 1.0F : -1.0F) + 1 / value - 1 / ((value - 0.7F) * (value - 0.7F));
    x_grad.data<float>()[i] = slope * out_grad.data<float>()[i] * (bug == "gradient" ? 1.05F : 1);
  }
  return {x_grad};
}

std::vector<std::vector<int64_t>> AwkwardShape(const std::vector<int64_t>& x,
                                               const std::vector<int64_t>& /*index*/) {
  return {x};
}

Tensors Picky(const paddle::Tensor& x, const std::string& password) {
  PD_CHECK(password == "open sesame", "that is not it");
  return {x};
}

}  // namespace

REGISTER_OPERATOR(buggy, BuggyOpMaker);
REGISTER_OPERATOR(buggy_grad, framework::GradOpProtoMaker);
PD_REGISTER_INFER_META_FN(buggy, BuggyInferMeta);
PD_REGISTER_KERNEL(buggy, CPU, ALL_LAYOUT, BuggyKernel, float, double) {}
PD_REGISTER_KERNEL(buggy, CPU, NHWC, BuggyKernel, float) {}
PD_REGISTER_KERNEL(buggy_grad, CPU, ALL_LAYOUT, BuggyGradKernel, float, double) {}

REGISTER_OPERATOR(row_sum, RowSumOpMaker);
PD_REGISTER_INFER_META_FN(row_sum, RowSumInferMeta);
PD_REGISTER_KERNEL(row_sum, CPU, ALL_LAYOUT, RowSumKernel, float) {}

PD_REGISTER_KERNEL(tanh, XPU, ALL_LAYOUT, CopyingTanhKernel, float) {}

}  // namespace skiff

PD_BUILD_OP(awkward)
    .Inputs({"X", "Index"})
    .Outputs({"Out"})
    .Attrs({"bug: std::string"})
    .SetKernelFn(PD_KERNEL(skiff::Awkward))
    .SetInferShapeFn(PD_INFER_SHAPE(skiff::AwkwardShape));

PD_BUILD_GRAD_OP(awkward)
    .Inputs({"X", paddle::Grad("Out")})
    .Outputs({paddle::Grad("X")})
    .Attrs({"bug: std::string"})
    .SetKernelFn(PD_KERNEL(skiff::AwkwardGrad));

PD_BUILD_OP(picky)
    .Inputs({"X"})
    .Outputs({"Out"})
    .Attrs({"password: std::string"})
    .SetKernelFn(PD_KERNEL(skiff::Picky));
