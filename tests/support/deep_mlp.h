// A model whose activations outweigh its weights.
#pragma once

#include "skiff/framework/backward/backward.h"
#include "tests/support/programs.h"

namespace skiff::testing {

// Classifies the rows of the input `x`, against the input `label`. It has its backward pass.
struct DeepMlp : TestProgram {
  static constexpr int64_t kWidth = 16;

  explicit DeepMlp(int depth) {
    std::string x = Data("x", {-1, kWidth});
    for (int layer = 0; layer < depth; ++layer) {
      x = Binary("matmul_v2", x, Weight({kWidth, kWidth}, -0.45F, 0.45F));
      x = Unary("tanh", Binary("elementwise_add", x, Weight({kWidth}, -0.1F, 0.1F)));
      layers.push_back(x);
    }
    AppendOp({"softmax_with_cross_entropy",
              {{"Logits", {x}}, {"Label", {Data("label", {-1, 1}, DataType::INT64)}}},
              {{"Softmax", {"probabilities"}}, {"Loss", {"losses"}}}});
    loss = Unary("mean", "losses");
    gradients = framework::AppendBackward(mutable_program(), loss);
  }

  static FeedMap Batch(int64_t rows) {
    return {{"x", Random({rows, kWidth}, 1)},
            {"label", Converted(Random({rows, 1}, 2, 0, kWidth), DataType::INT64)}};
  }

  Names layers;  // Their outputs.
  std::string loss;
  std::vector<framework::Gradient> gradients;
};

}  // namespace skiff::testing
