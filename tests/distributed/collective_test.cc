// Collectives and groups, against each rank's own arithmetic on what all ranks gave.

#include <algorithm>

#include "skiff/phi/distributed/lone_transport.h"
#include "tests/distributed/rank_test.h"

namespace skiff::testing {
namespace {

// 0 to 3, so that every reduction over four ranks fits every dtype.
int64_t Element(int rank, int64_t i) { return (i / (rank + 1) + rank * (i % 3)) % 4; }

DenseTensor Filled(const DDim& dims, DataType dtype, const std::function<double(int64_t)>& value) {
  DenseTensor tensor(dtype, dims);
  for (int64_t i = 0; i < tensor.numel(); ++i) phi::SetElement(value(i), i, &tensor);
  return tensor;
}

DenseTensor Part(int rank, const DDim& dims, DataType dtype = DataType::FLOAT32) {
  return Filled(dims, dtype, [&](int64_t i) { return Element(rank, i); });
}

double Reduced(ReduceType type, int64_t i, DataType dtype = DataType::FLOAT32) {
  double sum = 0;
  double product = 1;
  double low = 3;
  double high = 0;
  for (int rank = 0; rank < Size(); ++rank) {
    const double value = dtype == DataType::BOOL ? Element(rank, i) != 0 : Element(rank, i);
    sum += value;
    product *= value;
    low = std::min(low, value);
    high = std::max(high, value);
  }
  const double mean = phi::IsFloating(dtype) ? sum / Size() : static_cast<int>(sum / Size());
  const double results[] = {sum, high, low, product, mean, high > 0 ? 1. : 0., low > 0 ? 1. : 0.};
  return results[static_cast<int>(type)];
}

DenseTensor Reduction(ReduceType type, const DDim& dims, DataType dtype = DataType::FLOAT32) {
  return Filled(dims, dtype, [&](int64_t i) { return Reduced(type, i, dtype); });
}

// What all_gather, reduce_scatter and all_to_all give, for blocks of `block` elements.
DenseTensor Gathered(int64_t block, DataType dtype) {
  const int64_t part = Size() * block;
  return Filled({int64_t{Size()} * Size(), block}, dtype,
                [&](int64_t i) { return Element(static_cast<int>(i / part), i % part); });
}

DenseTensor Scattered(int64_t block, DataType dtype) {
  return Filled({1, block}, dtype,
                [&](int64_t i) { return Reduced(ReduceType::kSum, Rank() * block + i, dtype); });
}

DenseTensor Exchanged(int64_t block, DataType dtype) {
  return Filled({Size(), block}, dtype, [&](int64_t i) {
    return Element(static_cast<int>(i / block), Rank() * block + i % block);
  });
}

// Each of the operators, with what this rank must get from it.
void RunEveryOperator(DataType dtype, int64_t block) {
  const DDim dims = {Size(), block};
  const int root = Size() - 1;
  TestProgram p;
  const std::string x = p.Input("x", 2, dtype);
  std::vector<std::pair<std::string, DenseTensor>> want;
  const auto add = [&](const std::string& type, const AttributeMap& attrs, DenseTensor result) {
    p.Fetch(p.Op(type, {{type.starts_with("c_") ? "X" : "x", {x}}}, attrs));
    want.emplace_back(type, std::move(result));
  };
  for (int code = 0; code <= static_cast<int>(ReduceType::kAll); ++code) {
    const auto type = static_cast<ReduceType>(code);
    const DenseTensor all = Reduction(type, dims, dtype);
    const DenseTensor own = Rank() == root ? all : Part(Rank(), dims, dtype);
    add("all_reduce", {{"reduce_type", code}}, all);
    add("reduce", {{"reduce_type", code}, {"root_id", root}}, own);
    if (type > ReduceType::kProd) continue;
    add("c_allreduce_" + ToString(type), {}, all);
    add("c_reduce_" + ToString(type), {{"root_id", root}}, own);
  }
  for (const char* type : {"broadcast", "c_broadcast"}) {
    add(type, {{"root", root}}, Part(root, dims, dtype));
  }
  for (const char* type : {"all_gather", "c_allgather"}) {
    add(type, {{"nranks", Size()}}, Gathered(block, dtype));
  }
  for (const char* type : {"reduce_scatter", "c_reducescatter"}) {
    add(type, {{"nranks", Size()}}, Scattered(block, dtype));
  }
  add("all_to_all", {}, Exchanged(block, dtype));

  const auto got = Predict(p.Deploy().get(), {{"x", Part(Rank(), dims, dtype)}});
  for (size_t i = 0; i < want.size(); ++i) {
    EXPECT_TRUE(Same(got[i], want[i].second))
        << Format("%s, output %d, of %s%s", want[i].first, i, dtype, dims);
  }
}

TEST(Collectives, EveryOperatorServesEveryDataType) {
  for (const DataType dtype : kEveryDataType) RunEveryOperator(dtype, 5);
}

TEST(Collectives, TensorsMayBeEmpty) { RunEveryOperator(DataType::FLOAT32, 0); }

// Where SKIFF_MPI_PIECE_BYTES is set, each block is more than one piece.
TEST(Collectives, LargeTensorsMayBeTheirOwnResultsOnAnyPlace) {
  constexpr int64_t kBlock = 13'001;
  constexpr DataType kFloat = DataType::FLOAT32;
  const DDim dims = {Size(), kBlock};
  const DenseTensor part = Part(Rank(), dims);
  const DenseTensor sum = Reduction(ReduceType::kSum, dims);
  using Call = std::function<void(DenseTensor&)>;
  const std::pair<Call, DenseTensor> cases[] = {
      {[](DenseTensor& x) { World().AllReduce(x, ReduceType::kSum, &x); }, sum},
      {[](DenseTensor& x) { World().AllReduce(x, ReduceType::kAvg, &x); },
       Reduction(ReduceType::kAvg, dims)},
      {[](DenseTensor& x) { World().Reduce(x, ReduceType::kSum, 1, &x); },
       Rank() == 1 ? sum : part},
      {[](DenseTensor& x) { World().Broadcast(x, 1, &x); }, Part(1, dims)},
      {[](DenseTensor& x) { World().AllGather(x, &x); }, Gathered(kBlock, kFloat)},
      {[](DenseTensor& x) { World().ReduceScatter(x, ReduceType::kSum, &x); },
       Scattered(kBlock, kFloat)},
      {[](DenseTensor& x) { World().AllToAll(x, &x); }, Exchanged(kBlock, kFloat)},
  };
  std::vector<phi::Place> places = DevicePlaces();
  places.push_back(phi::CPUPlace());
  for (const phi::Place place : places) {
    for (const auto& [call, want] : cases) {
      DenseTensor x = phi::CopyTo(part, place);
      call(x);
      EXPECT_EQ(x.place(), place);
      EXPECT_TRUE(Same(phi::CopyTo(x, phi::CPUPlace()), want));
    }
  }
}

TEST(Collectives, AnOperatorWorksBetweenADevicesKernels) {
  for (const phi::Place device : DevicePlaces()) {
    TestProgram p;
    p.Fetch(p.Unary("relu", p.Op("all_reduce", {{"x", {p.Unary("relu", p.Input("x", 1))}}})));
    const auto predictor = p.DeployOn(device);
    EXPECT_EQ(StepTypes(*predictor),
              (Names{"memcpy_h2d", "relu", "all_reduce", "relu", "memcpy_d2h"}));
    EXPECT_TRUE(Same(Predict(predictor.get(), {{"x", Part(Rank(), {9})}})[0],
                     Reduction(ReduceType::kSum, {9})));
  }
}

TEST(Collectives, HalfFloatsAreRoundedOnlyOnce) {
  // In float16, 2048 + 1 is 2048 and 60000 + 60000 is infinite.
  DenseTensor x =
      Converted(Tensor<float>({2}, {Rank() == 0 ? 2048.F : 1.F, 60000}), DataType::FLOAT16);
  World().AllReduce(x, ReduceType::kAvg, &x);
  const auto size = static_cast<float>(Size());
  EXPECT_TRUE(Same(x, Converted(Tensor<float>({2}, {(2047 + size) / size, 60000}), x.dtype())));
}

// The others join rank 0's collective only after they have had the result of its later work.
TEST(Collectives, WorkGoesOnWhileOneWaits) {
  DenseTensor sum = Part(Rank(), {9});
  if (Rank() == 0) {
    TestProgram p;
    const std::string x = p.Unary("relu", p.Input("x", 1));
    const std::string bucket = p.Op("all_reduce", {{"x", {x}}});
    Send(&p, p.Unary("scale", x), 1);
    p.Fetch(p.Unary("relu", bucket));
    sum = Predict(p.Deploy().get(), {{"x", sum}})[0];
  } else {
    if (Rank() == 1) {
      EXPECT_TRUE(Same(ReceiveAny(0), Part(0, {9})));
    }
    World().AllReduce(sum, ReduceType::kSum, &sum);
  }
  EXPECT_TRUE(Same(sum, Reduction(ReduceType::kSum, {9})));
}

TEST(Collectives, EveryRankHearsOfAMismatchAndTheGroupStaysUsable) {
  const bool odd = Rank() == 1;
  const std::string ranks = Format(".*rank %d calls.*but rank %d calls", Rank(), odd ? 0 : 1);
  const DenseTensor x = Iota({4});
  DenseTensor out;
  const auto sum = [&](const DenseTensor& part) {
    World().AllReduce(part, ReduceType::kSum, &out);
  };
  EXPECT_TRUE(Refuses([&] { sum(odd ? Converted(x, DataType::INT32) : x); },
                      "dtype mismatch in all_reduce" + ranks));
  EXPECT_TRUE(Refuses([&] { sum(odd ? Iota({0}) : x); }, "size mismatch in all_reduce" + ranks));
  EXPECT_TRUE(
      Refuses([&] { odd ? World().AllGather(x, &out) : sum(x); }, "collective mismatch" + ranks));
  EXPECT_TRUE(Refuses([&] { odd ? World().AllReduce(x, ReduceType::kMax, &out) : sum(x); },
                      "reduce_type mismatch" + ranks));
  EXPECT_TRUE(Refuses([&] { World().Broadcast(x, odd ? 1 : 0, &out); }, "root mismatch" + ranks));
  EXPECT_TRUE(Refuses([&] { World().Broadcast(x, Size(), &out); }, "as its root"));
  EXPECT_TRUE(Refuses([&] { World().AllToAll(Iota({5}), &out); }, "cannot be cut into"));
  sum(x);
  EXPECT_TRUE(Same(out, Iota({4}, 0, Size())));
}

TEST(Groups, ARingHasItsOwnRanksAndItsOperatorsLeaveTheOthersOut) {
  const std::vector<int> members = {Size() - 1, 0};
  TestProgram p;
  p.Fetch(p.Op("all_gather", {{"x", {p.Input("x", 0)}}}, {{"ring_id", 7}, {"nranks", 2}}));
  const auto run = [&] { return Predict(p.Deploy().get(), {{"x", Iota({}, Rank())}})[0]; };
  EXPECT_TRUE(Refuses(run, "Unavailable.*ring_id 7"));
  if (std::ranges::count(members, Rank()) == 0) {
    EXPECT_TRUE(Refuses([&] { World().Subgroup(members, 7); }, "which must name it"));
    return;
  }
  CommContext& ring = World().Subgroup(members, 7);
  EXPECT_EQ(&ring, &World().Subgroup(members, 7));
  EXPECT_EQ(ring.rank(), Rank() == 0 ? 1 : 0);
  EXPECT_TRUE(Same(run(), Iota({2}, Size() - 1, 1 - Size())));
  EXPECT_TRUE(Refuses([&] { World().Subgroup({0, Size() - 1}, 7); }, "AlreadyExists"));
  EXPECT_TRUE(Refuses([&] { World().Subgroup(members, 8 + Rank()); }, "group mismatch"));
}

// A device's library for a group of one, which only notes the address that it is given to send.
class Direct final : public phi::Transport {
 public:
  explicit Direct(const std::byte** sent) : sent_(sent) {}

