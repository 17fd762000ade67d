// Gives float32 convolutions, and products with a matrix of weights, to the fused operators. Those
// pack their weights, and the convolutions start the channels-last layout.

#include <algorithm>

#include "skiff/framework/passes/kernel_lookup.h"
#include "skiff/operators/fusion/fused_node.h"

namespace skiff::operators {
namespace {

// An operator with an empty filter has nothing to pack.
bool SuitsTunedKernels(const Value* input, const Value* filter, int rank) {
  return input->meta.dtype() == phi::DataType::FLOAT32 &&
         filter->meta.dtype() == phi::DataType::FLOAT32 && filter->HasRank(rank) &&
         filter->meta.numel() != 0;
}

Value* Transposed(Graph* graph, const Node* next, Value* x, Value* out, std::vector<int> axes) {
  graph->Insert(next->block, next, "transpose2", {{"X", x}}, {{"axis", std::move(axes)}},
                {{"Out", out}});
  return out;
}

void ReplaceConv(Graph* graph, Node* conv, const char* type) {
  Value* input = conv->Input("Input");
  Value* filter = conv->Input("Filter");
  Value* output = conv->Output("Output");
  if (!SuitsTunedKernels(input, filter, 4) || !MayReplaceWith(*graph, *conv, type)) return;
  framework::AttributeMap attrs = AttributesOf(*conv);
  if (conv->Attr<phi::DataFormat>("data_format") == phi::DataFormat::kChannelsFirst) {
    graph->Replace(conv, type, {{"Input", input}, {"Filter", filter}}, attrs, {{"Output", output}});
    return;
  }
  attrs.erase("data_format");
  Value* sums = graph->NewValue(output->name + "@channels_first");
  input = Transposed(graph, conv, input, graph->NewValue(input->name + "@channels_first"),
                     {0, 3, 1, 2});
  graph->Insert(conv->block, conv, type, {{"Input", input}, {"Filter", filter}}, attrs,
                {{"Output", sums}});
  Transposed(graph, conv, sums, output, {0, 2, 3, 1});
  graph->Erase(conv);
}

void ReplaceTransposedConv(Graph* graph, Node* conv) {
  // The kernel has a phase for each position within a stride, and one product for each group.
  constexpr int kLongestStride = 64;
  const Value* filter = conv->Input("Filter");
  const bool depthwise =
      conv->Attr<int>("groups") > 1 && filter->HasRank(4) && filter->meta.dims()[1] == 1;
  if (depthwise || std::ranges::max(conv->Attr<std::vector<int>>("strides")) > kLongestStride) {
    return;
  }
  ReplaceConv(graph, conv, "fused_conv2d_transpose");
}

// Packing on every run is what the plain operators do already, so the weights must be constant.
void ReplaceProduct(Graph* graph, Node* product, const framework::AttributeMap& attrs,
                    Value* bias = nullptr) {
  Value* input = product->inputs[0][0];
  Value* weight = product->inputs[1][0];
  if (!weight->is_constant() || !SuitsTunedKernels(input, weight, 2) ||
      !MayReplaceWith(*graph, *product, "fused_linear")) {
    return;
  }
  graph->Replace(product, "fused_linear", {{"Input", input}, {"Filter", weight}, {"Bias", bias}},
                 attrs, {{"Output", product->Output("Out")}});
}

void UseTunedKernels(Graph* graph) {
  graph->ForEachNode([&](Node* node) {
    const std::string& type = node->type();
    if (node->HasAttrTensors()) return;
    if (type == "conv2d" || type == "depthwise_conv2d") {
      ReplaceConv(graph, node, "fused_conv2d");
    } else if (type == "conv2d_transpose" || type == "depthwise_conv2d_transpose") {
      ReplaceTransposedConv(graph, node);
    } else if (type == "matmul_v2" && !node->Attr<bool>("trans_x")) {
      ReplaceProduct(graph, node, {{"transposed", node->Attr<bool>("trans_y")}});
    } else if (type == "matmul" && !node->Attr<bool>("transpose_X") &&
               node->Attr<float>("alpha") == 1) {
      ReplaceProduct(graph, node, {{"transposed", node->Attr<bool>("transpose_Y")}});
    } else if (type == "mul" && node->Attr<int>("y_num_col_dims") == 1) {
      ReplaceProduct(graph, node, {{"row_dims", node->Attr<int>("x_num_col_dims")}});
    } else if (type == "fc" && !node->Attr<bool>("padding_weights")) {
      ReplaceProduct(graph, node,
                     {{"row_dims", node->Attr<int>("in_num_col_dims")},
                      {"activation", node->Attr<phi::Activation::Kind>("activation_type")}},
                     node->Input("Bias"));
    }
  });
}

}  // namespace

REGISTER_PASS(use_tuned_kernels, 200, UseTunedKernels);

}  // namespace skiff::operators
