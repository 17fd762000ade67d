// Convolutions that each read only the one before. They run together, a few rows at a time, so that
// what lies between them is a small ring of rows that stays in the cache and never a whole tensor.
#pragma once

#include <span>
#include <vector>

#include "skiff/phi/kernels/cpu/fused/conv_algorithms.h"

namespace skiff::phi::fused {

class ConvChain {
 public:
  struct Layer {
    ConvGeometry conv;
    const ConvAlgorithm* algorithm;
  };
  // What a layer needs that is not known at Reshape.
  struct Operands {
    const float* packed;
    simd::Epilogue epilogue;  // Only the last layer's may have a residual.
  };

  ConvChain(const std::vector<Layer>& layers, int threads);

  void Run(const CPUContext& dev_ctx, const float* input, std::span<const Operands> operands,
           float* out) const;

 private:
  struct Stage : Layer {
    int64_t band = 1;         // The most rows that it makes at once.
    int64_t ring_rows = 0;    // Of its output; the last stage has no ring.
    int64_t ring_offset = 0;  // In bytes, within a worker's share of scratch.
  };
  class Stream;

  bool StreamingPays(int threads) const;
  void RunLayerByLayer(const CPUContext& dev_ctx, const float* input,
                       std::span<const Operands> operands, float* out) const;

  std::vector<Stage> stages_;
  bool streams_;
  int64_t band_scratch_offset_ = 0;
  int64_t share_ = 0;
};

}  // namespace skiff::phi::fused
