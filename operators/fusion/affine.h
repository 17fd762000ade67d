// Recognises the many operators that multiply by constants and add constants.
#pragma once

#include <optional>
#include <vector>

#include "skiff/framework/graph/graph.h"

namespace skiff::operators {

// No pattern follows more nodes than this. It may be tried from each node of a chain, which would
// otherwise take time as the square of the chain's length.
inline constexpr int kLongestChain = 16;

// y = x * scale[c] + shift[c], for each channel c of a float32 tensor.
struct Affine {
  std::vector<double> scale;
  std::vector<double> shift;

  explicit Affine(int64_t channels) : scale(channels, 1.0), shift(channels, 0.0) {}
  bool only_shifts() const;
  bool is_identity() const;
};

// Where a tensor's channels are. A count of 1 stands for "the same in every channel".
struct Channels {
  int64_t count = 1;
  int axis = -1;  // From 0, or -1 for the last.
};

// What `node` does to its input `x`, if that is affine with finite coefficients, and the result has
// the shape of `x` and is its only output.
std::optional<Affine> AffineOf(const framework::Node& node, const framework::Value& x,
                               Channels channels);

// The longest run of affine nodes from `first`, which reads `x`, that nothing else looks into.
struct AffineChain {
  Affine affine;
  framework::Node* last = nullptr;  // Null if `first` is not affine.
};
AffineChain FindAffineChain(framework::Node* first, const framework::Value* x, Channels channels);

}  // namespace skiff::operators
