#include "tests/support/control_flow.h"

namespace skiff::testing {
namespace {

// With passes on and off.
class ControlFlow : public ::testing::TestWithParam<bool> {
 protected:
  std::vector<DenseTensor> Run(const FeedMap& feeds) {
    if (!predictor_) StepTypes(*(predictor_ = p_.Deploy(GetParam())));
    return Predict(predictor_.get(), feeds);
  }

  TestProgram p_;
  std::shared_ptr<Predictor> predictor_;
};

TEST_P(ControlFlow, ALoopMayRunNoTimesAndMayChangeShapes) {
  const auto grown = p_.Unary("assign", p_.Input("x", 1));
  Repeat(&p_, p_.Input("n", 1, DataType::INT64), [&](const std::string&) {
    p_.Assign(p_.Op("concat", {{"X", {grown, p_.Unary("scale", grown, {{"bias", 1}})}}}), grown);
  });
  p_.Fetch(grown);
  EXPECT_TRUE(
      TensorsMatch(Run({{"x", Iota({1})}, {"n", Int(2)}})[0], Tensor<float>({4}, {0, 1, 1, 2})));
  EXPECT_TRUE(TensorsMatch(Run({{"x", Iota({3})}, {"n", Int(0)}})[0], Iota({3})));
}

TEST_P(ControlFlow, LoopVariablesCanSwap) {
  const auto a = p_.Unary("assign", p_.Constant(Iota({1}, 1)));
  const auto b = p_.Unary("assign", p_.Constant(Iota({1}, 2)));
  Repeat(&p_, p_.Constant(Int(3)), [&](const std::string&) {
    const auto old_a = p_.Unary("assign", a);
    p_.Assign(b, a);
    p_.Assign(old_a, b);
  });
  p_.Fetch(p_.Op("concat", {{"X", {a, b}}}));
  for (int run = 0; run < 2; ++run) EXPECT_TRUE(TensorsMatch(Run({})[0], Iota({2}, 2, -1)));
}

TEST_P(ControlFlow, NestedLoopsCarryAChannelsLastTensorWithoutAllocating) {
  const auto filter = p_.Constant(Tensor<float>({2, 2, 1, 1}, {2, 0, 0, 1}));
  const auto conv = [&](const std::string& x) {
    return p_.Op("conv2d", {{"Input", {x}}, {"Filter", {filter}}});
  };
  const auto image = conv(p_.Input("x", 4));
  const auto two = p_.Constant(Int(2));
  Repeat(&p_, two, [&](const std::string&) {
    Repeat(&p_, two, [&](const std::string&) { p_.Assign(conv(image), image); });
  });
  p_.Fetch(image);
  EXPECT_TRUE(TensorsMatch(Run({{"x", Iota({1, 2, 1, 2}, 1)}})[0],
                           Tensor<float>({1, 2, 1, 2}, {32, 64, 3, 4})));
  predictor_->Run();  // The arena moved while the first regions ran.
  EXPECT_EQ(CountAllocations([&] { predictor_->Run(); }), 0);
}

TEST_P(ControlFlow, SelectInputTakesTheBranchThatRan) {
  const auto x = p_.Input("x", 1);
  const auto flag = p_.Input("flag", 0, DataType::BOOL);
  const auto yes = Declare(&p_, "yes", framework::VarType::DENSE_TENSOR);
  const auto no = Declare(&p_, "no", framework::VarType::DENSE_TENSOR);
  If(&p_, flag, [&] { p_.Assign(p_.Op("concat", {{"X", {x, x}}}), yes); });
  If(&p_, p_.Unary("logical_not", flag), [&] {
    p_.Assign(p_.Unary("scale", x, {{"scale", -1}}), no);
  });
  const auto mask = p_.Unary("cast", flag, {{"out_dtype", DataType::INT32}});
  p_.Fetch(p_.Op("select_input", {{"X", {no, yes}}, {"Mask", {mask}}}));
  for (bool value : {true, false, true}) {
    EXPECT_TRUE(TensorsMatch(Run({{x, Iota({1}, 3)}, {flag, Tensor<bool>({}, {value})}})[0],
                             value ? Iota({2}, 3, 0) : Iota({1}, -3)));
  }
}

TEST_P(ControlFlow, ABranchThatDidNotRunLeavesNoStaleValue) {
  const auto result = Declare(&p_, "result", framework::VarType::DENSE_TENSOR);
  If(&p_, p_.Input("flag", 1, DataType::BOOL), [&] { p_.Assign(p_.Constant(Iota({2})), result); });
  p_.Fetch(p_.Unary("relu", result));
  EXPECT_TRUE(TensorsMatch(Run({{"flag", Tensor<bool>({1}, {true})}})[0], Iota({2})));
  EXPECT_TRUE(Refuses(
      [&] {
        Run({{"flag", Tensor<bool>({1}, {false})}});
      },
      "block that has not run"));
  EXPECT_TRUE(Refuses(
      [&] {
        Run({{"flag", Tensor<bool>({2}, {true, true})}});
      },
      "must be one bool"));
}

TEST_P(ControlFlow, AnArrayCollectsALoopsResultsAndStartsEachRunEmpty) {
  const auto array = Declare(&p_, "array", framework::VarType::TENSOR_ARRAY);
  Repeat(&p_, p_.Input("n", 1, DataType::INT64), [&](const std::string& i) {
    const auto element = p_.Unary("cast", i, {{"out_dtype", DataType::FLOAT32}});
    p_.AppendOp({"write_to_array", {{"X", {element}}, {"I", {i}}}, {{"Out", {array}}}});
  });
  p_.Fetch(p_.Unary("tensor_array_to_tensor", array, {{"use_stack", true}}));
  p_.Fetch(p_.Unary("lod_array_length", array));
  p_.Fetch(p_.Op("read_from_array", {{"X", {array}}, {"I", {p_.Constant(Int(1))}}}));
  for (int64_t n : {5, 2}) {
    const auto out = Run({{"n", Int(n)}});
    EXPECT_TRUE(TensorsMatch(out[0], Iota({n, 1})));
    EXPECT_TRUE(TensorsMatch(out[1], Int(n)));
    EXPECT_TRUE(TensorsMatch(out[2], Iota({1}, 1)));
  }
  EXPECT_TRUE(Refuses([&] { Run({{"n", Int(1)}}); }, "element 1 of an array of 1"));
}

TEST_P(ControlFlow, AnArrayIsSlicedAndPoppedLikeAPythonList) {
  const auto array = Declare(&p_, "array", framework::VarType::TENSOR_ARRAY);
  const auto tail = Declare(&p_, "tail", framework::VarType::TENSOR_ARRAY);
  for (int64_t i = 0; i < 4; ++i) {
    const auto element = p_.Constant(Iota({i + 1}));
    p_.AppendOp(
        {"write_to_array", {{"X", {element}}, {"I", {p_.Constant(Int(i))}}}, {{"Out", {array}}}});
  }
  const auto from = [](int start) {
    return AttributeMap{{"axes", Ints{0}}, {"starts", Ints{start}}, {"ends", Ints{100}}};
  };
  p_.AppendOp({"array_pop", {{"X", {array}}}, {{"Rest", {array}}, {"Out", {"popped"}}}});
  p_.AppendOp({"slice", {{"Input", {array}}}, {{"Out", {tail}}}, from(1)});
  p_.Fetch("popped");
  p_.Fetch(p_.Unary("relu", p_.Op("slice", {{"Input", {array}}}, from(-1))));
  p_.Fetch(p_.Unary("tensor_array_to_tensor", tail));
  const auto out = Run({});
  EXPECT_TRUE(TensorsMatch(out[0], Iota({4})));
  EXPECT_TRUE(TensorsMatch(out[1], Iota({3})));
  EXPECT_TRUE(TensorsMatch(out[2], Tensor<float>({5}, {0, 1, 0, 1, 2})));
}

TEST_P(ControlFlow, ABlockThatOwnsItselfIsRefused) {
  p_.Fetch(p_.Input("flag", 1, DataType::BOOL));
  p_.AppendOp({"while", {{"Condition", {"flag"}}}, {}, {{"sub_block", framework::BlockRef{0}}}});
  EXPECT_TRUE(Refuses([&] { Run({}); }, "block 0 has more than one owner"));
}

INSTANTIATE_TEST_SUITE_P(Optimize, ControlFlow, ::testing::Bool());

}  // namespace
}  // namespace skiff::testing
