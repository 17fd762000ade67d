#include "skiff/phi/distributed/process_mesh.h"

#include <algorithm>
#include <set>

namespace skiff::phi::distributed {

ProcessMesh::ProcessMesh(std::vector<int> shape, std::vector<int> process_ids,
                         std::vector<std::string> dim_names)
    : shape_(std::move(shape)),
      process_ids_(std::move(process_ids)),
      dim_names_(std::move(dim_names)) {
  PADDLE_ENFORCE(!shape_.empty() && std::ranges::min(shape_) > 0,
                 errors::InvalidArgument("a mesh cannot have the shape %s: it needs at least one "
                                         "dim, and at least one rank along each",
                                         shape_));
  int64_t places = 1;
  for (int size : shape_) places = MultiplyDims(places, size);
  PADDLE_ENFORCE_EQ(places, std::ssize(process_ids_),
                    errors::InvalidArgument("a mesh of the shape %s needs %d ranks, and not %s",
                                            shape_, places, process_ids_));
  const std::set distinct(process_ids_.begin(), process_ids_.end());
  PADDLE_ENFORCE(distinct.size() == process_ids_.size() && *distinct.begin() >= 0,
                 errors::InvalidArgument("a mesh needs distinct ranks of 0 or more, and not %s",
                                         process_ids_));
  if (dim_names_.empty()) {
    for (int dim = 0; dim < ndim(); ++dim) dim_names_.push_back(Format("d%d", dim));
  }
  const std::set names(dim_names_.begin(), dim_names_.end());
  PADDLE_ENFORCE(
      dim_names_.size() == shape_.size() && names.size() == shape_.size(),
      errors::InvalidArgument("a mesh of the shape %s needs %d distinct names, and not %s", shape_,
                              ndim(), dim_names_));
}

int ProcessMesh::dim_size(const std::string& name) const {
  const auto found = std::ranges::find(dim_names_, name);
  PADDLE_ENFORCE(found != dim_names_.end(),
                 errors::NotFound("the mesh has no dim %s; it has %s", name, dim_names_));
  return shape_[found - dim_names_.begin()];
}

std::optional<std::vector<int>> ProcessMesh::CoordinateOf(int rank) const {
  auto index = static_cast<int>(std::ranges::find(process_ids_, rank) - process_ids_.begin());
  if (index == size()) return std::nullopt;
  std::vector<int> coordinate(ndim());
  for (int dim = ndim() - 1; dim >= 0; --dim) {
    coordinate[dim] = index % shape_[dim];
    index /= shape_[dim];
  }
  return coordinate;
}

int ProcessMesh::RankAt(const std::vector<int>& coordinate) const {
  const auto is_inside = [](int position, int size) { return position >= 0 && position < size; };
  PADDLE_ENFORCE(std::ranges::equal(coordinate, shape_, is_inside),
                 errors::OutOfRange("%s has no coordinate %s", *this, coordinate));
  int index = 0;
  for (int dim = 0; dim < ndim(); ++dim) index = index * shape_[dim] + coordinate[dim];
  return process_ids_[index];
}

std::string ToString(const ProcessMesh& mesh) {
  return Format("mesh%s of the ranks %s", mesh.shape(), mesh.process_ids());
}

std::string ToString(const Placement& placement) {
  if (placement.is_shard()) return Format("Shard(%d)", placement.dim);
  return placement.is_partial() ? Format("Partial(%s)", placement.reduce_type) : "Replicate";
}

}  // namespace skiff::phi::distributed
