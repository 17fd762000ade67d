#include "skiff/operators/common.h"

namespace skiff::operators {
namespace {

class EinsumOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("Operands", "One or two tensors. Paddle exports a longer equation as a chain.")
        .AsDuplicable();
    AddAttr<std::string>(
        "equation",
        "A letter for each dimension, as in `bij,bjk->bik`. `...` stands for the dimensions that "
        "have none. Without `->`, the output has those, and then the letters that occur once, in "
        "alphabetical order.");
    AddOutput("Out", "Of the operands' dtype.");
    AddOutput("InnerCache", "For Paddle's gradient.").AsDuplicable().AsDispensable().AsUnused();
    AddOutput("XShape", "For Paddle's gradient.").AsDuplicable().AsDispensable().AsUnused();
    AddComment(
        "Multiplies the operands and sums over the letters that the output lacks. A size of 1 "
        "broadcasts. A letter that repeats within a tensor means its diagonal.");
    AddPirForm("einsum");
  }
};

}  // namespace

REGISTER_OPERATOR(einsum, EinsumOpMaker);

}  // namespace skiff::operators
