#include "plugins/portable/epilogue.h"
#include "plugins/portable/image.h"
#include "plugins/portable/items/conv.h"
#include "plugins/portable/move.h"
#include "skiff/phi/infermeta/common.h"
#include "skiff/phi/infermeta/conv.h"

namespace skiff::phi::portable {
namespace {

using Floats = const std::vector<float>&;
using Ints = const std::vector<int>&;

static_assert((kTileChannels - 1) * sizeof(double) <= kAlignment);

// Into the order that items/conv.h reads.
template <bool kTransposed>
void PackFilter(const CustomContext& dev_ctx, const DenseTensor& filter, int groups,
                DenseTensor* packed) {
  CheckMinRank("Filter", filter, 3);
  const int64_t rows = filter.dims()[0] / groups;
  const int64_t columns = filter.dims()[1];
  const int64_t taps = filter.dims().Product(2, filter.rank());
  DDim dims = {groups, taps, rows, columns};
  DDim strides = {rows * columns * taps, 1, columns * taps, taps};
  if (!kTransposed) {
    std::swap(dims[2], dims[3]);
    std::swap(strides[2], strides[3]);
  }
  Gather(dev_ctx, filter, 0, dims, strides, packed);
}

DDim SumDims(const ConvGeometry& conv, int rank, DataFormat format) {
  return FromImageAxes({conv.batch, conv.out_channels, OutputSizes(conv.axes)}, rank, format);
}

template <typename T>
void Convolve(const CustomContext& dev_ctx, const ConvGeometry& conv, bool transposed,
              DataFormat format, const DenseTensor& input, const DenseTensor& filter, T* sums) {
  const DDim dims = SumDims(conv, input.rank(), format);
  if (ToIndex(dims.Product()) == 0) return;
  if (input.numel() == 0) return Fill(dev_ctx, input.dtype(), dims.Product(), 0, sums);
  const int64_t group_outputs = conv.out_channels / conv.groups;
  const bool narrow = group_outputs <= 2;
  ConvParams params = {.map = MakeImageMap(input.dims(), dims, format),
                       .axes = {ToSlidingAxis(conv.depth()), ToSlidingAxis(conv.height()),
                                ToSlidingAxis(conv.width())},
                       .group_inputs = ToIndex(conv.in_channels / conv.groups),
                       .group_outputs = ToIndex(group_outputs),
                       .group_tiles = ToIndex(CeilDiv(group_outputs, narrow ? 1 : kTileChannels)),
                       .transposed = transposed};
  ImageIndex& tiles = params.map.sizes;
  tiles.channel = ToIndex(conv.groups * params.group_tiles);
  tiles.spatial[2] = ToIndex(CeilDiv(conv.width().output, kTilePixels));
  const Index count =
      tiles.batch * tiles.channel * tiles.spatial[0] * tiles.spatial[1] * tiles.spatial[2];
  if (narrow) return Launch<NarrowConv<T>>(dev_ctx, count, params, input, filter, sums);
  Launch<Conv<T>>(dev_ctx, count, params, input, filter, sums);
}

// A transposed convolution has two more attributes, and its own geometry.
template <auto kMakeGeometry, typename... More>
struct Kernels {
  static constexpr bool kTransposed = sizeof...(More) > 0;

  template <typename T>
  static void Plain(const CustomContext& dev_ctx, const DenseTensor& input,
                    const DenseTensor& filter, int groups, Ints strides, Ints dilations,
                    Ints paddings, PaddingAlgorithm algorithm, DataFormat format, More... more,
                    DenseTensor* out) {
    Convolve(dev_ctx,
             kMakeGeometry(input, filter, groups, strides, dilations, paddings, algorithm, format,
                           more...),
             kTransposed, format, input, filter, dev_ctx.Alloc<T>(out));
  }

  static void Fused(const CustomContext& dev_ctx, const DenseTensor& input,
                    const DenseTensor& filter, const DenseTensor* bias, const DenseTensor* residual,
                    int groups, Ints strides, Ints dilations, Ints paddings,
                    PaddingAlgorithm algorithm, DataFormat format, More... more,
                    Activation::Kind activation, Floats activation_args, Floats output_affine,
                    DenseTensor* out) {
    const ConvGeometry conv = kMakeGeometry(input, filter, groups, strides, dilations, paddings,
                                            algorithm, format, more...);
    const FusedOutput output(dev_ctx, SumDims(conv, input.rank(), format), 1, bias, residual, out);
    Convolve(dev_ctx, conv, kTransposed, format, input, filter, output.sums());
    output.Finish(MakeEpilogue(activation, activation_args, output_affine));
  }
};

using Forward = Kernels<MakeConvGeometry>;
using Transposed = Kernels<MakeConvTransposeGeometry, Ints, const IntArray&>;

}  // namespace

SKIFF_REGISTER_PORTABLE(conv, Forward::Plain<T>, float, double) {
  kernel->InputAt(1).SetPacker(PackFilter<false>);
}
SKIFF_REGISTER_PORTABLE(fused_conv2d, Forward::Fused, float) {
  kernel->InputAt(1).SetPacker(PackFilter<false>);
}
SKIFF_REGISTER_PORTABLE(conv_transpose, Transposed::Plain<T>, float, double) {
  kernel->InputAt(1).SetPacker(PackFilter<true>);
}
SKIFF_REGISTER_PORTABLE(fused_conv2d_transpose, Transposed::Fused, float) {
  kernel->InputAt(1).SetPacker(PackFilter<true>);
}

}  // namespace skiff::phi::portable
