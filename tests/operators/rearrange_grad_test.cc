// The gradients of operators that move, pick, repeat or resample elements.
#include "tests/support/op_test.h"

namespace skiff::testing {
namespace {

DenseTensor Image() { return Random({2, 4, 3, 2}, 1); }

TEST(ViewGrad, HasTheShapeOfX) {
  for (const char* type : {"reshape", "reshape2", "squeeze", "squeeze2", "unsqueeze", "unsqueeze2",
                           "flatten", "flatten2", "flatten_contiguous_range"}) {
    OpTest(type)
        .Input("X", Random({2, 1, 3}, 1))
        .Attr("shape", Ints{3, -1})
        .Attr("axes", Ints{1})
        .Attr("stop_axis", 2)
        .CheckGrad();
  }
}

TEST(ViewGrad, RefusesAnotherNumberOfElements) {
  OpTest("reshape_grad")
      .Input("X", Iota({2, 3}))
      .Input("Out@GRAD", Iota({5}))
      .ExpectRefusal("Out@GRAD must have 6 element");
}

TEST(TransposeGrad, UndoesThePermutation) {
  for (const char* type : {"transpose", "transpose2"}) {
    OpTest(type).Input("X", Image()).Attr("axis", Ints{2, 0, -1, 1}).CheckGrad();
  }
}

TEST(JoinGrad, CutsWhatWasJoined) {
  OpTest("concat")
      .Input("X", Image())
      .Input("X", Random({2, 0, 3, 2}, 2))
      .Input("X", Random({2, 1, 3, 2}, 3))
      .Input("AxisTensor", Tensor<int>({1}, {-3}))
      .CheckGrad({"X"});
  OpTest("stack").Input("X", Image()).Input("X", Image()).Attr("axis", -1).CheckGrad({"X"});
}

TEST(JoinGrad, JoinsWhatWasCut) {
  for (const auto& [type, slot] :
       {std::pair("split", "Out"), {"unstack", "Y"}, {"unbind", "Out"}}) {
    OpTest(type)
        .Input("X", Random({3, 2, 2}, 1))
        .Attr("axis", 1)
        .Attr("num", 2)
        .Expect(slot, {})
        .Expect(slot, {})
        .CheckGrad();
  }
}

OpTest& WithWindow(OpTest&& test, const Ints& starts, const Ints& ends) {
  return test.Input("Input", Image())
      .Attr("axes", Ints{1, 2})
      .Attr("starts", starts)
      .Attr("ends", ends);
}

TEST(WindowGrad, IsZeroOutsideASlice) {
  WithWindow(OpTest("slice"), {1, 0}, {3, -1}).CheckGrad();
  WithWindow(OpTest("slice"), {1, 1}, {2, 9}).Attr("decrease_axis", Ints{1}).CheckGrad();
  WithWindow(OpTest("slice"), {2, 0}, {2, 1}).CheckGrad();
  WithWindow(OpTest("slice"), {}, {4, 3})
      .Input("StartsTensor", Tensor<int>({2}, {1, 2}))
      .CheckGrad();
  WithWindow(OpTest("strided_slice"), {3, 0}, {0, 3}).Attr("strides", Ints{-2, 2}).CheckGrad();
}

TEST(WindowGrad, GoesToTheValueThatWasAssigned) {
  for (const Ints& ends : {Ints{4, 2}, Ints{0, 2}}) {
    WithWindow(OpTest("set_value"), {0, 0}, ends)
        .Attr("steps", Ints{2, 1})
        .Input("ValueTensor", Random({2, 1}, 2))
        .CheckGrad({"Input", "ValueTensor"});
  }
}

TEST(InterpolateGrad, MatchesDifferencesForEveryMethod) {
  for (const auto& [method, dims] : {std::pair("nearest", DDim{2, 3, 4, 2}),
                                     {"linear", DDim{2, 3, 4}},
                                     {"bilinear", DDim{2, 3, 4, 2}},
                                     {"bicubic", DDim{1, 2, 4, 2}},
                                     {"trilinear", DDim{1, 2, 2, 4, 2}}}) {
    for (const bool v2 : {false, true}) {
      OpTest(phi::Format("%s_interp%s", method, v2 ? "_v2" : ""))
          .Input("X", Random(dims, 1))
          .Attr("interp_method", method)
          .Attr("out_d", 3)
          .Attr("out_h", 3)
          .Attr("out_w", 5)
          .Attr("align_corners", !v2)
          .Attr("align_mode", 0)
          .CheckGrad();
    }
  }
}

TEST(InterpolateGrad, TakesSizesAndScalesFromTensors) {
  OpTest("bilinear_interp_v2")
      .Input("X", Image())
      .Input("OutSize", Tensor<int>({2}, {5, 2}))
      .Attr("data_layout", "NHWC")
      .CheckGrad();
  OpTest("nearest_interp_v2")
      .Input("X", Image())
      .Input("Scale", Tensor<float>({1}, {1.7F}))
      .Attr("interp_method", "nearest")
      .Attr("align_corners", false)
      .CheckGrad();
}

}  // namespace
}  // namespace skiff::testing