  int rank() const override { return 0; }
  int size() const override { return 1; }
  bool Reaches(phi::Place device) const override { return device == phi::XPUPlace(); }
  std::unique_ptr<Transport> Subset(const std::vector<int>&) override { return nullptr; }
  Started Send(const std::byte* from, size_t, int peer, int tag) override {
    *sent_ = from;
    return lone_->Send(nullptr, 0, peer, tag);
  }
  Started Receive(std::byte*, size_t, int, int) override { return nullptr; }
  Started Reduce(const std::byte*, std::byte*, size_t, DataType, ReduceType, int) override {
    return nullptr;
  }
  Started Broadcast(std::byte*, size_t, int) override { return nullptr; }
  Started AllGather(const std::byte*, std::byte*, size_t) override { return nullptr; }
  Started AllToAll(const std::byte*, std::byte*, size_t) override { return nullptr; }

 private:
  const std::byte** sent_;
  std::unique_ptr<Transport> lone_ = phi::NewLoneTransport();
};

TEST(Groups, ALibraryThatReachesADeviceGetsItsMemoryUnstaged) {
  static const std::byte* sent = nullptr;
  CommContext& ring = CommContext::Adopt(std::make_unique<Direct>(&sent), 20);
  for (const int device : {0, 1}) {
    const DenseTensor x = phi::CopyTo(Iota({4}), phi::XPUPlace(device));
    ring.Send(x, 0);
    EXPECT_EQ(sent == x.bytes(), device == 0);
  }
}

}  // namespace
}  // namespace skiff::testing
