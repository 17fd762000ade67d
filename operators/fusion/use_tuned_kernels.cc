// Gives float32 convolutions, their gradients, and products with a matrix of weights to the fused
// operators. Those pack their weights, and the convolutions start the channels-last layout.

#include "skiff/framework/passes/kernel_lookup.h"
#include "skiff/operators/fusion/fused_node.h"
#include "skiff/phi/infermeta/tuned_conv.h"

namespace skiff::operators {
namespace {

bool AreFloat32(const Value* input, const Value* filter) {
  return input->meta.dtype() == phi::DataType::FLOAT32 &&
         filter->meta.dtype() == phi::DataType::FLOAT32;
}

// Of a convolution or its gradient.
bool SuitsTunedKernels(const Node& conv) {
  const Value* filter = conv.Input("Filter");
  return AreFloat32(conv.Input("Input"), filter) && filter->HasRank(4) &&
         phi::IsPackable(filter->meta.dims(), conv.Attr<int>("groups"));
}

bool HasFewPhases(const Node& conv) {
  return phi::HasFewPhases(conv.Attr<std::vector<int>>("strides"));
}

// Puts fused operators before a node, with transposes around them if its data_format is NHWC.
class ChannelsFirstInserter {
 public:
  ChannelsFirstInserter(Graph* graph, Node* node)
      : graph_(*graph), node_(*node), attrs_(AttributesOf(*node)) {
    attrs_.erase("data_format");
  }

  framework::AttributeMap& attrs() { return attrs_; }

  Value* Image(const char* slot) const {
    Value* image = node_.Input(slot);
    if (!transposes()) return image;
    Value* turned = Turned(*image);
    Transpose(image, turned, {0, 3, 1, 2});
    return turned;
  }

  void Insert(const char* type, const Graph::NamedValues& inputs, const char* slot,
              Value* output) const {
    graph_.Insert(node_.block, &node_, type, inputs, attrs_, {{slot, output}});
  }

  void InsertForImage(const char* type, const Graph::NamedValues& inputs, const char* slot) const {
    Value* image = node_.Output(slot);
    Value* result = transposes() ? Turned(*image) : image;
    Insert(type, inputs, slot, result);
    if (transposes()) Transpose(result, image, {0, 2, 3, 1});
  }

 private:
  bool transposes() const {
    return node_.Attr<phi::DataFormat>("data_format") == phi::DataFormat::kChannelsLast;
  }
  Value* Turned(const Value& image) const {
    return graph_.NewValue(image.name + "@channels_first");
  }
  void Transpose(Value* x, Value* out, std::vector<int> axes) const {
    graph_.Insert(node_.block, &node_, "transpose2", {{"X", x}}, {{"axis", std::move(axes)}},
                  {{"Out", out}});
  }

  Graph& graph_;
  const Node& node_;
  framework::AttributeMap attrs_;
};

void ReplaceConv(Graph* graph, Node* conv, const char* type) {
  Value* filter = conv->Input("Filter");
  if (!SuitsTunedKernels(*conv) || !MayReplaceWith(*graph, *conv, type)) return;
  const ChannelsFirstInserter inserter(graph, conv);
  inserter.InsertForImage(type, {{"Input", inserter.Image("Input")}, {"Filter", filter}}, "Output");
  graph->Erase(conv);
}

void ReplaceTransposedConv(Graph* graph, Node* conv) {
  // The kernel has one product for each group.
  const Value* filter = conv->Input("Filter");
  const bool depthwise =
      conv->Attr<int>("groups") > 1 && filter->HasRank(4) && filter->meta.dims()[1] == 1;
  if (!depthwise && HasFewPhases(*conv)) ReplaceConv(graph, conv, "fused_conv2d_transpose");
}

void ReplaceConvGrad(Graph* graph, Node* grad, bool transposed) {
  constexpr const char* kInputGrad = "fused_conv2d_input_grad";
  Value* filter = grad->Input("Filter");
  if (!SuitsTunedKernels(*grad) || !HasFewPhases(*grad) ||
      !MayReplaceWith(*graph, *grad, kInputGrad)) {
    return;
  }
  ChannelsFirstInserter inserter(graph, grad);
  inserter.attrs()["transposed"] = transposed;
  const Graph::NamedValues inputs = {{"Input", inserter.Image("Input")},
                                     {"Filter", filter},
                                     {"Output@GRAD", inserter.Image("Output@GRAD")}};
  // The filter's comes first, since it is the last to need the input, whose memory the other can
  // take.
  if (Value* filter_grad = grad->Output("Filter@GRAD")) {
    inserter.Insert("fused_conv2d_filter_grad", inputs, "Filter@GRAD", filter_grad);
  }
  if (grad->Output("Input@GRAD") != nullptr)
    inserter.InsertForImage(kInputGrad, inputs, "Input@GRAD");
  graph->Erase(grad);
}

// Packing on every run is what the plain operators do already, so the weights must be constant.
void ReplaceProduct(Graph* graph, Node* product, const framework::AttributeMap& attrs,
                    Value* bias = nullptr) {
  Value* input = product->inputs[0][0];
  Value* weight = product->inputs[1][0];
  if (!weight->is_constant() || !AreFloat32(input, weight) || !weight->HasRank(2) ||
      weight->meta.numel() == 0 || !MayReplaceWith(*graph, *product, "fused_linear")) {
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
    } else if (type == "conv2d_grad" || type == "depthwise_conv2d_grad") {
      ReplaceConvGrad(graph, node, /*transposed=*/false);
    } else if (type == "conv2d_transpose_grad" || type == "depthwise_conv2d_transpose_grad") {
      ReplaceConvGrad(graph, node, /*transposed=*/true);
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
