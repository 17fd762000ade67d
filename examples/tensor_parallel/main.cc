// A two-layer perceptron whose weights are split between the ranks, as in Megatron-LM:
//
//   mpirun -n 4 build/bin/tensor_parallel
//
// The first layer is cut by columns and the second by rows, so the hidden layer never leaves its
// rank, and one reduction gives the result. With four ranks or more, the batch is split as well.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <numeric>
#include <random>

#include "skiff/phi/api/call.h"
#include "skiff/phi/distributed/dist_tensor.h"

namespace {

using namespace skiff::phi;
using namespace skiff::phi::distributed;
using api::Tensor;

// None of them need divide by the number of ranks.
constexpr int64_t kBatch = 7;
constexpr int64_t kInputs = 32;
constexpr int64_t kHidden = 101;
constexpr int64_t kOutputs = 10;

template <typename T>
struct Weights {
  T w1, b1, w2, b2;
};

Tensor Random(const DDim& dims, std::mt19937* engine) {
  std::vector<float> values(dims.Product());
  std::ranges::generate(values,
                        [&] { return std::uniform_real_distribution(-1.0F, 1.0F)(*engine); });
  return Tensor(MakeTensor(dims, values));
}

Tensor Multiply(const Tensor& x, const Tensor& y) {
  return api::Call("matmul", x, y, false, false);
}
Tensor Add(const Tensor& x, const Tensor& y) {
  return api::Call("elementwise_add", x, y, /*axis=*/-1);
}
Tensor Hidden(const Tensor& x, const Tensor& w, const Tensor& b) {
  return api::Call("relu", Add(Multiply(x, w), b));
}

// The batch is split along "data", and the weights along "model".
ProcessMesh MakeMesh(int ranks) {
  std::vector<int> ids(ranks);
  std::iota(ids.begin(), ids.end(), 0);
  const int data = ranks >= 4 && ranks % 2 == 0 ? 2 : 1;
  return {{data, ranks / data}, ids, {"data", "model"}};
}

Weights<DistTensor> Distribute(const Weights<Tensor>& whole, const ProcessMesh& mesh) {
  return {shard_tensor(whole.w1, mesh, {Replicate(), Shard(1)}),
          shard_tensor(whole.b1, mesh, {Replicate(), Shard(0)}),
          shard_tensor(whole.w2, mesh, {Replicate(), Shard(0)}),
          shard_tensor(whole.b2, mesh, {Replicate(), Shard(0)})};
}

// Takes and returns tensors that are cut both ways, so that such blocks can follow one another.
DistTensor Forward(const DistTensor& x, const Weights<DistTensor>& weights) {
  const ProcessMesh& mesh = x.process_mesh();
  const DDim dims = {x.dims()[0], kOutputs};
  // Each column of w1 needs whole rows of x.
  const DistTensor rows = reshard(x, mesh, {Shard(0), Replicate()});
  const Tensor hidden = Hidden(rows.local(), weights.w1.local(), weights.b1.local());
  // A rank has some of the hidden units, and so some of the terms of every output.
  const DistTensor terms(Multiply(hidden, weights.w2.local()), dims, mesh, {Shard(0), Partial()});
  const DistTensor sums = reshard(terms, mesh, {Shard(0), Shard(1)});
  return {Add(sums.local(), weights.b2.local()), dims, mesh, sums.placements()};
}

float LargestDifference(const Tensor& a, const Tensor& b) {
  float largest = 0;
  for (int64_t i = 0; i < a.numel(); ++i) {
    largest = std::max(std::abs(a.data<float>()[i] - b.data<float>()[i]), largest);
  }
  return largest;
}

}  // namespace

int main() try {
  const CommContext& world = CommContext::World();
  const ProcessMesh mesh = MakeMesh(world.size());
  // Every rank draws the same numbers. A large model would read only its own pieces, and give each
  // to DistTensor's constructor.
  std::mt19937 engine(1);
  const Tensor x = Random({kBatch, kInputs}, &engine);
  const Weights<Tensor> whole = {Random({kInputs, kHidden}, &engine), Random({kHidden}, &engine),
                                 Random({kHidden, kOutputs}, &engine), Random({kOutputs}, &engine)};

  const Weights<DistTensor> weights = Distribute(whole, mesh);
  const DistTensor y = Forward(shard_tensor(x, mesh, {Shard(0), Shard(1)}), weights);
  const DistTensor gathered = reshard(y, ProcessMesh({1}, {0}), {Replicate()});
  if (world.rank() != 0) return 0;

  const Tensor expected = Add(Multiply(Hidden(x, whole.w1, whole.b1), whole.w2), whole.b2);
  std::printf("w1 is %s\nRank 0 holds %s\ny is %s\n", ToString(weights.w1).c_str(),
              ToString(weights.w1.local()).c_str(), ToString(y).c_str());
  std::printf("The largest difference from the unsharded result is %g\n",
              LargestDifference(gathered.local(), expected));
} catch (const std::exception& error) {
  std::fprintf(stderr, "tensor_parallel: %s\n", error.what());
  return 1;
}
