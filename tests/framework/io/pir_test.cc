#include <cmath>

#include "skiff/framework/registry/unknown_operators.h"
#include "tests/framework/io/pir_text.h"

namespace skiff::testing::pir {
namespace {

using framework::AttrType;
using framework::ProgramDesc;

const std::string kVector = Type("f32", {-1});
const std::string kMatrix = Type("f32", {-1, -1});
const std::string kIndex = Type("i64", {1});
const std::string kFlag = Type("bool", {1});
const std::string kArray = Type("f32", {-1}, "1.t_dense_tensor_array");

DenseTensor Index(int64_t value) { return Tensor<int64_t>({1}, {value}); }

std::string Pair(const std::string& type) { return Tagged("0.t_vec", List({type, type})); }

TEST(Pir, InputsKeepTheirOrderAndOutputsGoByColumn) {
  const ProgramDesc program =
      Load({Data(1, "b", kVector), Data(2, "a", kVector), Op("1.subtract", {1, 2}, {{3, kVector}}),
            Fetch(2, 2), Fetch(3, 1), Fetch(3, 0)});
  EXPECT_EQ(program.GetFeedTargetNames(), (Texts{"b", "a"}));
  EXPECT_EQ(program.GetFetchTargetNames(), (Texts{"out0", "out1", "out2"}));
  const auto results = Results(program, {{"b", Iota({2}, 5)}, {"a", Iota({2}, 1, 3)}});
  EXPECT_TRUE(TensorsMatch(results[0], Tensor<float>({2}, {4, 2})));
  EXPECT_TRUE(TensorsMatch(results[1], results[0]));
  EXPECT_TRUE(TensorsMatch(results[2], Iota({2}, 1, 3)));
}

TEST(Pir, LiteralOperandsBecomeAttributes) {
  const ProgramDesc program =
      Load({Data(1, "x", kVector), Full(2, -1), Full(3, 2),
            Op("0.combine", {2, 3}, {{4, Pair(kIndex)}}), Op("1.reshape", {1, 4}, {{5, kMatrix}}),
            FullIntArray(6, {1}), Op("1.sum", {5, 6}, {{7, kVector}}), Fetch(7)});
  EXPECT_EQ(OpTypes(program), (Texts{"reshape2", "reduce_sum"}));
  EXPECT_TRUE(TensorsMatch(Results(program, {{"x", Iota({4})}})[0], Tensor<float>({2}, {1, 5})));
}

TEST(Pir, AnEmptyListOfAxesIsNotTheDefault) {
  const ProgramDesc program = Load({Data(1, "x", kMatrix), FullIntArray(2, {}),
                                    Op("1.sum", {1, 2}, {{3, Type("f32", {})}}), Fetch(3)});
  EXPECT_TRUE(TensorsMatch(Results(program, {{"x", Iota({2, 2})}})[0], Tensor<float>({}, {6})));
}

TEST(Pir, ComputedOperandsAreReadOnEachRun) {
  const ProgramDesc program = Load({Data(1, "x", kVector), Data(2, "rows", kIndex), Full(3, -1),
                                    Op("0.combine", {2, 3}, {{4, Pair(kIndex)}}),
                                    Op("1.reshape", {1, 4}, {{5, kMatrix}}), Fetch(5)});
  EXPECT_EQ(FindOp(program, "reshape2").GetAttr("shape").type(), AttrType::kVars);
  for (int64_t rows : {2, 3}) {
    EXPECT_TRUE(TensorsMatch(Results(program, {{"x", Iota({6})}, {"rows", Index(rows)}})[0],
                             Iota({rows, 6 / rows})));
  }
}

TEST(Pir, ListsAreUnpackedWithoutOperators) {
  const ProgramDesc program =
      Load({Data(1, "x", kVector), Full(2, 0),
            Op("1.split_with_num", {1, 2}, {{3, Pair(kVector)}}, {Attr("num", "0.a_i32", "2")}),
            Op("0.split", {3}, {{4, kVector}, {5, kVector}}),
            Op("0.slice", {3}, {{6, kVector}}, {Attr("index", "0.a_i32", "1")}),
            Op("1.multiply", {4, 6}, {{7, kVector}}), Fetch(7)});
  EXPECT_EQ(OpTypes(program), (Texts{"split", "elementwise_mul"}));
  EXPECT_TRUE(TensorsMatch(Results(program, {{"x", Iota({4}, 1)}})[0], Tensor<float>({2}, {3, 8})));
}

TEST(Pir, ALaterReadSeesAnInPlaceChange) {
  const ProgramDesc program = Load(
      {Data(1, "x", kVector), Op("1.add", {1, 1}, {{2, kVector}}), Op("1.abs", {2}, {{3, kVector}}),
       Op("1.relu_", {2}, {{4, kVector}}), Op("1.add", {2, 3}, {{5, kVector}}), Fetch(5)});
  EXPECT_TRUE(TensorsMatch(Results(program, {{"x", Tensor<float>({2}, {-1, 2})}})[0],
                           Tensor<float>({2}, {2, 8})));
}

TEST(Pir, InPlaceSelectionsOverwriteTheirData) {
  const Texts inputs = {Data(1, "c", kFlag), Data(2, "x", kVector), Data(3, "y", kVector)};
  for (const std::string& op : {Op("1.where_", {1, 2, 3}, {{4, kVector}}),
                                Op("1.masked_fill_", {2, 1, 3}, {{4, kVector}})}) {
    Texts ops = inputs;
    ops.push_back(op);
    EXPECT_EQ(FindOp(Load(ops), "where").Output("Out"), Texts{"x"});
  }
}

TEST(Pir, InPlaceBatchNormOverwritesItsStatisticsAndNotItsInput) {
  const std::string channels = Type("f32", {2});
  const auto norm = FindOp(
      Load({Data(1, "x", kMatrix), Parameter(2, "mean", channels),
            Parameter(3, "variance", channels),
            Op("1.batch_norm_", {1, 2, 3, 0, 0}, {{4, kMatrix}, {5, channels}, {6, channels}}),
            Fetch(4)}),
      "batch_norm");
  EXPECT_EQ(norm.Output("Y"), Texts{"out0"});
  EXPECT_EQ(norm.Output("MeanOut"), Texts{"mean"});
  EXPECT_EQ(norm.Output("VarianceOut"), Texts{"variance"});
}

TEST(Pir, AConstantThatIsOnlyOverwrittenIsDropped) {
  const ProgramDesc program = Load(
      {Full(1, 0),
       Op("1.assign_value_", {1}, {{2, kIndex}},
          {Integers("shape", {1}), Integers("values", {500}), Text("dtype", "int64", "1.a_dtype")}),
       Fetch(2)});
  EXPECT_EQ(OpTypes(program), Texts{"assign_value"});
  EXPECT_TRUE(TensorsMatch(Results(program, {})[0], Index(500)));
}

TEST(Pir, ABranchMayOverwriteAnOuterValue) {
  const ProgramDesc program =
      Load({Data(1, "c", kFlag), Full(2, 3),
            Op("1.if", {1}, {}, {},
               {Region({Full(3, 4), Op("1.assign_out_", {3, 2}, {{4, kIndex}})}), Region({})}),
            Fetch(2)});
  for (bool taken : {true, false}) {
    EXPECT_TRUE(TensorsMatch(Results(program, {{"c", Tensor<bool>({1}, {taken})}})[0],
                             Index(taken ? 4 : 3)));
  }
}

TEST(Pir, DequantizeLinearGivesWhatPaddle3sPredictorGives) {
  const std::string one = Type("f32", {1});
  const auto result = [&](const std::string& x) {
    framework::Scope scope;
    scope.SetTensor("scale", Tensor<float>({1}, {254}));
    scope.SetTensor("zero", Tensor<float>({1}, {0}));
    scope.SetTensor("w", Tensor<float>({1}, {8}));
    const ProgramDesc program = Load(
        {x, Parameter(2, "scale", one), Parameter(3, "zero", one),
         Op("1.dequantize_linear", {1, 2, 3}, {{4, one}}, {Attr("quant_axis", "0.a_i32", "-1")}),
         Fetch(4)});
    framework::FeedMap feeds;
    for (const std::string& name : program.GetFeedTargetNames()) feeds[name] = scope.GetTensor("w");
    return framework::Executor().Run(program, &scope, feeds)[0];
  };
  EXPECT_TRUE(TensorsMatch(result(Parameter(1, "w", one)), Tensor<float>({1}, {8})));  // Skipped.
  EXPECT_TRUE(TensorsMatch(result(Data(1, "x", one)), Tensor<float>({1}, {4})));       // Quantised.
}

TEST(Pir, InfinityIsSpelledApart) {
  const ProgramDesc program =
      Load({Op("1.full", {}, {{1, kVector}},
               {Attr("shape", "1.a_intarray", "[1]"), Text("dtype", "float32", "1.a_dtype"),
                R"({"AT":{"#":"0.a_f64","VD":"-INF"},"N":"value"})"}),
            Fetch(1)});
  EXPECT_EQ(Results(program, {})[0].data<float>()[0], -INFINITY);
}

TEST(Pir, IfYieldsFromTheBranchThatRan) {
  const ProgramDesc program =
      Load({Data(1, "x", kVector), Data(2, "c", kFlag),
            Op("1.if", {2}, {{3, kVector}}, {},
               {Region({Op("1.add", {1, 1}, {{4, kVector}}), Op("2.yield", {4})}),
                Region({Op("2.yield", {1})})}),
            Fetch(3)});
  for (bool taken : {true, false}) {
    EXPECT_TRUE(
        TensorsMatch(Results(program, {{"x", Iota({3})}, {"c", Tensor<bool>({1}, {taken})}})[0],
                     Iota({3}, 0, taken ? 2 : 1)));
  }
}

// for (i = 0; i < n; ++i) { body }, carrying values 1 and 2 as the arguments -2 and -3.
Texts Loop(Texts before, Texts body, int first, int second, const std::string& type) {
  body.insert(body.end(),
              {Full(20, 1), Op("1.add", {-1, 20}, {{21, kIndex}}),
               Op("1.less_than", {21, 10}, {{22, kFlag}}), Op("2.yield", {22, 21, first, second})});
  before.insert(before.end(),
                {Data(10, "n", kIndex), Full(11, 0), Op("1.less_than", {11, 10}, {{12, kFlag}}),
                 Op("1.while", {12, 11, 1, 2}, {{13, kIndex}, {14, type}, {15, kVector}}, {},
                    {Region(body, {{-1, kIndex}, {-2, type}, {-3, kVector}})})});
  return before;
}

TEST(Pir, WhileSwapsItsValuesAtOnceAndLeavesTheInitialOnes) {
  Texts ops = Loop({Data(1, "a", kVector), Data(2, "b", kVector)}, {}, -3, -2, kVector);
  ops.insert(ops.end(), {Fetch(14, 0), Fetch(15, 1), Fetch(1, 2)});
  const DenseTensor inputs[] = {Iota({2}), Iota({3}, 7)};
  for (int n : {0, 1, 2}) {
    const auto results = Results(Load(ops), {{"a", inputs[0]}, {"b", inputs[1]}, {"n", Index(n)}});
    EXPECT_TRUE(TensorsMatch(results[0], inputs[n % 2]));
    EXPECT_TRUE(TensorsMatch(results[1], inputs[1 - n % 2]));
    EXPECT_TRUE(TensorsMatch(results[2], inputs[0]));
  }
}

TEST(Pir, ALiteralThatALoopOverwritesIsNotFolded) {
  Texts ops = Loop({Data(1, "a", kVector), Data(2, "b", kVector), Full(3, 2)},
                   {Op("1.scale", {-2, 3}, {{30, kVector}}),
                    Op("1.increment_", {3}, {{31, kIndex}}, {Attr("value", "0.a_f32", "1")})},
                   30, -3, kVector);
  ops.push_back(Fetch(14));
  EXPECT_TRUE(
      TensorsMatch(Results(Load(ops), {{"a", Iota({2})}, {"b", Iota({1})}, {"n", Index(3)}})[0],
                   Iota({2}, 0, 2 * 3 * 4)));
}

TEST(Pir, AnArrayPassesThroughALoopByName) {
  Texts ops = Loop({Op("1.create_array", {}, {{1, kArray}}), Data(2, "x", kVector)},
                   {Op("1.array_write_", {-2, -3, -1}, {{30, kArray}})}, 30, -3, kArray);
  ops.insert(ops.end(), {Op("1.array_length", {14}, {{40, kIndex}}), Fetch(40)});
  const ProgramDesc program = Load(ops);
  EXPECT_EQ(program.Block(1).AllOps().front().Output("Out"), Texts{"create_array.1"});
  EXPECT_TRUE(TensorsMatch(Results(program, {{"x", Iota({2})}, {"n", Index(3)}})[0], Index(3)));
}

TEST(Pir, UnknownOperatorsKeepTheirNames) {
  // `mul` is one of Skiff's operators, but not under that name in PIR.
  const ProgramDesc program = Load({Data(1, "x", kVector), Op("3.my_relu", {1}, {{2, kVector}}),
                                    Op("1.no_such", {2, 0}, {{3, kVector}}),
                                    Op("1.mul", {3, 3}, {{4, kVector}}), Fetch(4)});
  EXPECT_EQ(framework::UnknownOperators(program), (Texts{"my_relu", "no_such", "pd_op.mul"}));
}

TEST(Pir, FaultyProgramsAreRefused) {
  const std::string x = Data(1, "x", kVector);
  const std::pair<Texts, const char*> cases[] = {
      {{Op("1.relu", {7}, {{1, kVector}})}, "value 7 is read before it is defined"},
      {{x, Op("1.relu", {1}, {{1, kVector}})}, "value 1 is defined twice"},
      {{x, Data(2, "x", kVector)}, "the name x is taken"},
      {{Data(1, "z", Type("c64", {2}))}, "z is not a dense tensor of a dtype that Skiff has"},
      {{x, Op("1.relu", {1, 1}, {{2, kVector}})}, "2 operands, and Skiff knows 1"},
      {{x, Op("0.split", {1}, {{2, kVector}, {3, kVector}})}, "a list of 1 has no element 1"},
      {{x, Op("1.if", {1}, {{2, kVector}}, {}, {Region({}), Region({})})},
       "yields 0 values, not 1"},
      {{x, Op("1.while", {1, 1}, {}, {}, {Region({})})}, "a while needs"},
      {{R"({"#":"1.relu"})"}, "not a valid PIR program"},
  };
  for (const auto& test : cases) EXPECT_TRUE(Refuses([&] { Load(test.first); }, test.second));
}

TEST(Pir, NestingIsBounded) {
  std::string op = Op("2.yield", {});
  for (int depth = 0; depth < 70; ++depth) op = Op("1.if", {1}, {}, {}, {Region({op}), Region({})});
  EXPECT_TRUE(Refuses([&] { Load({Data(1, "c", kFlag), op}); }, "nested more than 64 deep"));
}

}  // namespace
}  // namespace skiff::testing::pir
