// These operators in a job of one process. tests/distributed runs them on several.

#include <filesystem>

#include "skiff/framework/registry/op_info.h"
#include "skiff/framework/training/data_parallel.h"
#include "skiff/phi/backends/plugin.h"
#include "tests/framework/io/pir_text.h"
#include "tests/support/control_flow.h"

namespace skiff::testing {
namespace {

class Communication : public ::testing::Test {
 protected:
  void SetUp() override {
    if (std::filesystem::exists(phi::OwnModulePath("mpi"))) return;
    for (const auto& [type, info] : framework::OpInfoMap::Instance().map()) {
      if (info.proto.communication != framework::Communication::kNone) NoteTested(type);
    }
    GTEST_SKIP() << "this build has no MPI module";
  }
};

TEST_F(Communication, ACollectiveOfOneRankGivesItsInput) {
  for (const std::string type :
       {"all_reduce", "c_allreduce_sum", "c_allreduce_max", "c_allreduce_min", "c_allreduce_prod",
        "reduce", "c_reduce_sum", "c_reduce_max", "c_reduce_min", "c_reduce_prod", "broadcast",
        "c_broadcast", "all_gather", "c_allgather", "reduce_scatter", "c_reducescatter",
        "all_to_all"}) {
    const bool is_old = type.starts_with("c_");
    OpTest test(type);
    if (type.ends_with("gather")) test.Attr("nranks", 1);
    test.Input(is_old ? "X" : "x", Iota({2, 3})).Expect(is_old ? "Out" : "out", Iota({2, 3})).Run();
  }
}

TEST_F(Communication, DataParallelSendsBucketsDuringTheBackwardPassAndKeepsTheGradients) {
  TestProgram p;
  auto x = p.Input("x", 2);
  for (int layer = 0; layer < 3; ++layer) {
    x = p.Binary("elementwise_add", p.Binary("matmul_v2", x, p.Weight({256, 256}, -0.1, 0.1)),
                 p.Weight({256}));
  }
  const auto loss = p.Unary("reduce_mean", p.Unary("square", x), {{"reduce_all", true}});
  const auto gradients = framework::AppendBackward(p.mutable_program(), loss);
  Names fetches;
  for (const auto& gradient : gradients) fetches.push_back(p.Unary("assign", gradient.grad));
  const FeedMap batch = {{"x", Random({3, 256}, 1)}};
  const auto alone = framework::Executor().Run(p.program(), p.parameters(), batch, fetches);

  const framework::DataParallel parallel(p.mutable_program(), loss, gradients, 0);
  std::string order;
  for (const auto& op : p.program().Block(0).AllOps()) {
    order += op.Type() == "all_reduce" ? "R" : op.Type() == "matmul_v2_grad" ? "g" : "";
  }
  EXPECT_EQ(order, "gRgRgR");
  const auto reduced =
      framework::Executor().Run(p.program(), p.parameters(), parallel.PartOf(batch), fetches);
  for (size_t i = 0; i < alone.size(); ++i) EXPECT_TRUE(TensorsMatch(reduced[i], alone[i], 0));
}

TEST_F(Communication, AnAllReduceOfRowsScalesAndMergesThem) {
  TestProgram p;
  const auto rows = p.Op("lookup_table_v2_grad",
                         {{"Ids", {p.Constant(Tensor<int64_t>({3}, {2, 0, 2}))}},
                          {"W", {p.Weight({3, 1})}},
                          {"Out@GRAD", {p.Constant(Iota({3, 1}, 1))}}},
                         {{"is_sparse", true}});
  const auto sum = p.Unary("all_reduce_rows", rows, {{"scale", 2.0F}});
  NoteTested("all_reduce_rows");
  EXPECT_TRUE(TensorsMatch(framework::Executor().Run(p.program(), p.parameters(), {}, {sum})[0],
                           Tensor<float>({3, 1}, {4, 0, 8})));
}

TEST_F(Communication, AFalseConditionWaitsForNoGroup) {
  OpTest("c_allreduce_sum")
      .Input("X", Iota({2}))
      .Input("Cond", Tensor<bool>({1}, {false}))
      .Attr("ring_id", 4)
      .Expect("Out", Iota({2}))
      .Run();
}

TEST_F(Communication, ARankMaySendToItself) {
  TestProgram p;
  const std::string x = p.Input("x", 1);
  p.Op("p_send", {{"x", {x}}});
  p.Fetch(p.Op("p_recv", {}, {{"out_shape", Ints{2, 2}}}));
  const std::string array = p.Op("write_to_array", {{"X", {x}}, {"I", {p.Constant(Int(0))}}});
  p.Op("p_send_array", {{"x", {array}}});
  p.Fetch(p.Unary("tensor_array_to_tensor", p.Op("p_recv_array", {})));
  p.Op("send_v2", {{"X", {x}}}, {{"dynamic_shape", true}});
  p.Fetch(p.Op("recv_v2", {}, {{"dynamic_shape", true}, {"out_rank", 1}}));
  const auto predictor = p.Deploy();
  StepTypes(*predictor);
  const std::vector<DenseTensor> got = Predict(predictor.get(), {{"x", Iota({4})}});
  EXPECT_TRUE(TensorsMatch(got[0], Iota({2, 2})));
  EXPECT_TRUE(TensorsMatch(got[1], Iota({4})));
  EXPECT_TRUE(TensorsMatch(got[2], Iota({4})));
}

TEST_F(Communication, PirNamesThemAsPaddleDoes) {
  using namespace pir;
  const std::string type = Type("f32", {4});
  const Texts receive = {Integers("out_shape", {4}), Text("dtype", "float32", "1.a_dtype")};
  const Texts one_rank = {Attr("nranks", "0.a_i32", "1")};
  const auto program =
      Load({Data(1, "x", type), Op("1.send_v2", {1}), Op("1.p_recv", {}, {{2, type}}, receive),
            Op("1.p_send", {2}), Op("1.recv_v2", {}, {{3, type}}, receive),
            Op("1.all_reduce_", {3}, {{4, type}}), Op("1.c_allreduce_sum", {4}, {{5, type}}),
            Op("1.all_gather", {5}, {{6, type}}, one_rank), Op("1.reduce", {6}, {{7, type}}),
            Op("1.broadcast_", {7}, {{8, type}}), Op("1.all_to_all", {8}, {{9, type}}),
            Op("1.reduce_scatter", {9}, {{10, type}}, one_rank), Fetch(10)});
  EXPECT_TRUE(TensorsMatch(Results(program, {{"x", Iota({4})}})[0], Iota({4})));
}

TEST_F(Communication, BadAttributesAreRefused) {
  const auto on = [](const char* type, const char* name, int value, const char* error) {
    OpTest(type).Input("x", Iota({3})).Attr(name, value).ExpectRefusal(error);
  };
  on("all_reduce", "reduce_type", 7, "reduce_type");
  on("all_reduce", "ring_id", 1, "Unavailable.*ring_id 1");
  on("reduce", "root_id", 1, "InvalidArgument.*rank 1 as its root");
  on("broadcast", "root", -1, "InvalidArgument.*rank -1 as its root");
  on("all_gather", "nranks", 2, "nranks is 2.*size is 1");
  on("reduce_scatter", "nranks", 2, "cannot be cut into 2 equal blocks");
  for (const Ints& shape : {Ints{}, Ints{2, 0}, Ints{-1}}) {
    EXPECT_TRUE(Refuses(
        [&] {
          TestProgram().Op("p_recv", {}, {{"out_shape", shape}});
        },
        "InvalidArgument.*out_shape must be"));
  }
  TestProgram p;
  p.Op("p_send", {{"x", {p.Constant(Iota({3}))}}}, {{"dynamic_shape", true}});
  p.Fetch(p.Op("p_recv", {}, {{"dynamic_shape", true}, {"out_rank", 2}}));
  EXPECT_TRUE(Refuses([&] { p.Deploy()->Run(); }, "expects 2 dims"));
}

}  // namespace
}  // namespace skiff::testing
