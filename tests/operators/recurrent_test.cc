// Recurrent networks, whose expected values are Paddle 2.6's, and the decoders that follow them.
#include "tests/support/programs.h"

namespace skiff::testing {
namespace {

// Sequences of 1, 0 and 2 steps, and a state of size 2.
OpTest& WithSequences(OpTest&& test, int gates) {
  return test.Input("Input", WithLoD(Iota({3, 2 * int64_t{gates}}, -1, 0.125), {0, 1, 1, 3}))
      .Input("Weight", Iota({2, 2 * int64_t{gates}}, 0.75, -0.125));
}

DenseTensor Steps(const Floats& values) {
  return WithLoD(Tensor<float>({3, 2}, values), {0, 1, 1, 3});
}

TEST(Gru, StartsEachSequenceFromZeros) {
  WithSequences(OpTest("gru"), 3)
      .Expect("Hidden", Steps({-0.124282F, -0.105434F, 0.107231F, 0.167995F, 0.510413F, 0.572628F}))
      .Run();
}

TEST(Gru, RunsBackwardsInOriginModeFromAGivenState) {
  WithSequences(OpTest("gru"), 3)
      .Input("H0", Iota({3, 2}, -0.5, 0.25))
      .Input("Bias", Iota({1, 6}, 0, 0.125))
      .Attr("is_reverse", true)
      .Attr("origin_mode", true)
      .Attr("activation", "relu")
      .Expect("Hidden", Steps({-0.0231764F, 0.2164F, 0.541746F, 0.724797F, 0.655492F, 0.865483F}))
      .Run();
}

TEST(Gru, RefusesAStateForAnotherNumberOfSequences) {
  WithSequences(OpTest("gru"), 3)
      .Input("H0", Iota({2, 2}))
      .ExpectRefusal(R"(H0 must have shape \[3, 2\])");
}

TEST(Lstm, UsesPeepholesByDefault) {
  WithSequences(OpTest("lstm"), 4)
      .Input("Bias", Iota({1, 14}, -0.5, 0.125))
      .Expect("Hidden",
              Steps({-0.10491F, -0.129082F, -0.15513F, -0.102528F, 0.0792506F, 0.308672F}))
      .Expect("Cell",
              Steps({-0.243432F, -0.272147F, -0.231059F, -0.137688F, 0.0883415F, 0.340645F}))
      .Run();
  WithSequences(OpTest("lstm"), 4)
      .Input("Bias", Iota({1, 8}))
      .ExpectRefusal(R"(Bias must have shape \[1, 14\])");
}

TEST(Lstm, RunsBackwardsFromAGivenState) {
  WithSequences(OpTest("lstm"), 4)
      .Input("Bias", Iota({1, 8}, -0.5, 0.125))
      .Input("H0", Iota({3, 2}, -0.5, 0.25))
      .Input("C0", Iota({3, 2}, 1, -0.25))
      .Attr("use_peepholes", false)
      .Attr("is_reverse", true)
      .Attr("cell_activation", "identity")
      .Expect("Hidden",
              Steps({0.0899344F, 0.0483149F, 0.0676952F, 0.0799234F, 0.327174F, 0.224833F}))
      .Run();
}

// Two steps of two sequences of single numbers, and a state of size 2.
OpTest& WithNetwork(OpTest&& test, const std::string& mode, int64_t layers, int64_t directions) {
  const int64_t width = mode == "LSTM" ? 8 : mode == "GRU" ? 6 : 2;
  const int64_t passes = layers * directions;
  for (int64_t i = 0; i < 4 * passes; ++i) {
    const int64_t depth = i % 2 == 1 ? 2 : i < 2 * directions ? 1 : 2 * directions;
    test.Input("WeightList", Iota(i < 2 * passes ? DDim{width, depth} : DDim{width},
                                  -0.5 + 0.0625 * i, i % 2 == 0 ? 0.03125 : -0.03125));
  }
  test.Input("PreState", Iota({passes, 2, 2}, 0.5, -0.0625));
  if (mode == "LSTM") test.Input("PreState", Iota({passes, 2, 2}, -0.5, -0.0625));
  return test.Input("Input", Iota({2, 2, 1}, -1, 0.75))
      .Attr("mode", mode)
      .Attr("hidden_size", 2)
      .Attr("num_layers", layers)
      .Attr("is_bidirec", directions == 2);
}

TEST(Rnn, RunsAnLstmBackwardsFromEachSequencesOwnEnd) {
  WithNetwork(OpTest("rnn"), "LSTM", 1, 2)
      .Input("SequenceLength", Tensor<int>({2}, {1, 2}))
      .Expect("Out",
              Tensor<float>({2, 2, 4}, {-0.118927F, -0.115612F, -0.181348F, -0.189461F, -0.117412F,
                                        -0.116328F, -0.107671F, -0.111854F, 0, 0, 0, 0, -0.10315F,
                                        -0.108942F, -0.161711F, -0.171558F}))
      .Expect("State", Tensor<float>({2, 2, 2}, {-0.118927F, -0.115612F, -0.10315F, -0.108942F,
                                                 -0.181348F, -0.189461F, -0.107671F, -0.111854F}))
      .Expect("State", Tensor<float>({2, 2, 2}, {-0.437481F, -0.456008F, -0.307009F, -0.313584F,
                                                 -0.457168F, -0.500417F, -0.208673F, -0.215653F}))
      .Run();
}

TEST(Rnn, StacksGrus) {
  WithNetwork(OpTest("rnn"), "GRU", 2, 1)
      .Expect("Out",
              Tensor<float>({2, 2, 2}, {-0.0163569F, -0.0321329F, -0.00817166F, -0.0355496F,
                                        -0.0209136F, -0.0351957F, -0.00201884F, -0.0319963F}))
      .Expect("State",
              Tensor<float>({2, 2, 2}, {-0.252207F, -0.246887F, -0.424471F, -0.395474F, -0.0209136F,
                                        -0.0351957F, -0.00201884F, -0.0319963F}))
      .Run();
}

TEST(Rnn, RunsAPlainTanhNetwork) {
  WithNetwork(OpTest("rnn"), "RNN_TANH", 1, 1)
      .Expect("Out", Tensor<float>({2, 2, 2}, {-0.545061F, -0.605111F, -0.702919F, -0.727703F,
                                               -0.39304F, -0.316614F, -0.580928F, -0.489487F}))
      .Expect("State", Tensor<float>({1, 2, 2}, {-0.39304F, -0.316614F, -0.580928F, -0.489487F}))
      .Run();
}

TEST(Rnn, FeedsBothDirectionsToTheNextLayer) {
  WithNetwork(OpTest("rnn"), "RNN_RELU", 3, 2)
      .Input("SequenceLength", Tensor<int64_t>({2}, {1, 2}))
      .Expect("Out", Tensor<float>({2, 2, 4}, {1.7579F, 2.32388F, 2.28872F, 2.88595F, 1.68911F,
                                               2.23426F, 3.32952F, 3.47398F, 0, 0, 0, 0, 1.97835F,
                                               2.23333F, 2.2426F, 2.85608F}))
      .Expect("State",
              Tensor<float>({6, 2, 2},
                            {0.638672F, 0.548828F, 0,         0,         1.04492F,  0.986328F,
                             0.710999F, 0.666077F, 0.446411F, 0.852661F, 0.605607F, 0.571857F,
                             1.13F,     1.5675F,   0.946964F, 1.03048F,  1.7579F,   2.32388F,
                             1.97835F,  2.23333F,  2.28872F,  2.88595F,  3.32952F,  3.47398F}))
      .Run();
}

TEST(Rnn, KeepsTheFirstStateThroughNoSteps) {
  OpTest test("rnn");
  for (const DDim& dims : {DDim{2, 1}, DDim{2, 2}, DDim{2}, DDim{2}})
    test.Input("WeightList", Iota(dims));
  test.Input("Input", Iota({0, 3, 1}))
      .Input("PreState", Iota({1, 3, 2}))
      .Attr("hidden_size", 2)
      .Expect("Out", Iota({0, 3, 2}))
      .Expect("State", Iota({1, 3, 2}))
      .Run();
}

TEST(Rnn, RefusesWhatItCannotCompute) {
  WithNetwork(OpTest("rnn"), "GRU", 1, 1)
      .Input("SequenceLength", Tensor<int>({2}, {1, 3}))
      .ExpectRefusal("sequence 1 has the length 3");
  WithNetwork(OpTest("rnn"), "GRU", 1, 1)
      .Attr("num_layers", 2)
      .ExpectRefusal("WeightList must have 8 tensors, not 4");
  WithNetwork(OpTest("rnn"), "GRU", 1, 1)
      .Attr("hidden_size", 3)
      .ExpectRefusal("W_ih in WeightList must have shape");
  WithNetwork(OpTest("rnn"), "GRU", 2, 1).Attr("dropout_prob", 0.5F).ExpectRefusal("dropout");
}

// One bidirectional layer with constant weights, which takes and gives float32.
TestProgram RnnInDtype(const std::string& mode, int64_t size, int64_t batch, DataType dtype) {
  TestProgram p;
  const auto cast = [&](const std::string& x, DataType to) {
    return p.Unary("cast", x, {{"out_dtype", to}});
  };
  const int64_t width = (mode == "LSTM" ? 4 : 3) * size;
  Names weights;
  for (int i = 0; i < 8; ++i) {
    const DDim dims = i < 4 ? DDim{width, i % 2 == 0 ? 5 : size} : DDim{width};
    weights.push_back(cast(p.Weight(dims, -0.3F, 0.3F), dtype));
  }
  const Names states = mode == "LSTM" ? Names{"h", "c"} : Names{"h"};
  const Names first(states.size(), cast(p.Weight({2, batch, size}), dtype));
  p.AppendOp(
      {"rnn",
       {{"Input", {cast(p.Input("x", 3), dtype)}}, {"PreState", first}, {"WeightList", weights}},
       {{"Out", {"y"}}, {"State", states}},
       {{"mode", mode}, {"hidden_size", size}, {"is_bidirec", true}}});
  p.Fetch(cast("y", DataType::FLOAT32));
  return p;
}

TEST(Rnn, PacksConstantWeightsOnceAndMatchesFloat64AtAnySize) {
  for (const char* mode : {"LSTM", "GRU"}) {
    for (const auto& [size, batch] : {std::pair{1, 1}, {7, 1}, {21, 1}, {48, 1}, {19, 3}}) {
      const FeedMap feeds = {{"x", Random({4, batch, 5}, 1)}};
      const auto exact = RnnInDtype(mode, size, batch, DataType::FLOAT64).Deploy();
      const DenseTensor want = Predict(exact.get(), feeds)[0];
      TestProgram p = RnnInDtype(mode, size, batch, DataType::FLOAT32);
      ForEachSimdTarget([&] {
        const auto predictor = p.Deploy();
        EXPECT_TRUE(TensorsMatch(Predict(predictor.get(), feeds)[0], want))
            << mode << want.dims()[2];
        EXPECT_EQ(StepTypes(*predictor), (Names{"cast", "rnn", "cast"}));
      });
    }
  }
}

// Starting with tag 0 earns 2, ending with tag 1 earns 1, and changing tags costs 5.
DenseTensor CrfTransition() { return Tensor<float>({4, 2}, {2, 0, 0, 1, 0, -5, -5, 0}); }

TEST(CrfDecoding, PrefersTheBestPathToTheBestSteps) {
  OpTest("crf_decoding")
      .Input("Emission", WithLoD(Tensor<float>({4, 2}, {1, 0, 0, 3, 2, 0, 0, 2}), {0, 3, 3, 4}))
      .Input("Transition", CrfTransition())
      .Expect("ViterbiPath", WithLoD(Tensor<int64_t>({4, 1}, {0, 0, 0, 1}), {0, 3, 3, 4}))
      .Run();
}

TEST(CrfDecoding, MarksRightTagsInPaddedSequences) {
  OpTest("crf_decoding")
      .Input("Emission", Tensor<float>({2, 2, 2}, {9, 0, 0, 9, 9, 0, 9, 0}))
      .Input("Transition", CrfTransition())
      .Input("Length", Tensor<int64_t>({2, 1}, {2, 1}))
      .Input("Label", Tensor<int64_t>({2, 2}, {1, 1, 0, 0}))
      .Expect("ViterbiPath", Tensor<int64_t>({2, 2}, {0, 1, 1, 0}))
      .Run();
}

TEST(CrfDecoding, RefusesTransitionsForOtherTags) {
  OpTest("crf_decoding")
      .Input("Emission", WithLoD(Iota({1, 3}), {0, 1}))
      .Input("Transition", CrfTransition())
      .ExpectRefusal(R"(Transition must have shape \[5, 3\])");
}

OpTest& WithThreeTags(OpTest&& test) {
  return test
      .Input("Input",
             Tensor<float>({2, 3, 3}, {0, 2, 1, 3, 0, 0, 9, 9, 9, 0, 0, 1, 9, 9, 9, 9, 9, 9}))
      .Input("Transition", Tensor<float>({3, 3}, {0, 0, 0, 1, 0, 7, 5, 0, 0}));
}

TEST(ViterbiDecode, PadsPathsToTheLongestLength) {
  WithThreeTags(OpTest("viterbi_decode"))
      .Input("Length", Tensor<int64_t>({2}, {2, 1}))
      .Attr("include_bos_eos_tag", false)
      .Expect("Scores", Tensor<float>({2}, {9, 1}))
      .Expect("Path", Tensor<int64_t>({2, 2}, {2, 0, 2, 0}))
      .Run();
}

TEST(ViterbiDecode, ScoresTheFirstAndLastTagsByTheLastTwoRows) {
  WithThreeTags(OpTest("viterbi_decode"))
      .Input("Length", Tensor<int64_t>({2}, {2, 1}))
      .Expect("Scores", Tensor<float>({2}, {16, 8}))
      .Expect("Path", Tensor<int64_t>({2, 2}, {1, 2, 2, 0}))
      .Run();
  WithThreeTags(OpTest("viterbi_decode"))
      .Input("Length", Tensor<int64_t>({2}, {2, -1}))
      .ExpectRefusal("sequence 1 has the length -1");
}

}  // namespace
}  // namespace skiff::testing
