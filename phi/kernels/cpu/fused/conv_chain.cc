#include "skiff/phi/kernels/cpu/fused/conv_chain.h"

#include <algorithm>
#include <array>

#include "skiff/phi/backends/cpu/cpu_info.h"
#include "skiff/phi/core/budget.h"
#include "skiff/phi/infermeta/conv_chain.h"

namespace skiff::phi::fused {
namespace {

// A product of fewer rows than this spends too much of its time fetching weights.
constexpr int64_t kFewestBandPixels = 72;
constexpr int64_t kFloatBytes = sizeof(float);

struct RowRange {
  int64_t first;
  int64_t last;
};

// The input rows under some output rows, padding included.
RowRange RowsRead(const ConvChain::Layer& layer, int64_t first, int64_t last) {
  const WindowAxis& axis = layer.conv.height();
  if (layer.algorithm == &kBlockConvTranspose) {
    return {first / axis.stride, (last - 1) / axis.stride + 1};
  }
  return {axis.Position(first, 0), axis.Position(last - 1, axis.kernel - 1) + 1};
}

// The most that a band of so many rows reads, wherever it starts.
int64_t MostRowsRead(const ConvChain::Layer& layer, int64_t rows) {
  const int64_t worst_start = layer.conv.height().stride - 1;
  const RowRange read = RowsRead(layer, worst_start, worst_start + rows);
  return std::clamp<int64_t>(read.last - read.first, 1,
                             std::max<int64_t>(layer.conv.height().input, 1));
}

// In multiplications, of which storing an element is worth a few.
double RowCost(const ConvChain::Layer& layer) {
  const ConvGeometry& conv = layer.conv;
  const bool has_taps = layer.algorithm != &kBlockConvTranspose;
  const int64_t depth =
      layer.algorithm == &kInterleaveChannels ? 0 : conv.in_channels / conv.groups;
  const double taps =
      has_taps ? static_cast<double>(conv.height().kernel) * conv.width().kernel : 1;
  return static_cast<double>(OutputRowSize(conv)) * (depth * taps + 8);
}

}  // namespace

// One worker's way down an image. It lies at the start of the worker's scratch, before its rings.
class ConvChain::Stream {
 public:
  Stream(const ConvChain& chain, const float* input, std::span<const Operands> operands, float* out)
      : chain_(chain), input_(input), operands_(operands), out_(out) {}

  // Rows of the last stage. If they follow those of the last call, the rings are still good.
  void Make(int64_t image, int64_t first, int64_t last) {
    const size_t stage = chain_.stages_.size() - 1;
    if (image != image_ || first != next_row_[stage]) next_row_.fill(0);
    image_ = image;
    Produce(stage, {first, last});
  }

 private:
  std::byte* Scratch(int64_t offset) { return reinterpret_cast<std::byte*>(this) + offset; }

  simd::ImageRows Ring(const Stage& stage) {
    return {reinterpret_cast<float*>(Scratch(stage.ring_offset)), OutputRowSize(stage.conv),
            stage.ring_rows};
  }

  // Brings the rows into the stage's ring, pulling what they need through the stages before it.
  void Produce(size_t index, RowRange wanted) {
    const Stage& stage = chain_.stages_[index];
    const int64_t height = stage.conv.height().output;
    const int64_t last = std::min(wanted.last, height);
    int64_t& row = next_row_[index];
    for (row = std::max(row, wanted.first); row < last;) {
      CheckInterruption();
      int64_t end = std::min(last, row + stage.band);
      simd::Epilogue epilogue = operands_[index].epilogue;
      float* out = nullptr;
      if (stage.ring_rows == 0) {
        const int64_t at = (image_ * height + row) * OutputRowSize(stage.conv);
        out = out_ + at;
        epilogue = EpilogueAt(epilogue, at, 0);
      } else {
        end = std::min(end, RoundUp(row + 1, stage.ring_rows));  // A band is contiguous.
        out = const_cast<float*>(Ring(stage)[row]);
      }
      if (index > 0) Produce(index - 1, RowsRead(stage, row, end));
      stage.algorithm->run_band(
          {stage.conv,
           index > 0 ? Ring(chain_.stages_[index - 1]) : InputRows(stage.conv, input_, image_),
           operands_[index].packed, row, end, out, epilogue, Scratch(chain_.band_scratch_offset_)});
      row = end;
    }
  }

