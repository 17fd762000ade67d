// The commonest forms of gradient operators and grad op makers.
#pragma once

#include "skiff/operators/common.h"

namespace skiff::operators {

// Reads X, and gives a gradient of the shape of Out@GRAD, which it may overwrite.
class GradFromInputOpMaker : public GradOpProtoMaker {
  void Make() override {
    AddForward("X");
    AddOutputGrad("Out");
    AddInputGrad("X").MayOverwrite("Out@GRAD");
  }
};

// The same from Out, so that the forward operator can overwrite X.
class GradFromOutputOpMaker : public GradOpProtoMaker {
  void Make() override {
    AddForward("Out");
    AddOutputGrad("Out");
    AddInputGrad("X").MayOverwrite("Out@GRAD");
    StandIn("X", "Out");
  }
};

// For an operator that is linear in its first input, and so needs only that one's dims. Other
// inputs, such as indices, get no gradient.
class LinearGradOpMaker : public GradOpProtoMaker {
 protected:
  void Make() override {
    const std::string& linear = forward().inputs[0].name;
    for (const framework::SlotDef& input : forward().inputs) {
      AddForward(input.name).meta_only = input.name == linear;
    }
    AddOutputGrad(forward().outputs[0].name);
    AddInputGrad(linear);
  }
};

// For one that needs not even those: its kernel takes Out@GRAD and the attributes. It needs an
// InferMeta.
class AdjointOpMaker : public GradOpProtoMaker {
 protected:
  void Make() override {
    AddOutputGrad(forward().outputs[0].name);
    AddInputGrad("X");
  }
};

// The same where Out has the shape of X, which needs no InferMeta.
class SameShapeAdjointOpMaker : public AdjointOpMaker {
  void Make() override {
    AdjointOpMaker::Make();
    StandIn("X", "Out@GRAD");
  }
};

// Each X gets the gradient of Out as it is.
class IdentityGradMaker : public framework::GradOpDescMakerBase {
  std::vector<OpDesc> MakeGradOps() const override {
    std::vector<OpDesc> ops;
    for (const std::string& x_grad : InputGrad("X")) {
      if (x_grad == framework::kEmptyVarName) continue;
      ops.push_back({"assign", {{"X", OutputGrad("Out")}}, {{"Out", {x_grad}}}});
    }
    return ops;
  }
};

}  // namespace skiff::operators
