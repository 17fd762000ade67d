#include "skiff/phi/infermeta/concat.h"

#include <algorithm>

#include "skiff/phi/infermeta/sequence.h"

namespace skiff::phi {
namespace {

constexpr int kNoAxis = -1;

// Programs from before 0-D tensors expect [1] from operators that now give [].
DDim AtLeastRank(const DDim& dims, int rank) { return dims.empty() && rank == 1 ? DDim{1} : dims; }

int LargestRank(MetaTensorList x) {
  PADDLE_ENFORCE(!x.empty(), errors::InvalidArgument("there are no tensors to join"));
  int rank = 0;
  for (const MetaTensor* part : x) rank = std::max(rank, part->rank());
  return rank;
}

// The shape that all tensors share, with their sizes added up along `sum_axis`.
DDim CommonDims(MetaTensorList x, int rank, int sum_axis) {
  DDim common = DDim::Filled(rank, kUnknownDim);
  if (sum_axis != kNoAxis) common[sum_axis] = 0;
  for (const MetaTensor* part : x) {
    CheckDataType("every X", *part, x[0]->dtype());
    const DDim dims = AtLeastRank(part->dims(), rank);
    bool fits = dims.size() == rank;
    for (int axis = 0; axis < rank && fits; ++axis) {
      if (axis == sum_axis) {
        common[axis] = AddDims(common[axis], dims[axis]);
      } else {
        fits = MayEqual(common[axis], dims[axis]);
        common[axis] = std::max(common[axis], dims[axis]);
      }
    }
    PADDLE_ENFORCE(fits, errors::InvalidArgument("cannot join the shape %s to %s", part->dims(),
                                                 part == x[0] ? common : x[0]->dims()));
  }
  return common;
}

// The sequences of all tensors, one after another; none unless all have as many levels.
LoD JoinedLoD(MetaTensorList x) {
  for (const MetaTensor* part : x) {
    if (part->lod().size() != x[0]->lod().size()) return {};
  }
  LoD joined(x[0]->lod().size(), {0});
  for (size_t level = 0; level < joined.size(); ++level) {
    int64_t sequences = 0;
    for (const MetaTensor* part : x) sequences += std::ssize(part->lod()[level]) - 1;
    CheckSequenceCount(sequences);
    for (const MetaTensor* part : x) {
      const int64_t base = joined[level].back();
      joined[level].pop_back();
      for (int64_t offset : part->lod()[level]) joined[level].push_back(base + offset);
    }
  }
  return joined;
}

void SplitInferMeta(const MetaTensor& x, const IntArray& sections, int num, int axis,
                    MutableMetaTensorList out, MetaConfig config) {
  CheckMinRank("X", x, 1);
  axis = NormalizeAxis(axis, x.rank());
  const int64_t size = x.dims()[axis];
  const int64_t parts = num > 0 ? num : std::ssize(sections);
  PADDLE_ENFORCE_EQ(out.size(), parts,
                    errors::InvalidArgument("%d parts cannot fill %d outputs", parts, out.size()));

  int64_t open_size = kUnknownDim;  // Of each part that `sections` does not state.
  if (num > 0) {
    PADDLE_ENFORCE(
        size == kUnknownDim || size % num == 0,
        errors::InvalidArgument("cannot split the size %d into %d equal parts", size, num));
    if (size != kUnknownDim) open_size = size / num;
  } else {
    const auto open = std::count(sections.begin(), sections.end(), kUnknownDim);
    PADDLE_ENFORCE(open <= 1 || !config.is_runtime,
                   errors::InvalidArgument("only one of the sections %s may be -1", sections));
    int64_t stated = 0;
    for (int64_t section : sections) stated = AddDims(stated, std::max<int64_t>(section, 0));
    PADDLE_ENFORCE(
        size == kUnknownDim || (open == 0 ? stated == size : stated <= size),
        errors::InvalidArgument("the sections %s do not add up to the size %d", sections, size));
    if (size != kUnknownDim && open == 1) open_size = size - stated;
  }

  DDim dims = x.dims();
  for (int i = 0; i < out.size(); ++i) {
    dims[axis] = num > 0 || sections[i] == kUnknownDim ? open_size : sections[i];
    SetMeta(out[i], x.dtype(), dims);
    if (axis != 0) out[i]->share_lod(x);
  }
}

void UnstackInferMeta(const MetaTensor& x, int axis, MutableMetaTensorList out) {
  CheckMinRank("X", x, 1);
  axis = NormalizeAxis(axis, x.rank());
  PADDLE_ENFORCE(MayEqual(x.dims()[axis], out.size()),
                 errors::InvalidArgument("axis %d of the shape %s cannot fill %d outputs", axis,
                                         x.dims(), out.size()));
  DDim dims = x.dims();
  dims.Erase(axis);
  for (MetaTensor* part : out) SetMeta(part, x.dtype(), dims);
}

}  // namespace

void ConcatInferMeta(MetaTensorList x, int axis, MetaTensor* out) {
  const int rank = std::max(LargestRank(x), 1);
  axis = NormalizeAxis(axis, rank);
  SetMeta(out, x[0]->dtype(), CommonDims(x, rank, axis));
  if (axis == 0) {
    out->set_lod(JoinedLoD(x));
  } else {
    out->share_lod(*x[0]);
  }
}

void StackInferMeta(MetaTensorList x, int axis, MetaTensor* out) {
  DDim dims = CommonDims(x, LargestRank(x), kNoAxis);
  axis = NormalizeAxis(axis, dims.size() + 1);
  dims.Insert(axis, x.size());
  SetMeta(out, x[0]->dtype(), dims);
  if (axis != 0) out->share_lod(*x[0]);
}

PD_REGISTER_INFER_META_FN(concat, ConcatInferMeta);
PD_REGISTER_INFER_META_FN(stack, StackInferMeta);
PD_REGISTER_INFER_META_FN(split, SplitInferMeta);
PD_REGISTER_INFER_META_FN(unstack, UnstackInferMeta);
PD_REGISTER_INFER_META_FN(unstack_grad, StackInferMeta);

}  // namespace skiff::phi
