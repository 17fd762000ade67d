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

TEST(GatherGrad, AddsUpWhereIndicesRepeat) {
  const DenseTensor list = Tensor<int>({3}, {1, -1, 1});
  const DenseTensor table = Tensor<int64_t>({2, 2}, {1, 1, 0, -1});
  OpTest("gather").Input("X", Image()).Input("Index", list).Attr("axis", 1).CheckGrad();
  OpTest("gather").Input("X", Image()).Input("Index", Tensor<int>({}, {1})).CheckGrad();
  OpTest("index_select").Input("X", Image()).Input("Index", list).Attr("dim", -1).CheckGrad();
  OpTest("gather_nd").Input("X", Image()).Input("Index", table).CheckGrad();
  OpTest("index_sample").Input("X", Random({2, 3}, 1)).Input("Index", table).CheckGrad();
  OpTest("take_along_axis")
      .Input("Input", Random({3, 2}, 1))
      .Input("Index", table)
      .Attr("Axis", 0)
      .CheckGrad();
  OpTest("masked_select")
      .Input("X", Random({2, 1}, 1))
      .Input("Mask", Tensor<bool>({3}, {true, false, true}))
      .CheckGrad();
}

TEST(GatherGrad, RefusesWhatDoesNotFitTheData) {
  OpTest("gather_grad")
      .Input("X", Iota({2}))
      .Input("Index", Tensor<int>({1}, {2}))
      .Input("Out@GRAD", Iota({1}))
      .ExpectRefusal("index 2 is out of range");
  OpTest("masked_select_grad")
      .Input("X", Iota({2}))
      .Input("Mask", Tensor<bool>({2}, {true, true}))
      .Input("Y@GRAD", Iota({1}))
      .ExpectRefusal("Y@GRAD must have 2 element");
}

TEST(SortGrad, GoesToWhereEachElementCameFrom) {
  OpTest("top_k").Input("X", Random({2, 5}, 1)).Attr("k", 2).CheckGrad();
  OpTest("top_k_v2").Input("X", Image()).Attr("k", 2).Attr("axis", 1).CheckGrad();
  OpTest("argsort").Input("X", Image()).Attr("axis", 2).CheckGrad();
}

TEST(ScatterGrad, GoesToTheUpdatesAndToWhatIsLeftOfX) {
  const DenseTensor x = Random({4, 2}, 1);
  const DenseTensor updates = Random({3, 2}, 2);
  const DenseTensor repeated = Tensor<int>({3, 1}, {2, 0, 2});
  const std::vector<std::string> both = {"X", "Updates"};
  OpTest("scatter")
      .Input("X", x)
      .Input("Ids", Tensor<int>({2}, {3, 1}))
      .Input("Updates", updates)
      .CheckGrad(both);
  OpTest("scatter")
      .Input("X", x)
      .Input("Ids", repeated)
      .Input("Updates", updates)
      .Attr("overwrite", false)
      .CheckGrad(both);
  OpTest("scatter_nd_add")
      .Input("X", x)
      .Input("Index", repeated)
      .Input("Updates", updates)
      .CheckGrad(both);
}

TEST(RepeatGrad, AddsUpTheCopies) {
  const DenseTensor x = Random({3, 1, 2}, 1);
  OpTest("expand_v2").Input("X", x).Attr("shape", Ints{2, -1, 4, 2}).CheckGrad();
  OpTest("expand_as_v2").Input("X", x).Input("Y", Random({3, 2, 2}, 2)).CheckGrad({"X"});
  OpTest("broadcast_tensors")
      .Input("X", x)
      .Input("X", Random({4, 1}, 2))
      .Expect("Out", {})
      .Expect("Out", {})
      .CheckGrad({"X"});
  OpTest("tile").Input("X", x).Attr("repeat_times", Ints{2, 2, 1, 3}).CheckGrad();
  OpTest("tile").Input("X", Random({}, 1)).CheckGrad();
  OpTest("expand").Input("X", x).Input("ExpandTimes", Tensor<int>({3}, {1, 2, 2})).CheckGrad();
}

TEST(ReorderGrad, PutsElementsBack) {
  for (const char* type : {"flip", "reverse", "roll"}) {
    OpTest(type)
        .Input("X", Image())
        .Attr("axis", Ints{1, 2})
        .Attr("shifts", Ints{1, -4})
        .CheckGrad();
  }
  OpTest("tril_triu").Input("X", Image()).Attr("lower", true).CheckGrad();
  OpTest("pixel_shuffle").Input("X", Image()).Attr("upscale_factor", 2).CheckGrad();
  OpTest("pixel_unshuffle")
      .Input("X", Random({1, 2, 4, 2}, 1))
      .Attr("downscale_factor", 2)
      .CheckGrad();
  OpTest("channel_shuffle").Input("X", Random({1, 6, 1, 2}, 1)).Attr("groups", 2).CheckGrad();
  OpTest("shuffle_channel").Input("X", Random({1, 6, 1, 2}, 1)).Attr("group", 3).CheckGrad();
}

TEST(UnfoldGrad, AddsUpWindowsThatOverlap) {
  OpTest("unfold")
      .Input("X", Random({2, 2, 4, 5}, 1))
      .Attr("kernel_sizes", Ints{3, 2})
      .Attr("strides", Ints{1, 2})
      .Attr("dilations", Ints{1, 2})
      .Attr("paddings", Ints{1, 0, 0, 2})
      .CheckGrad();
}

TEST(PadGrad, FoldsTheMarginsBackIn) {
  OpTest("pad").Input("X", Image()).Attr("paddings", Ints{0, 1, 2, 0, 1, 1, 0, 0}).CheckGrad();
  OpTest("pad2d")
      .Input("X", Image())
      .Attr("paddings", Ints{2, 1, 0, 3})
      .Attr("mode", "edge")
      .CheckGrad();
  for (const char* mode : {"constant", "reflect", "replicate", "circular"}) {
    OpTest("pad3d")
        .Input("X", Random({1, 2, 2, 3, 4}, 1))
        .Attr("paddings", Ints{3, 1, -1, 2, 1, 0})
        .Attr("mode", mode)
        .CheckGrad();
  }
}

}  // namespace
}  // namespace skiff::testing
