#include "skiff/operators/fusion/affine.h"

#include <algorithm>
#include <cmath>

#include "skiff/phi/infermeta/batch_norm.h"
#include "skiff/phi/infermeta/unary.h"

namespace skiff::operators {
namespace {

using framework::Node;
using framework::Value;
using Numbers = std::vector<double>;

// A float32 constant of one number, or of one for each channel.
std::optional<Numbers> PerChannel(const Value* value, Channels channels) {
  if (!value->is_constant() || value->meta.dtype() != phi::DataType::FLOAT32) return std::nullopt;
  const float* numbers = value->constant.data<float>();
  if (value->meta.numel() == 1) return Numbers(channels.count, numbers[0]);
  if (value->meta.numel() != channels.count) return std::nullopt;
  return Numbers(numbers, numbers + channels.count);
}

// Whether `operand` stretches over `x` without growing it, and varies along the channels at most.
bool LiesAlongChannels(const phi::DDim& operand, int axis, const Value& x, Channels channels) {
  if (!x.meta.rank_known()) return operand.size() <= 1 && axis == -1 && channels.axis == -1;
  const int rank = x.meta.rank();
  if (operand.size() > rank || (operand.size() == rank && axis > 0)) return false;
  const int first = axis == -1 ? rank - operand.size() : axis;
  for (int i = 0; i < operand.size(); ++i) {
    if (operand[i] != 1 && first + i != (channels.axis < 0 ? rank - 1 : channels.axis))
      return false;
  }
  return true;
}

std::optional<Affine> OfElementwise(const Node& node, const Value& x, Channels channels) {
  const bool x_first = node.Input("X") == &x;
  const Value* other = node.Input(x_first ? "Y" : "X");
  const auto numbers = PerChannel(other, channels);
  if (!numbers || !LiesAlongChannels(other->meta.dims(), node.Attr<int>("axis"), x, channels)) {
    return std::nullopt;
  }
  Affine affine(channels.count);
  for (int64_t c = 0; c < channels.count; ++c) {
    const double number = (*numbers)[c];
    if (node.type() == "elementwise_add") {
      affine.shift[c] = number;
    } else if (node.type() == "elementwise_mul") {
      affine.scale[c] = number;
    } else if (node.type() == "elementwise_sub") {
      affine.scale[c] = x_first ? 1 : -1;
      affine.shift[c] = x_first ? -number : number;
    } else if (x_first) {
      affine.scale[c] = 1 / number;
    } else {
      return std::nullopt;
    }
  }
  return affine;
}

// batch_norm and affine_channel.
std::optional<Affine> OfChannelOperator(const Node& node, const Value& x, Channels channels) {
  if (node.Input("X") != &x || !x.meta.rank_known()) return std::nullopt;
  const int rank = x.meta.rank();
  if (phi::ChannelAxis(node.Attr<phi::DataFormat>("data_layout"), rank) !=
      (channels.axis < 0 ? rank - 1 : channels.axis)) {
    return std::nullopt;
  }
  const auto input = [&](const char* slot, double absent) -> std::optional<Numbers> {
    const Value* value = node.Input(slot);
    if (value == nullptr) return Numbers(channels.count, absent);
    return value->meta.numel() == channels.count ? PerChannel(value, channels) : std::nullopt;
  };
  const auto scale = input("Scale", 1);
  const auto bias = input("Bias", 0);
  if (!scale || !bias) return std::nullopt;
  Affine affine(channels.count);
  affine.scale = *scale;
  affine.shift = *bias;
  if (node.type() == "affine_channel") return affine;

  const bool uses_stored_statistics =
      phi::UsesStoredStatistics(node.Attr<bool>("is_test"), node.Attr<bool>("use_global_stats"),
                                node.Attr<bool>("trainable_statistics"));
  const auto mean = input("Mean", 0);
  const auto variance = input("Variance", 1);
  if (!uses_stored_statistics || !mean || !variance) return std::nullopt;
  for (int64_t c = 0; c < channels.count; ++c) {
    affine.scale[c] /= std::sqrt((*variance)[c] + node.Attr<float>("epsilon"));
    affine.shift[c] -= (*mean)[c] * affine.scale[c];
  }
  return affine;
}

Affine Uniform(double scale, double shift, Channels channels) {
  Affine affine(channels.count);
  std::ranges::fill(affine.scale, scale);
  std::ranges::fill(affine.shift, shift);
  return affine;
}

std::optional<Affine> Recognise(const Node& node, const Value& x, Channels channels) {
  const std::string& type = node.type();
  if (type == "elementwise_add" || type == "elementwise_sub" || type == "elementwise_mul" ||
      type == "elementwise_div") {
    return OfElementwise(node, x, channels);
  }
  if (type == "batch_norm" || type == "affine_channel") return OfChannelOperator(node, x, channels);
  if ((type == "scale" || type == "dropout") && node.Input("X") != &x) return std::nullopt;
  if (type == "scale") {
    const auto scale = node.Attr<phi::Scalar>("scale").to<double>();
    const auto bias = node.Attr<phi::Scalar>("bias").to<double>();
    return Uniform(scale, node.Attr<bool>("bias_after_scale") ? bias : bias * scale, channels);
  }
  if (type == "dropout" && node.Attr<bool>("is_test")) {
    const bool scales = node.Attr<phi::DropoutMode>("dropout_implementation") ==
                        phi::DropoutMode::kDownscaleInInference;
    return Uniform(scales ? 1 - node.Attr<float>("dropout_prob") : 1, 0, channels);
  }
  return std::nullopt;
}

// An infinite coefficient would turn into NaN wherever it met a zero weight.
bool IsFinite(const Affine& affine) {
  const auto finite = [](double number) { return std::isfinite(static_cast<float>(number)); };
  return std::ranges::all_of(affine.scale, finite) && std::ranges::all_of(affine.shift, finite);
}

}  // namespace

bool Affine::only_shifts() const { return std::ranges::count(scale, 1.0) == std::ssize(scale); }

bool Affine::is_identity() const {
  return only_shifts() && std::ranges::count(shift, 0.0) == std::ssize(shift);
}

std::optional<Affine> AffineOf(const Node& node, const Value& x, Channels channels) {
  if (!x.is_dense() || x.meta.dtype() != phi::DataType::FLOAT32 || node.HasAttrTensors() ||
      node.Writes().size() != 1) {
    return std::nullopt;
  }
  std::optional<Affine> affine = Recognise(node, x, channels);
  return affine && IsFinite(*affine) ? affine : std::nullopt;
}

AffineChain FindAffineChain(Node* first, const Value* x, Channels channels) {
  AffineChain chain{Affine(channels.count)};
  int length = 0;
  for (Node* node = first; node != nullptr && length++ < kLongestChain; node = x->SoleReader()) {
    std::optional<Affine> next = AffineOf(*node, *x, channels);
    if (!next) break;
    for (int64_t c = 0; c < channels.count; ++c) {
      next->shift[c] += chain.affine.shift[c] * next->scale[c];
      next->scale[c] *= chain.affine.scale[c];
    }
    if (!IsFinite(*next)) break;
    chain = {*next, node};
    x = node->outputs[0][0];
  }
  return chain;
}

}  // namespace skiff::operators
