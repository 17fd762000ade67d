// Folds biases, batch norms and scales that follow a convolution or a product into its weights.

#include "skiff/operators/fusion/affine.h"
#include "skiff/operators/fusion/fused_node.h"

namespace skiff::operators {
namespace {

// The filter as [groups, outer, channels, inner], where `channels` are one group's outputs.
struct FilterShape {
  int64_t groups;
  int64_t outer;
  int64_t channels;
  int64_t inner;
};

FilterShape ShapeOf(const FusedNode& fused) {
  const phi::DDim& dims = fused.filter->meta.dims();
  if (fused.is_transposed_conv()) {
    const int groups = fused.node->Attr<int>("groups");
    return {groups, dims[0] / groups, dims[1], dims.Product(2, 4)};
  }
  if (fused.is_linear() && !fused.node->Attr<bool>("transposed")) return {1, dims[0], dims[1], 1};
  return {1, 1, dims[0], dims.Product(1, dims.size())};
}

// A copy, since other operators may share the weights.
phi::DenseTensor Scaled(const phi::DenseTensor& filter, const FilterShape& shape,
                        const std::vector<double>& scale) {
  phi::DenseTensor scaled(filter.dtype(), filter.dims());
  const float* from = filter.data<float>();
  float* to = scaled.data<float>();
  for (int64_t slice = 0; slice < shape.groups * shape.outer; ++slice) {
    const double* factors = &scale[slice / shape.outer * shape.channels];
    for (int64_t c = 0; c < shape.channels; ++c) {
      for (int64_t i = 0; i < shape.inner; ++i) *to++ = static_cast<float>(*from++ * factors[c]);
    }
  }
  return scaled;
}

void FoldAffine(Graph* graph) {
  ForEachFusedNode(graph, [&](FusedNode& fused, Node* reader) {
    if (!fused.ends_with_bias() || !fused.HasConstantWeights()) return;
    const FilterShape shape = ShapeOf(fused);
    const int64_t channels = shape.groups * shape.channels;
    if (fused.bias != nullptr && fused.bias->meta.numel() != channels) return;
    const auto [affine, last] =
        FindAffineChain(reader, fused.output, {channels, fused.is_linear() ? -1 : 1});
    if (last == nullptr) return;

    phi::DenseTensor bias(phi::DataType::FLOAT32, {channels});
    for (int64_t c = 0; c < channels; ++c) {
      const double before = fused.bias != nullptr ? fused.bias->constant.data<float>()[c] : 0;
      bias.data<float>()[c] = static_cast<float>(before * affine.scale[c] + affine.shift[c]);
    }
    fused.bias = graph->NewConstant(fused.filter->name + "@bias", bias);
    if (!affine.only_shifts()) {
      fused.filter = graph->NewConstant(fused.filter->name + "@scaled",
                                        Scaled(fused.filter->constant, shape, affine.scale));
    }
    fused.Absorb(graph, last);
  });
}

}  // namespace

REGISTER_PASS(fold_affine, 300, FoldAffine);

}  // namespace skiff::operators