  const ConvChain& chain_;
  const float* input_;
  std::span<const Operands> operands_;
  float* out_;
  int64_t image_ = -1;
  std::array<int64_t, kMostChainLayers + 1> next_row_{};  // One more, to interleave the input.
};

ConvChain::ConvChain(const std::vector<Layer>& layers, int threads) {
  int64_t band_scratch = 0;
  for (const Layer& layer : layers) {
    Stage& stage = stages_.emplace_back(Stage{layer});
    const int64_t row_bytes = std::max<int64_t>(OutputRowSize(layer.conv) * kFloatBytes, 1);
    const int64_t width = std::max<int64_t>(layer.conv.width().output, 1);
    const int64_t height = std::max<int64_t>(layer.conv.height().output, 1);
    // Narrow rows go several at a time, as long as that takes only a small part of the cache.
    stage.band = std::min(
        height, std::max(CeilDiv(kFewestBandPixels, width), L2CacheBytes() / 16 / row_bytes));
    stage.band = CeilDiv(height, std::max<int64_t>(height / stage.band, 1));  // None is left short.
    band_scratch = std::max(band_scratch, layer.algorithm->BandScratch(layer.conv));
  }
  streams_ = StreamingPays(threads);
  share_ = RoundUp(sizeof(Stream), kAlignment);
  for (size_t i = 0; i + 1 < stages_.size(); ++i) {
    Stage& stage = stages_[i];
    stage.ring_rows = MostRowsRead(stages_[i + 1], stages_[i + 1].band);
    stage.ring_offset = share_;
    share_ = AddDims(
        share_, RoundUp(stage.ring_rows * OutputRowSize(stage.conv) * kFloatBytes, kAlignment));
  }
  band_scratch_offset_ = share_;
  share_ = AddDims(share_, band_scratch);
}

// It does not if the images are empty or tiny, or have too few rows to share out. A worker that
// starts in the middle of an image makes again the rows that its first windows share with the
// worker above.
bool ConvChain::StreamingPays(int threads) const {
  constexpr int64_t kFewestRowsEach = 4;
  constexpr double kMostWaste = 0.15;
  const ConvGeometry& last = stages_.back().conv;
  if (stages_.front().conv.width().input == 0) return false;
  if (last.batch > 1 && last.height().output * last.width().output < kFewestBandPixels)
    return false;
  if (last.batch % threads == 0) return true;
  if (last.batch * last.height().output < kFewestRowsEach * threads) return false;
  double total = 0;
  double waste = 0;
  int64_t rows_for_one = 1;  // Of this stage, for one row of the last.
  for (auto stage = stages_.rbegin(); stage != stages_.rend(); ++stage) {
    const auto height = static_cast<double>(stage->conv.height().output);
    total += height * last.batch * RowCost(*stage);
    waste += std::max(rows_for_one - height / last.height().output, 0.0) * RowCost(*stage);
    rows_for_one = MostRowsRead(*stage, rows_for_one);
  }
  return waste * threads <= kMostWaste * total;
}

void ConvChain::Run(const CPUContext& dev_ctx, const float* input,
                    std::span<const Operands> operands, float* out) const {
  if (!streams_) return RunLayerByLayer(dev_ctx, input, operands, out);
  ScratchGuard scratch(dev_ctx);
  auto* shares = scratch.Alloc<std::byte>(MultiplyDims(share_, dev_ctx.threads()));
  for (int worker = 0; worker < dev_ctx.threads(); ++worker) {
    new (shares + worker * share_) Stream(*this, input, operands, out);
  }
  const ConvGeometry& last = stages_.back().conv;
  const int64_t height = last.height().output;
  double cost = 0;
  for (const Stage& stage : stages_) cost += RowCost(stage) * stage.conv.height().output / 8;
  dev_ctx.ParallelFor(last.batch * height, static_cast<int64_t>(std::min(cost / height, 1e9)),
                      [&](int64_t row, int64_t end, int worker) {
                        auto* stream =
                            std::launder(reinterpret_cast<Stream*>(shares + worker * share_));
                        while (row < end) {
                          const int64_t first = row % height;
                          const int64_t rows = std::min(height - first, end - row);
                          stream->Make(row / height, first, first + rows);
                          row += rows;
                        }
                      });
}

void ConvChain::RunLayerByLayer(const CPUContext& dev_ctx, const float* input,
                                std::span<const Operands> operands, float* out) const {
  std::array<int64_t, 2> sizes{};
  for (size_t i = 0; i + 1 < stages_.size(); ++i) {
    const ConvGeometry& conv = stages_[i].conv;
    sizes[i % 2] = std::max(sizes[i % 2], conv.batch * conv.height().output * OutputRowSize(conv));
  }
  ScratchGuard scratch(dev_ctx);
  const std::array between = {scratch.Alloc<float>(sizes[0]), scratch.Alloc<float>(sizes[1])};
  for (size_t i = 0; i < stages_.size(); ++i) {
    float* result = i + 1 == stages_.size() ? out : between[i % 2];
    stages_[i].algorithm->Run(dev_ctx, stages_[i].conv, input, operands[i].packed, result,
                              operands[i].epilogue);
    input = result;
  }
}

}  // namespace skiff::phi::fused
