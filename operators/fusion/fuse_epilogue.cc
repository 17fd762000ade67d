// Moves what follows a convolution or a product into its final store, in the epilogue's order: a
// residual, an activation, and a scale and shift that are the same for every channel.

#include "skiff/operators/fusion/affine.h"
#include "skiff/operators/fusion/fused_node.h"

namespace skiff::operators {
namespace {

using Kind = phi::Activation::Kind;

// The kernel copes with a residual that broadcasts, but slowly, so leave any that looks as if it
// will.
bool LooksAlike(const Value& a, const Value& b) {
  if (!a.meta.rank_known() || !b.HasRank(a.meta.rank()) || a.meta.dtype() != b.meta.dtype())
    return false;
  for (int axis = 0; axis < a.meta.rank(); ++axis) {
    if ((a.meta.dims()[axis] == 1) != (b.meta.dims()[axis] == 1)) return false;
  }
  return true;
}

void FuseResidual(Graph* graph) {
  ForEachFusedNode(graph, [&](FusedNode& fused, Node* add) {
    if (!fused.ends_with_bias() || add->type() != "elementwise_add" || add->HasAttrTensors() ||
        add->Attr<int>("axis") > 0) {
      return;
    }
    fused.residual = add->Input(add->Input("X") == fused.output ? "Y" : "X");
    if (LooksAlike(*fused.output, *fused.residual)) fused.Absorb(graph, add);
  });
}

std::optional<phi::Activation> ActivationOf(const Node& node) {
  using phi::Activation;
  const std::string& type = node.type();
  if (node.HasAttrTensors()) return std::nullopt;
  if (type == "relu") return Activation{Kind::kRelu};
  if (type == "relu6") return Activation{Kind::kClip, 0, 6};
  if (type == "hard_swish") return Activation{Kind::kHardSwish};
  if (type == "sigmoid") return Activation{Kind::kSigmoid};
  if (type == "swish" || type == "silu") return Activation{Kind::kSwish};
  if (type == "tanh") return Activation{Kind::kTanh};
  if (type == "gelu")
    return Activation{node.Attr<bool>("approximate") ? Kind::kGeluTanh : Kind::kGelu};
  if (type == "leaky_relu") return Activation{Kind::kLeakyRelu, node.Attr<float>("alpha")};
  if (type == "hard_sigmoid") {
    return Activation{Kind::kHardSigmoid, node.Attr<float>("slope"), node.Attr<float>("offset")};
  }
  if (type == "clip") {
    const Activation clip{Kind::kClip, node.Attr<phi::Scalar>("min").to<float>(),
                          node.Attr<phi::Scalar>("max").to<float>()};
    if (clip.alpha <= clip.beta) return clip;
  }
  return std::nullopt;
}

void FuseActivation(Graph* graph) {
  ForEachFusedNode(graph, [&](FusedNode& fused, Node* reader) {
    const auto activation = ActivationOf(*reader);
    if (!activation || !fused.ends_with_residual()) return;
    fused.activation = *activation;
    fused.Absorb(graph, reader);
  });
}

// PP-LCNetV3 has one after every activation. It cannot move into the next convolution, whose zero
// padding comes after the shift.
void FuseOutputAffine(Graph* graph) {
  ForEachFusedNode(graph, [&](FusedNode& fused, Node* reader) {
    const auto [affine, last] = FindAffineChain(reader, fused.output, {});
    if (last == nullptr || fused.scale != 1 || fused.shift != 0) return;
    fused.scale = static_cast<float>(affine.scale[0]);
    fused.shift = static_cast<float>(affine.shift[0]);
    fused.Absorb(graph, last);
  });
}

}  // namespace

REGISTER_PASS(fuse_residual, 310, FuseResidual);
REGISTER_PASS(fuse_activation, 320, FuseActivation);
REGISTER_PASS(fuse_output_affine, 330, FuseOutputAffine);

}  // namespace skiff::operators
