// conv(concat(upsample(a), b)) is conv(b) + conv(upsample(a)), and the second term needs each tap's
// product only once for each pixel of `a`: a quarter of the work at scale 2, and a 64th at scale 8.
// The large concatenated image is never made.

#include <algorithm>

#include "skiff/framework/passes/kernel_lookup.h"
#include "skiff/operators/fusion/fused_node.h"
#include "skiff/operators/fusion/upsampling.h"

namespace skiff::operators {
namespace {

using phi::DDim;

// With fewer upsampled channels, writing their sum costs as much as it saves.
constexpr int64_t kFewestChannels = 16;

struct Part {
  Value* value;  // Before any upsampling.
  int64_t first_channel;
  int64_t channels;
};

// A concat of upsampled images and of one that is not.
struct Pyramid {
  std::vector<Part> low;
  std::vector<Upsampling> upsamplings;
  Part full;
  int64_t channels = 0;
};

std::optional<Pyramid> AsPyramid(const Node& concat) {
  if (concat.type() != "concat" || concat.HasAttrTensors()) return std::nullopt;
  const int axis = concat.Attr<int>("axis");
  if (axis != 1 && axis != -3) return std::nullopt;
  Pyramid pyramid{{}, {}, {nullptr, 0, 0}};
  for (Value* input : concat.inputs[0]) {
    const int64_t channels = ImageChannels(*input);
    if (channels == 0) return std::nullopt;
    if (const std::optional<Upsampling> upsampling = UpsamplingInto(concat, *input)) {
      pyramid.low.push_back({upsampling->low, pyramid.channels, channels});
      pyramid.upsamplings.push_back(*upsampling);
    } else if (pyramid.full.value == nullptr) {
      pyramid.full = {input, pyramid.channels, channels};
    } else {
      return std::nullopt;
    }
    pyramid.channels += channels;
  }
  const bool pays =
      pyramid.full.value != nullptr && pyramid.channels - pyramid.full.channels >= kFewestChannels;
  return pays ? std::optional(pyramid) : std::nullopt;
}

bool CanSplit(const Node& concat, const Pyramid& pyramid, Node* reader) {
  if (reader->type() != "fused_conv2d" || reader->block != concat.block ||
      reader->host_only != concat.host_only) {
    return false;
  }
  const FusedNode conv(reader);
  // At scale 2, nine taps are as many products as Winograd's algorithm needs for the large image.
  const bool far = std::ranges::max(pyramid.upsamplings, {}, &Upsampling::scale).scale > 2;
  return conv.residual == nullptr && (conv.IsPointwise() || (far && conv.KeepsSize(3))) &&
         conv.filter->meta.dims()[1] == pyramid.channels;
}

// The filter's weights for some input channels: as a filter of the same window, or as a 1x1 filter
// that gives each tap's products as channels of their own.
phi::DenseTensor Slice(const phi::DenseTensor& filter, const Part& part, bool taps_as_channels) {
  const DDim& dims = filter.dims();
  const int64_t taps = dims[2] * dims[3];
  phi::DenseTensor slice(filter.dtype(), taps_as_channels
                                             ? DDim{taps * dims[0], part.channels, 1, 1}
                                             : DDim{dims[0], part.channels, dims[2], dims[3]});
  const int64_t tap_stride = taps_as_channels ? dims[0] * part.channels : 1;
  const int64_t pair_stride = taps_as_channels ? 1 : taps;
  for (int64_t out = 0; out < dims[0]; ++out) {
    const float* from = filter.data<float>() + (out * dims[1] + part.first_channel) * taps;
    for (int64_t in = 0; in < part.channels; ++in) {
      float* to = slice.data<float>() + (out * part.channels + in) * pair_stride;
      for (int64_t tap = 0; tap < taps; ++tap) to[tap * tap_stride] = *from++;
    }
  }
  return slice;
}

void Split(Graph* graph, const Pyramid& pyramid, Node* node) {
  const FusedNode conv(node);
  const phi::DenseTensor filter = conv.filter->constant;
  const auto weights_of = [&](const Part& part, bool taps_as_channels) {
    return graph->NewConstant(phi::Format("%s@from_%d", conv.filter->name, part.first_channel),
                              Slice(filter, part, taps_as_channels));
  };
  Graph::NamedValues inputs = {{"Like", pyramid.full.value}};
  std::vector<int> scales;
  for (size_t i = 0; i < pyramid.low.size(); ++i) {
    Value* taps = graph->NewValue(phi::Format("%s@taps_%d", conv.output->name, i));
    graph->Insert(node->block, node, "fused_conv2d",
                  {{"Input", pyramid.low[i].value}, {"Filter", weights_of(pyramid.low[i], true)}},
                  {}, {{"Output", taps}});
    inputs.emplace_back("X", taps);
    scales.push_back(pyramid.upsamplings[i].scale);
  }
  Value* sum = graph->NewValue(conv.output->name + "@upsampled");
  graph->Insert(node->block, node, "fused_upsample", inputs,
                {{"scales", scales}, {"window", filter.dims()[2]}}, {{"Out", sum}});
  graph->Replace(node, "fused_conv2d",
                 {{"Input", pyramid.full.value},
                  {"Filter", weights_of(pyramid.full, false)},
                  {"Bias", conv.bias},
                  {"Residual", sum}},
                 AttributesOf(*node), {{"Output", conv.output}});
}

void ConvolveBeforeUpsampling(Graph* graph) {
  graph->ForEachNode([&](Node* concat) {
    const std::optional<Pyramid> pyramid = AsPyramid(*concat);
    if (!pyramid || !MayReplaceWith(*graph, *concat, "fused_upsample")) return;
    const Value* joined = concat->Output("Out");
    const std::vector<Node*> readers(joined->readers.begin(), joined->readers.end());
    const auto can_split = [&](Node* reader) { return CanSplit(*concat, *pyramid, reader); };
    if (joined->exports > 0 || !std::ranges::all_of(readers, can_split)) return;
    for (Node* reader : readers) Split(graph, *pyramid, reader);
    graph->Erase(concat);
    for (const Upsampling& upsampling : pyramid->upsamplings) graph->Erase(upsampling.node);
  });
}

}  // namespace

REGISTER_PASS(convolve_before_upsampling, 360, ConvolveBeforeUpsampling);

}  // namespace skiff::operators
