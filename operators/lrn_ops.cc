#include "skiff/operators/common.h"
#include "skiff/operators/flops.h"

namespace skiff::operators {
namespace {

class LrnOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "[N, C, H, W].");
    AddAttr<int>("n", "How many channels a window has. Odd.").AtLeast(1).SetDefault(5);
    AddAttr<float>("k", "Added to the sum.").SetDefault(2);
    AddAttr<float>("alpha", "Multiplies the sum; it is not divided by n.").SetDefault(1e-4F);
    AddAttr<float>("beta", "The exponent.").SetDefault(0.75F);
    AddDataFormatAttr("data_format");
    AddOutput("Out", "Like X.");
    AddOutput("MidOut", "Like X: the base of the power.").AsDispensable();
    AddComment(
        "Local response normalisation: Out = X / (k + alpha * sum) ^ beta, where sum is that of "
        "the squares of X in a window of channels around each one.");
    CountsFlops([](const OperatorContext& ctx) {
      return 2.0 * ctx.Attr<int>("n") * Elements(ctx.Input("X"));
    });
    AddPirForm("lrn");
  }
};

}  // namespace

REGISTER_OPERATOR(lrn, LrnOpMaker);

}  // namespace skiff::operators
