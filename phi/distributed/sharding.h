// Which elements of a DistTensor each rank holds.
#pragma once

#include "skiff/phi/distributed/process_mesh.h"

namespace skiff::phi::distributed {

// A block of a tensor's elements.
struct Box {
  DDim start;
  DDim dims;

  bool operator==(const Box&) const = default;
};

Box WholeOf(const DDim& dims);
// Piece `index` of the `count` that Shard(dim) cuts it into.
Box PieceOf(Box box, int dim, int index, int count);
// It has no elements if they do not meet.
Box Intersect(const Box& a, const Box& b);
// That of the rank at `coordinate`.
Box BoxAt(const DDim& dims, const ProcessMesh& mesh, const Placements& placements,
          const std::vector<int>& coordinate);

// Copies `part` between two host tensors that hold the boxes `from_box` and `to_box`.
void CopyBox(const Box& part, const DenseTensor& from, const Box& from_box, DenseTensor* to,
             const Box& to_box);

// Refuses a mesh that is not of this job, and placements that do not suit the mesh or the tensor.
// Returns them with no negative dims.
Placements CheckedPlacements(const MetaTensor& tensor, const ProcessMesh& mesh,
                             Placements placements);

}  // namespace skiff::phi::distributed
