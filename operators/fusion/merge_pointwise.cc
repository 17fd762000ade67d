// Two 1x1 convolutions with nothing between them are one, by the product of their filters. That is
// less work unless the first narrows the channels a good deal.

#include "skiff/operators/fusion/fused_node.h"
#include "skiff/phi/kernels/funcs/gemm.h"

namespace skiff::operators {
namespace {

phi::DenseTensor Multiply(const phi::DenseTensor& second, const phi::DenseTensor& first,
                          const phi::DDim& dims) {
  const int64_t rows = second.dims()[0];
  const int64_t between = second.dims()[1];
  const int64_t columns = first.numel() / between;
  phi::DenseTensor product(phi::DataType::FLOAT32, dims);
  phi::funcs::Gemm<float>(phi::CPUContext(), rows, columns, between,
                          {second.data<float>(), between}, {first.data<float>(), columns},
                          product.data<float>(), columns);
  return product;
}

void MergePointwise(Graph* graph) {
  ForEachFusedNode(graph, [&](FusedNode& first, Node* reader) {
    if (reader->type() != "fused_conv2d" || reader->Input("Input") != first.output) return;
    const FusedNode second(reader);
    if (!first.IsPointwise() || !second.IsPointwise() || !first.ends_with_bias()) return;
    const phi::DenseTensor& w1 = first.filter->constant;
    const phi::DenseTensor& w2 = second.filter->constant;
    const phi::DDim dims = {w2.dims()[0], w1.dims()[1], 1, 1};
    if (w2.dims()[1] != w1.dims()[0] || dims.Product() >= w1.numel() + w2.numel()) return;

    Value* bias = second.bias;
    if (first.bias != nullptr) {
      phi::DenseTensor sum = Multiply(w2, first.bias->constant, {dims[0]});
      for (int64_t c = 0; bias != nullptr && c < dims[0]; ++c) {
        sum.data<float>()[c] += bias->constant.data<float>()[c];
      }
      bias = graph->NewConstant(second.filter->name + "@merged_bias", sum);
    }
    Value* filter = graph->NewConstant(second.filter->name + "@merged", Multiply(w2, w1, dims));
    graph->Replace(reader, reader->type(),
                   {{"Input", first.node->Input("Input")},
                    {"Filter", filter},
                    {"Bias", bias},
                    {"Residual", second.residual}},
                   AttributesOf(*reader), {{"Output", second.output}});
    graph->Erase(first.node);
  });
}

}  // namespace

REGISTER_PASS(merge_pointwise, 350, MergePointwise);

}  // namespace skiff::operators
