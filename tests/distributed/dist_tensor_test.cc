// A tensor's value is worked out here from the definitions alone: from
// what each rank holds, element by element.

#include "skiff/phi/distributed/dist_tensor.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "tests/distributed/rank_test.h"

namespace skiff::testing {
namespace {

using namespace phi::distributed;
using Doubles = std::vector<double>;
using Eager = phi::api::Tensor;

Ints FirstRanks(int count) {
  Ints ranks(count);
  std::iota(ranks.begin(), ranks.end(), 0);
  return ranks;
}

ProcessMesh Line(const Ints& ranks) { return {{static_cast<int>(ranks.size())}, ranks}; }

// The dims of this rank's piece, and where its elements are in the whole.
struct Piece {
  DDim dims;
  std::vector<int64_t> positions;
};

Piece OwnPiece(const DDim& dims, const ProcessMesh& mesh, const Placements& placements) {
  const auto coordinate = mesh.CoordinateOf(Rank());
  if (!coordinate) return {{0}, {}};
  Piece piece{{}, {0}};
  for (int axis = 0; axis < dims.size(); ++axis) {
    Ints indices = FirstRanks(static_cast<int>(dims[axis]));
    for (int i = 0; i < mesh.ndim(); ++i) {
      if (placements[i] != Shard(axis) || indices.empty()) continue;
      const int64_t length = phi::CeilDiv(std::ssize(indices), mesh.shape()[i]);
      const int first = indices[0];
      std::erase_if(indices,
                    [&](int index) { return (index - first) / length != (*coordinate)[i]; });
    }
    piece.dims.push_back(std::ssize(indices));
    for (int64_t outer : std::exchange(piece.positions, {})) {
      for (int index : indices) piece.positions.push_back(outer * dims[axis] + index);
    }
  }
  return piece;
}

// Ranks along a Partial dim hold different terms, of either sign.
DistTensor Sample(const DDim& dims, const ProcessMesh& mesh, const Placements& placements) {
  int64_t term = 0;
  for (int i = 0; mesh.contains(Rank()) && i < mesh.ndim(); ++i) {
    if (placements[i].is_partial()) term = 4 * term + (*mesh.CoordinateOf(Rank()))[i];
  }
  const Piece piece = OwnPiece(dims, mesh, placements);
  Doubles values;
  for (int64_t at : piece.positions) values.push_back((at * 7 + term * (at + 5)) % 23 - 11.5);
  return {Eager(phi::MakeTensor(piece.dims, values)), dims, mesh, placements};
}

double Combine(const Placement& placement, Doubles held) {
  std::erase_if(held, [](double value) { return std::isnan(value); });
  if (held.empty()) return NAN;
  if (!placement.is_partial()) {
    EXPECT_EQ(std::ranges::count(held, held[0]), placement.is_shard() ? 1 : std::ssize(held));
    return held[0];
  }
  if (placement.reduce_type == ReduceType::kMax) return std::ranges::max(held);
  if (placement.reduce_type == ReduceType::kMin) return std::ranges::min(held);
  if (placement.reduce_type == ReduceType::kProd) {
    return std::accumulate(held.begin(), held.end(), 1.0, std::multiplies());
  }
  const double sum = std::accumulate(held.begin(), held.end(), 0.0);
  return placement.reduce_type == ReduceType::kAvg ? sum / std::ssize(held) : sum;
}

// `held` is by rank, with a NaN where the rank lacks the element.
double ValueOf(const DistTensor& tensor, const std::function<double(int)>& held, Ints at = {}) {
  const ProcessMesh& mesh = tensor.process_mesh();
  const size_t dim = at.size();
  if (dim == mesh.shape().size()) return held(mesh.RankAt(at));
  Doubles along;
  for (at.push_back(0); at[dim] < mesh.shape()[dim]; ++at[dim]) {
    along.push_back(ValueOf(tensor, held, at));
  }
  return Combine(tensor.placements()[dim], along);
}

// One gather serves them all.
void ExpectOneValue(const std::vector<DistTensor>& tensors) {
  const int64_t count = tensors[0].dims().Product();
  Doubles own(tensors.size() * count, NAN);
  for (size_t t = 0; t < tensors.size(); ++t) {
    const DistTensor& tensor = tensors[t];
    const Piece piece = OwnPiece(tensor.dims(), tensor.process_mesh(), tensor.placements());
    EXPECT_EQ(tensor.local().dims(), piece.dims) << ToString(tensor);
    for (int64_t i = 0; i < std::min(tensor.local().numel(), piece.dims.Product()); ++i) {
      own[t * count + piece.positions[i]] = tensor.local().data<double>()[i];
    }
  }
  DenseTensor all;
  World().AllGather(phi::MakeTensor({std::ssize(own)}, own), &all);
  for (int64_t at = Rank(); at < count; at += Size()) {
    const auto value = [&](size_t t) {
      return ValueOf(tensors[t], [&](int rank) {
        return all.data<double>()[rank * own.size() + t * count + at];
      });
    };
    const double wanted = value(0);
    for (size_t t = 1; t < tensors.size(); ++t) {
      ASSERT_NEAR(value(t), wanted, 1e-9) << ToString(tensors[0]) << " -> " << ToString(tensors[t]);
    }
  }
}

std::vector<Placements> AllPlacements(int rank, int ndim, const std::vector<ReduceType>& types) {
  Placements choices = {Replicate()};
  for (int axis = 0; axis < rank; ++axis) choices.push_back(Shard(axis));
  for (ReduceType type : types) choices.push_back(Partial(type));
  std::vector<Placements> all(1);
  for (int i = 0; i < ndim; ++i) {
    for (const Placements& start : std::exchange(all, {})) {
      for (const Placement& next : choices) {
        all.push_back(start);
        all.back().push_back(next);
      }
    }
  }
  return all;
}

void ExpectEveryReshard(const DDim& dims, const ProcessMesh& from, const ProcessMesh& to,
                        const std::vector<ReduceType>& types) {
  for (const Placements& source : AllPlacements(dims.size(), from.ndim(), types)) {
    std::vector<DistTensor> tensors = {Sample(dims, from, source)};
    for (const Placements& target : AllPlacements(dims.size(), to.ndim(), types)) {
      tensors.push_back(reshard(tensors[0], to, target));
      EXPECT_TRUE(tensors.back().placements() == target && tensors.back().process_mesh() == to);
    }
    ExpectOneValue(tensors);
  }
}

TEST(Reshard, GoesBetweenAllPlacementsOnALine) {
  const ProcessMesh mesh = Line(FirstRanks(Size()));
  for (const DDim& dims : std::vector<DDim>{{}, {12}, {5, 1}, {3, 0}, {2, 5, 7}}) {
    ExpectEveryReshard(dims, mesh, mesh,
                       {ReduceType::kSum, ReduceType::kMax, ReduceType::kMin, ReduceType::kProd,
                        ReduceType::kAvg});
  }
}

TEST(Reshard, GoesBetweenAllPlacementsOnAGrid) {
  const ProcessMesh mesh(Size() == 4 ? Ints{2, 2} : Ints{1, Size()}, FirstRanks(Size()));
  ExpectEveryReshard({5, 2}, mesh, mesh, {ReduceType::kSum, ReduceType::kMax});
  ExpectEveryReshard({3}, mesh, mesh, {ReduceType::kSum, ReduceType::kProd, ReduceType::kAvg});
}

TEST(Reshard, GoesBetweenMeshesThatOverlapOrNot) {
  const Ints all = FirstRanks(Size());
  const Ints reversed(all.rbegin(), all.rend());
  const auto middle = all.begin() + Size() / 2;
  const ProcessMesh grid(Size() == 4 ? Ints{2, 2} : Ints{Size(), 1}, all);
  const std::vector<std::pair<ProcessMesh, ProcessMesh>> pairs = {
      {Line(all), Line(reversed)},
      {Line({all.begin(), middle}), Line({middle, all.end()})},
      {Line({all.begin(), all.end() - 1}), Line({all.begin() + 1, all.end()})},
      {Line({reversed[0], 0}), Line({reversed[0], 0})},
      {grid, Line(reversed)},
      {Line({1}), grid}};
  for (const auto& [from, to] : pairs) {
    ExpectEveryReshard({5, 3}, from, to, {ReduceType::kSum, ReduceType::kMin});
  }
  Ints rotated = all;
  std::rotate(rotated.begin(), rotated.begin() + 1, rotated.end());
  ExpectEveryReshard({5}, grid, {grid.shape(), rotated}, {ReduceType::kSum, ReduceType::kMin});
}

TEST(Reshard, MovesEveryDtypeAndPiecesTooLargeToBeBuffered) {
  const ProcessMesh mesh = Line(FirstRanks(Size()));
  for (DataType dtype : kEveryDataType) {
    DenseTensor whole(dtype, dtype == DataType::FLOAT32 ? DDim{601, 599} : DDim{7, 5});
    for (int64_t i = 0; i < whole.numel(); ++i) phi::SetElement(i % 11, i, &whole);
    DistTensor x = shard_tensor(Eager(whole), mesh, {Shard(0)});
    for (const Placement& next : {Shard(-1), Partial(), Shard(0), Replicate()}) {
      x = reshard(x, mesh, {next});
    }
    EXPECT_EQ(std::memcmp(x.local().dense().bytes(), whole.bytes(), whole.nbytes()), 0);
  }
}

TEST(Reshard, ReducesBoolsWithAnyAndAll) {
  const ProcessMesh mesh = Line(FirstRanks(Size()));
  const Eager own(Tensor<bool>({3}, {false, Rank() == 1, true}));
  for (const ReduceType type : {ReduceType::kAny, ReduceType::kAll}) {
    DistTensor x(own, {3}, mesh, {Partial(type)});
    for (const Placement& next : {Shard(0), Partial(type), Replicate()}) {
      x = reshard(x, mesh, {next});
    }
    EXPECT_TRUE(
        Same(x.local().dense(), Tensor<bool>({3}, {false, type == ReduceType::kAny, true})));
  }
}

TEST(ShardTensor, CutsPiecesOfTheCeilingAndLeavesAPartialSumOnTheFirstRank) {
  const Eager x(Tensor<float>({5}, {1, 2, 3, 4, 5}));
  const ProcessMesh mesh = Line(FirstRanks(Size()));
  const std::map<int, std::vector<Floats>> pieces = {
      {2, {{1, 2, 3}, {4, 5}}}, {3, {{1, 2}, {3, 4}, {5}}}, {4, {{1, 2}, {3, 4}, {5}, {}}}};
  const Floats& own = pieces.at(Size())[Rank()];
  EXPECT_TRUE(Same(shard_tensor(x, mesh, {Shard(0)}).local().dense(),
                   phi::MakeTensor({std::ssize(own)}, own)));
  EXPECT_TRUE(Same(shard_tensor(x, mesh, {Partial()}).local().dense(),
                   Rank() == 0 ? x.dense() : phi::MakeTensor({5}, Floats(5))));
  EXPECT_TRUE(Same(shard_tensor(x, mesh, {Partial(ReduceType::kAvg)}).local().dense(), x.dense()));
}

TEST(DistTensor, IsCopiedByItsMeshAndIsOnlyMetadataOutsideIt) {
  const ProcessMesh mesh({1}, {1}, {"x"});
  const Eager whole(Tensor<int>({2, 2}, {1, 2, 3, 4}));
  const DistTensor x = shard_tensor(whole, mesh, {Shard(-1)});
  DistTensor y = x;
  copy(y, phi::CPUPlace(), /*blocking=*/true, &y);
  EXPECT_EQ(ToString(y), "int32[2, 2] as [Shard(1)] on mesh[1] of the ranks [1]");
  EXPECT_EQ(y.process_mesh().dim_size("x"), 1);
  EXPECT_TRUE(Same(y.local().dense(), Rank() == 1 ? whole.dense() : Tensor<int>({0}, {})));
  EXPECT_TRUE(Rank() != 1 || y.local().data<int>() != x.local().data<int>());
}

TEST(DistTensor, StaysOnItsDeviceThroughAReshard) {
  const ProcessMesh mesh = Line({1, 0});
  const DenseTensor whole = Random({3, 5}, 1);
  for (const phi::Place place : DevicePlaces()) {
    DistTensor x = shard_tensor(Eager(whole), mesh, {Shard(0)}).copy_to(place, /*blocking=*/false);
    for (const Placement& next : {Shard(1), Partial(), Replicate()}) {
      x = reshard(x, mesh, {next});
      EXPECT_EQ(x.place(), Rank() < 2 ? place : phi::CPUPlace());
    }
    EXPECT_TRUE(Same(x.copy_to(phi::CPUPlace(), /*blocking=*/true).local().dense(),
                     Rank() < 2 ? whole : Tensor<float>({0}, {})));
  }
}

TEST(DistTensor, RefusesBadMeshesPlacementsAndPieces) {
  EXPECT_TRUE(Refuses([] { return ProcessMesh({}, {0}); }, "at least one dim"));
  EXPECT_TRUE(Refuses([] { return ProcessMesh({2, 0}, {}); }, "at least one rank along each"));
  EXPECT_TRUE(Refuses([] { return ProcessMesh({2, 2}, {0, 1, 2}); }, "needs 4 ranks"));
  EXPECT_TRUE(Refuses([] { return Line({1, 1}); }, "distinct ranks"));
  EXPECT_TRUE(Refuses([] { return Line({0, -1}); }, "ranks of 0 or more"));
  EXPECT_TRUE(Refuses([] { return ProcessMesh({1, 1}, {0}, {"x", "x"}); }, "2 distinct names"));
  const ProcessMesh mesh = Line(FirstRanks(Size()));
  EXPECT_TRUE(Refuses([&] { mesh.dim_size("x"); }, "no dim x; it has .d0."));
  EXPECT_TRUE(Refuses([&] { mesh.RankAt({Size()}); }, "has no coordinate"));

  const Eager x(Tensor<float>({2}, {1, 2}));
  const auto refuses = [&](const ProcessMesh& to, const Placements& placements, const char* why) {
    return Refuses([&] { shard_tensor(x, to, placements); }, why);
  };
  EXPECT_TRUE(refuses(Line({0, Size()}), {Replicate()}, "does not fit a job of . ranks"));
  EXPECT_TRUE(refuses(mesh, {Shard(0), Shard(0)}, "one placement for each of its dims"));
  EXPECT_TRUE(refuses(mesh, {Shard(1)}, R"(Shard\(1\) names a dim that float32\[2\] lacks)"));
  EXPECT_TRUE(refuses(mesh, {Partial(ReduceType::kAny)}, "needs a bool tensor"));
  EXPECT_TRUE(Refuses([&] { return DistTensor(x, {24}, mesh, {Shard(0)}); }, "holds a piece of"));
  EXPECT_TRUE(Refuses([&] { shard_tensor({}, mesh, {Shard(0)}); }, "undefined"));
}

}  // namespace
}  // namespace skiff::testing
