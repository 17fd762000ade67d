#include "skiff/phi/infermeta/sampling.h"

#include "skiff/phi/infermeta/conv.h"
#include "skiff/phi/infermeta/operands.h"

namespace skiff::phi {
namespace {

void AffineGridInferMeta(const MetaTensor& theta, const IntArray& output_shape,
                         bool /*align_corners*/, MetaTensor* out, MetaConfig config) {
  const int axes = static_cast<int>(output_shape.size()) - 2;
  CheckDims("Theta", theta, {kUnknownDim, axes, axes + 1});
  DDim dims = {theta.dims()[0]};
  for (int i = 0; i < axes; ++i) dims.push_back(output_shape[2 + i]);
  dims.push_back(axes);
  PADDLE_ENFORCE(dims.IsKnown() || !config.is_runtime,
                 errors::InvalidArgument("output_shape %s has a negative size", output_shape));
  SetMeta(out, theta.dtype(), dims);
}

void GridSampleInferMeta(const MetaTensor& x, const MetaTensor& grid, GridSampleMode /*mode*/,
                         GridPadding /*padding*/, bool /*align_corners*/, bool /*halves_to_even*/,
                         MetaTensor* out) {
  const int rank = x.rank();
  PADDLE_ENFORCE(rank == 4 || rank == 5,
                 errors::InvalidArgument("X must have rank 4 or 5, but has shape %s", x.dims()));
  DDim grid_dims = DDim::Filled(rank, kUnknownDim);
  grid_dims[0] = x.dims()[0];
  grid_dims.back() = rank - 2;
  CheckOperand("Grid", &grid, x, grid_dims);
  DDim dims = x.dims().Slice(0, 2);
  dims.Append(grid.dims().Slice(1, rank - 1));
  SetMeta(out, x.dtype(), dims);
  out->share_lod(x);
}

void DeformableConvInferMeta(const MetaTensor& input, const MetaTensor& offset,
                             const MetaTensor& filter, const MetaTensor* mask, int groups,
                             const std::vector<int>& strides, const std::vector<int>& dilations,
                             const std::vector<int>& paddings, int deformable_groups,
                             MetaTensor* out) {
  ConvInferMeta(input, filter, groups, strides, dilations, paddings, PaddingAlgorithm::kExplicit,
                DataFormat::kChannelsFirst, out);
  const int64_t channels = input.dims()[1];
  PADDLE_ENFORCE(channels == kUnknownDim || channels % deformable_groups == 0,
                 errors::InvalidArgument("%d channels do not divide into %d deformable groups",
                                         channels, deformable_groups));
  DDim per_tap = out->dims();
  per_tap[1] = MultiplyDims(deformable_groups, filter.dims().Product(2, 4));
  CheckOperand("Mask", mask, input, per_tap);
  per_tap[1] = MultiplyDims(per_tap[1], 2);
  CheckOperand("Offset", &offset, input, per_tap);
}

}  // namespace

PD_REGISTER_INFER_META_FN(affine_grid, AffineGridInferMeta);
PD_REGISTER_INFER_META_FN(grid_sample, GridSampleInferMeta);
PD_REGISTER_INFER_META_FN(deformable_conv, DeformableConvInferMeta);

}  // namespace skiff::phi
