// How a tensor is spread over processes. docs/distributed.md is the guide.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "skiff/phi/distributed/comm_context.h"

#pragma GCC visibility push(default)
namespace skiff::phi::distributed {

// Distinct ranks of CommContext::World(), arranged as an array.
class ProcessMesh {
 public:
  // `process_ids` are in row-major order. The dims' names default to d0, d1...
  ProcessMesh(std::vector<int> shape, std::vector<int> process_ids,
              std::vector<std::string> dim_names = {});

  int ndim() const { return static_cast<int>(shape_.size()); }
  int size() const { return static_cast<int>(process_ids_.size()); }
  const std::vector<int>& shape() const { return shape_; }
  const std::vector<int>& process_ids() const { return process_ids_; }
  const std::vector<std::string>& dim_names() const { return dim_names_; }
  // Throws NotFound.
  int dim_size(const std::string& name) const;

  bool contains(int rank) const { return CoordinateOf(rank).has_value(); }
  std::optional<std::vector<int>> CoordinateOf(int rank) const;
  int RankAt(const std::vector<int>& coordinate) const;

  bool operator==(const ProcessMesh&) const = default;

 private:
  std::vector<int> shape_;
  std::vector<int> process_ids_;
  std::vector<std::string> dim_names_;
};

// What the ranks along one dim of a mesh hold. Make one with the three functions below.
struct Placement {
  enum class Kind { kReplicate, kShard, kPartial };

  Kind kind = Kind::kReplicate;
  int dim = 0;
  ReduceType reduce_type = ReduceType::kSum;

  bool is_replicated() const { return kind == Kind::kReplicate; }
  bool is_shard() const { return kind == Kind::kShard; }
  bool is_partial() const { return kind == Kind::kPartial; }
  bool operator==(const Placement&) const = default;
};

// One for each dim of a mesh.
using Placements = std::vector<Placement>;

// Each holds the same elements.
constexpr Placement Replicate() { return {}; }
// Each holds a piece of that dim of the tensor, ceil(size / ranks) long until none is left. Where
// several mesh dims name one tensor dim, each cuts the pieces of the one before it.
constexpr Placement Shard(int dim) { return {Placement::Kind::kShard, dim}; }
// The tensor is the reduction of what they hold. The last such mesh dim is reduced first.
constexpr Placement Partial(ReduceType type = ReduceType::kSum) {
  return {Placement::Kind::kPartial, 0, type};
}

// "mesh[2, 2] of the ranks [0, 1, 2, 3]"; "Shard(1)".
std::string ToString(const ProcessMesh& mesh);
std::string ToString(const Placement& placement);

}  // namespace skiff::phi::distributed
#pragma GCC visibility pop
