#include "skiff/phi/distributed/sharding.h"

#include <algorithm>
#include <cstring>

#include "skiff/phi/core/strides.h"

namespace skiff::phi::distributed {

Box WholeOf(const DDim& dims) { return {DDim::Filled(dims.size(), 0), dims}; }

Box PieceOf(Box box, int dim, int index, int count) {
  const int64_t size = box.dims[dim];
  const int64_t length = CeilDiv(size, count);
  const int64_t before = std::min(size, index * length);
  box.start[dim] += before;
  box.dims[dim] = std::min(length, size - before);
  return box;
}

Box Intersect(const Box& a, const Box& b) {
  Box both = a;
  for (int dim = 0; dim < a.dims.size(); ++dim) {
    const int64_t end = std::min(a.start[dim] + a.dims[dim], b.start[dim] + b.dims[dim]);
    both.start[dim] = std::max(a.start[dim], b.start[dim]);
    both.dims[dim] = std::max<int64_t>(end - both.start[dim], 0);
  }
  return both;
}

Box BoxAt(const DDim& dims, const ProcessMesh& mesh, const Placements& placements,
          const std::vector<int>& coordinate) {
  Box box = WholeOf(dims);
  for (int i = 0; i < mesh.ndim(); ++i) {
    if (!placements[i].is_shard()) continue;
    box = PieceOf(box, placements[i].dim, coordinate[i], mesh.shape()[i]);
  }
  return box;
}

void CopyBox(const Box& part, const DenseTensor& from, const Box& from_box, DenseTensor* to,
             const Box& to_box) {
  if (part.dims.Product() == 0) return;
  // The dims from `outer` on make one run of bytes on both sides.
  const int rank = part.dims.size();
  int outer = std::max(rank - 1, 0);
  while (outer > 0 && part.dims[outer] == from_box.dims[outer] &&
         part.dims[outer] == to_box.dims[outer]) {
    --outer;
  }
  const size_t element = from.element_size();
  const size_t run = part.dims.Product(outer, rank) * element;
  const DDim from_strides = RowMajorStrides(from_box.dims);
  const DDim to_strides = RowMajorStrides(to_box.dims);
  DDim index = part.start;
  for (int64_t runs = part.dims.Product(0, outer); runs > 0; --runs) {
    int64_t source = 0;
    int64_t target = 0;
    for (int dim = 0; dim < rank; ++dim) {
      source += (index[dim] - from_box.start[dim]) * from_strides[dim];
      target += (index[dim] - to_box.start[dim]) * to_strides[dim];
    }
    std::memcpy(to->bytes() + target * element, from.bytes() + source * element, run);
    for (int dim = outer - 1; dim >= 0 && ++index[dim] == part.start[dim] + part.dims[dim]; --dim) {
      index[dim] = part.start[dim];
    }
  }
}

Placements CheckedPlacements(const MetaTensor& tensor, const ProcessMesh& mesh,
                             Placements placements) {
  PADDLE_ENFORCE(tensor.type() == TensorType::kDense && tensor.lod().empty(),
                 errors::InvalidArgument("only a dense tensor with no LoD can be distributed"));
  PADDLE_ENFORCE(tensor.dtype() != DataType::UNDEFINED && tensor.dims().IsKnown(),
                 errors::InvalidArgument("a DistTensor cannot be %s", tensor));
  const int ranks = CommContext::World().size();
  PADDLE_ENFORCE_LT(std::ranges::max(mesh.process_ids()), ranks,
                    errors::InvalidArgument("%s does not fit a job of %d ranks", mesh, ranks));
  PADDLE_ENFORCE_EQ(
      std::ssize(placements), mesh.ndim(),
      errors::InvalidArgument("%s needs one placement for each of its dims, and not %s", mesh,
                              placements));
  for (Placement& placement : placements) {
    if (placement.is_shard()) {
      PADDLE_ENFORCE(placement.dim >= -tensor.rank() && placement.dim < tensor.rank(),
                     errors::InvalidArgument("%s names a dim that %s lacks", placement, tensor));
      placement = Shard(NormalizeAxis(placement.dim, tensor.rank()));
    } else if (placement.is_partial()) {
      const ReduceType type = placement.reduce_type;
      PADDLE_ENFORCE(type >= ReduceType::kSum && type <= ReduceType::kAll,
                     errors::InvalidArgument("there is no reduce type %d", static_cast<int>(type)));
      PADDLE_ENFORCE(
          (type != ReduceType::kAny && type != ReduceType::kAll) ||
              tensor.dtype() == DataType::BOOL,
          errors::InvalidArgument("%s needs a bool tensor, and not %s", placement, tensor));
    }
  }
  return placements;
}

}  // namespace skiff::phi::distributed
