#include "plugins/portable/walk.h"

#include "plugins/portable/launch.h"

namespace skiff::phi::portable {

static_assert(int{kMaxWalkRank} == DDim::kMaxRank);

Walk MakeWalk(const DDim& dims, std::initializer_list<DDim> strides) {
  Walk walk = {.rank = 1, .dims = {1}, .strides = {}};
  if (ToIndex(dims.Product()) == 0) return walk;
  for (int axis = dims.size() - 1; axis >= 0; --axis) {
    if (dims[axis] == 1) continue;
    int last = walk.rank - 1;
    bool continues = true;
    for (int operand = 0; const DDim& of : strides) {
      continues &= of[axis] == int64_t{walk.strides[last][operand++]} * walk.dims[last];
    }
    if (!continues) {
      if (walk.dims[last] > 1) last = walk.rank++;
      walk.dims[last] = 1;
      for (int operand = 0; const DDim& of : strides) {
        walk.strides[last][operand++] = ToIndex(of[axis]);
      }
    }
    walk.dims[last] *= ToIndex(dims[axis]);
  }
  return walk;
}

DDim StretchedStrides(const DDim& operand, int rank, int first_axis) {
  const DDim own = RowMajorStrides(operand);
  DDim strides = DDim::Filled(rank, 0);
  for (int axis = 0; axis < operand.size(); ++axis) {
    if (operand[axis] != 1) strides[first_axis + axis] = own[axis];
  }
  return strides;
}

}  // namespace skiff::phi::portable
