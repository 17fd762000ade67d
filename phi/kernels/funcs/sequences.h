#pragma once

#include <span>

#include "skiff/phi/core/dense_tensor.h"

namespace skiff::phi::funcs {

// Which rows each sequence of a tensor has, by the last level of a LoD that InferMeta has checked.
class Sequences {
 public:
  explicit Sequences(const MetaTensor& x) : offsets_(x.lod().back()) {}
  explicit Sequences(std::span<const int64_t> offsets) : offsets_(offsets) {}

  int64_t count() const { return std::ssize(offsets_) - 1; }
  int64_t first(int64_t i) const { return offsets_[i]; }
  int64_t length(int64_t i) const { return offsets_[i + 1] - offsets_[i]; }

 private:
  std::span<const int64_t> offsets_;
};

// The int64 lengths of sequences that are padded to `padded_length`. Refuses one that does not fit.
inline const int64_t* CheckedLengths(const DenseTensor& lengths, int64_t padded_length) {
  const auto* length = lengths.data<int64_t>();
  for (int64_t i = 0; i < lengths.numel(); ++i) {
    PADDLE_ENFORCE(length[i] >= 0 && length[i] <= padded_length,
                   errors::OutOfRange("sequence %d has the length %d, but the input has %d steps",
                                      i, length[i], padded_length));
  }
  return length;
}

}  // namespace skiff::phi::funcs
