#include "skiff/operators/flops.h"
#include "skiff/operators/window_op_maker.h"
#include "skiff/phi/infermeta/pool.h"

namespace skiff::operators {
namespace {

double PoolFlops(const OperatorContext& ctx) {
  if (ctx.Attr<bool>("global_pooling") || ctx.Attr<bool>("adaptive"))
    return Elements(ctx.Input("X"));
  double flops = Elements(ctx.Type().ends_with("_grad") ? ctx.Input("Out") : ctx.Output("Out"));
  for (int64_t size : ctx.Attr<IntArray>("ksize")) flops *= static_cast<double>(size);
  return flops;
}

class PoolOpMakerBase : public WindowOpMaker {
 protected:
  void AddPoolWindowAttrs(int axes) {
    AddAttr<IntArray>("ksize", "The size of a window.").HasSize({axes}).AsShape();
    AddStridesAttr(axes);
    AddPaddingAttrs(axes);
    AddAttr<bool>("ceil_mode", "Keep a last window that reaches beyond the padding.")
        .SetDefault(false);
    AddAttr<bool>("global_pooling", "One window covers the image, whatever ksize and paddings are.")
        .SetDefault(false);
    AddAttr<bool>("adaptive", "ksize is the output's size, and the windows share out the image.")
        .SetDefault(false);
  }
};

template <int kAxes>
class PoolOpMaker : public PoolOpMakerBase {
  void Make() override {
    AddInput("X", kAxes == 2 ? "[N, C, H, W]." : "[N, C, D, H, W].");
    AddPoolWindowAttrs(kAxes);
    AddDataFormatAttr("data_format");
    AddAttr<phi::PoolingType>("pooling_type", "What is taken of each window.")
        .InEnum({{"max", phi::PoolingType::kMax}, {"avg", phi::PoolingType::kAverage}});
    AddAttr<bool>("exclusive", "An average does not count the padding.").SetDefault(true);
    AddOutput("Out", "[N, C, windows...].");
    AddComment(
        "The maximum or the average of each window, channel by channel. As in Paddle, an adaptive "
        "maximum adapts only the output's size, and keeps windows of ksize.");
    CountsFlops(PoolFlops);
    SetKernel("pool");
    if (kAxes == 2) {
      AddPirForm(type()).Operands({"X", "ksize"});
    } else {
      AddPirForm(type()).Rename("kernel_size", "ksize");
    }
  }
};

template <int kAxes>
class MaxPoolWithIndexOpMaker : public PoolOpMakerBase {
  void Make() override {
    AddInput("X", kAxes == 2 ? "[N, C, H, W]." : "[N, C, D, H, W].");
    AddPoolWindowAttrs(kAxes);
    AddOutput("Out", "[N, C, windows...].");
    AddOutput("Mask", "int32, like Out: each maximum's row-major position in its channel.")
        .AsDispensable();
    AddComment("The maximum of each window, and where it first occurs.");
    CountsFlops(PoolFlops);
    SetKernel("max_pool_with_index");
    AddPirForm(type()).Rename("kernel_size", "ksize");
  }
};

class PoolGradOpMaker : public GradOpProtoMaker {
  void Make() override {
    AddForward("X");
    AddForward("Out");
    AddOutputGrad("Out");
    AddInputGrad("X");
    CountsFlops(PoolFlops);
  }
};

class MaxPoolWithIndexGradOpMaker : public GradOpProtoMaker {
  void Make() override {
    AddForward("X").ReadsOnlyMeta();
    AddForward("Mask");
    AddOutputGrad("Out");
    AddInputGrad("X");
  }
};

}  // namespace

REGISTER_OPERATOR(pool2d, PoolOpMaker<2>);
REGISTER_OPERATOR(pool2d_grad, PoolGradOpMaker);
REGISTER_OPERATOR(pool3d, PoolOpMaker<3>);
REGISTER_OPERATOR(pool3d_grad, PoolGradOpMaker);
REGISTER_OPERATOR(max_pool2d_with_index, MaxPoolWithIndexOpMaker<2>);
REGISTER_OPERATOR(max_pool2d_with_index_grad, MaxPoolWithIndexGradOpMaker);
REGISTER_OPERATOR(max_pool3d_with_index, MaxPoolWithIndexOpMaker<3>);
REGISTER_OPERATOR(max_pool3d_with_index_grad, MaxPoolWithIndexGradOpMaker);

}  // namespace skiff::operators
