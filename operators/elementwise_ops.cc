// Operators that combine the elements of several tensors, position by position.
#include "skiff/operators/family.h"
#include "skiff/operators/grad_op_makers.h"
#include "skiff/operators/selected_rows_ops.h"

namespace skiff::operators {
namespace {

class BinaryOpMaker : public OpProtoAndCheckerMaker {
 protected:
  framework::PirForm& Declare(const char* pir_name, const char* comment) {
    AddInput("X", "Of any shape.");
    AddInput("Y", "Of the dtype of X. In either, sizes of 1 and missing dimensions stretch.");
    AddAttr<int>(
        "axis",
        "The axis at which the operand of lower rank starts. With -1, the two shapes align "
        "at their ends, as in NumPy.")
        .SetDefault(-1);
    AddOutput("Out", "Of the shape that both stretch to.").MayOverwrite("X");
    AddComment(comment);
    return AddPirForm(pir_name);
  }
};

class MultiplyOpMaker : public BinaryOpMaker {
  void Make() override {
    Declare("multiply", "Out = X * Y. If Y is one number, X may be a SelectedRows.");
  }
};

class BinaryGradOpMaker : public GradOpProtoMaker {
  void Make() override {
    const bool is_linear = type() == "elementwise_add_grad" || type() == "elementwise_sub_grad" ||
                           type() == "where_grad";
    if (type() == "where_grad") AddForward("Condition");
    AddForward("X").meta_only = is_linear;
    AddForward("Y").meta_only = is_linear;
    AddOutputGrad("Out");
    AddInputGrad("X").MayOverwrite("Out@GRAD");
    AddInputGrad("Y");
  }
};

class ExtremumOpMaker : public BinaryOpMaker {
  void Make() override {
    framework::PirForm& form = type() == "elementwise_max" ? Declare("maximum", "Out = max(X, Y).")
                                                           : Declare("minimum", "Out = min(X, Y).");
    form.Set("keep_nan", true);
    AddAttr<bool>("keep_nan",
                  "True for Paddle 3's files. Otherwise a NaN in X gives Y, and at a tie Y gets "
                  "all of the gradient and not half.")
        .SetDefault(false);
  }
};

class EqualityOpMaker : public BinaryOpMaker {
  void Make() override {
    framework::PirForm& form = type() == "equal"
                                   ? Declare("equal", "True where X and Y are equal.")
                                   : Declare("not_equal", "True where X and Y differ.");
    form.Set("strict", true);
    AddAttr<bool>("strict",
                  "Floats count as equal within 1e-8, or within 1e-15 if this is true, as it is "
                  "for Paddle 3's files.")
        .SetDefault(false);
  }
};

class WhereOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("Condition", "Bools.");
    AddInput("X", "Of any dtype.");
    AddInput("Y", "Of the dtype of X.");
    AddOutput("Out", "Of the shape that all three stretch to, as in NumPy.").MayOverwrite("X");
    AddComment("Out = X where Condition holds, and Y elsewhere.");
    AddPirForm("where");
    AddPirForm("masked_fill").Operands({"Y", "Condition", "X"});
  }
};

class SumOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "Tensors of one shape. Empty ones are skipped.").AsDuplicable();
    AddOutput("Out", "Like them.");
    AddComment("Out = X[0] + X[1] + ...");
    AddPirForm("add_n");
  }
};

}  // namespace

#define REGISTER_BINARY_OPERATOR(...) REGISTER_IN_FAMILY(BinaryOpMaker, __VA_ARGS__)

REGISTER_BINARY_OPERATOR(elementwise_add, "add", "Out = X + Y.");
REGISTER_BINARY_OPERATOR(elementwise_sub, "subtract", "Out = X - Y.");
REGISTER_OPERATOR(elementwise_mul, MultiplyOpMaker, SparseIfAllOfXAre);
REGISTER_BINARY_OPERATOR(elementwise_div, "divide", "Out = X / Y. Integers round toward 0.");
REGISTER_BINARY_OPERATOR(elementwise_floordiv, "floor_divide", "Out = X / Y, rounded down.",
                         EmptyGradOpMaker<OpDesc>);
REGISTER_BINARY_OPERATOR(elementwise_mod, "remainder", "Out = X mod Y, with the sign of Y.");
REGISTER_OPERATOR(elementwise_max, ExtremumOpMaker);
REGISTER_OPERATOR(elementwise_min, ExtremumOpMaker);
REGISTER_BINARY_OPERATOR(elementwise_pow, "elementwise_pow", "Out = X ^ Y.");

REGISTER_OPERATOR(equal, EqualityOpMaker);
REGISTER_OPERATOR(not_equal, EqualityOpMaker);
REGISTER_BINARY_OPERATOR(less_than, "less_than", "True where X < Y.");
REGISTER_BINARY_OPERATOR(less_equal, "less_equal", "True where X <= Y.");
REGISTER_BINARY_OPERATOR(greater_than, "greater_than", "True where X > Y.");
REGISTER_BINARY_OPERATOR(greater_equal, "greater_equal", "True where X >= Y.");

REGISTER_BINARY_OPERATOR(logical_and, "logical_and", "True where neither X nor Y is 0.");
REGISTER_BINARY_OPERATOR(logical_or, "logical_or", "True where X or Y is not 0.");
REGISTER_BINARY_OPERATOR(logical_xor, "logical_xor", "True where exactly one of X and Y is 0.");
REGISTER_BINARY_OPERATOR(bitwise_and, "bitwise_and", "The bits that are set in both X and Y.");
REGISTER_BINARY_OPERATOR(bitwise_or, "bitwise_or", "The bits that are set in X or Y.");
REGISTER_BINARY_OPERATOR(bitwise_xor, "bitwise_xor", "The bits in which X and Y differ.");

REGISTER_OPERATOR(where, WhereOpMaker);
REGISTER_OPERATOR(sum, SumOpMaker, IdentityGradMaker, SparseIfAllOfXAre);

REGISTER_OPERATOR(elementwise_add_grad, BinaryGradOpMaker);
REGISTER_OPERATOR(elementwise_sub_grad, BinaryGradOpMaker);
REGISTER_OPERATOR(elementwise_mul_grad, BinaryGradOpMaker);
REGISTER_OPERATOR(elementwise_div_grad, BinaryGradOpMaker);
REGISTER_OPERATOR(elementwise_mod_grad, BinaryGradOpMaker);
REGISTER_OPERATOR(elementwise_max_grad, BinaryGradOpMaker);
REGISTER_OPERATOR(elementwise_min_grad, BinaryGradOpMaker);
REGISTER_OPERATOR(elementwise_pow_grad, BinaryGradOpMaker);
REGISTER_OPERATOR(where_grad, BinaryGradOpMaker);

}  // namespace skiff::operators
