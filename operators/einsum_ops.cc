#include <set>

#include "skiff/operators/flops.h"
#include "skiff/phi/infermeta/einsum.h"

namespace skiff::operators {
namespace {

// One sum, and with two operands one product, for each combination of the letters.
double EinsumFlops(const OperatorContext& ctx) {
  std::vector<phi::DDim> operands;
  for (const phi::MetaTensor* operand : ctx.Inputs("Operands")) operands.push_back(operand->dims());
  const phi::EinsumEquation equation(ctx.Attr<std::string>("equation"), operands);
  std::set<char> labels;
  for (int i = 0; i < std::ssize(operands); ++i)
    labels.insert(equation.operand(i).begin(), equation.operand(i).end());
  auto flops = static_cast<double>(operands.size());
  for (char label : labels) flops *= static_cast<double>(equation.Dims({label})[0]);
  return flops;
}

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
    CountsFlops(EinsumFlops);
    AddPirForm("einsum");
  }
};

}  // namespace

REGISTER_OPERATOR(einsum, EinsumOpMaker);

}  // namespace skiff::operators
