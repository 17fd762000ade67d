#include <limits>

#include "skiff/phi/kernels/cpu/common.h"
#include "skiff/phi/kernels/funcs/box.h"
#include "skiff/phi/kernels/funcs/nms.h"

namespace skiff::phi {
namespace {

using funcs::Box;

struct RankedAnchor {
  double score;  // Never NaN, which would let sorting run out of bounds.
  int64_t index;
};

// Paddle's choice among equal scores, and its order where nothing is suppressed, are whatever these
// two algorithms leave.
void KeepBestAnchors(int count, CountedVector<RankedAnchor>* anchors) {
  const auto better = [](const auto& a, const auto& b) { return a.score > b.score; };
  if (count <= 0 || count >= std::ssize(*anchors)) {
    std::sort(anchors->begin(), anchors->end(), better);
  } else {
    std::nth_element(anchors->begin(), anchors->begin() + count, anchors->end(), better);
    anchors->resize(count);
  }
}

// Best first; of equals, the last comes first.
void OrderForSuppression(CountedVector<RankedAnchor>* anchors) {
  std::reverse(anchors->begin(), anchors->end());
  std::stable_sort(anchors->begin(), anchors->end(),
                   [](const auto& a, const auto& b) { return a.score > b.score; });
}

// `delta` has its four elements `stride` apart. `size` is the image's height and width.
template <typename T>
Box<T> DecodeRegion(const T* anchor, const T* unit, const T* delta, int64_t stride, const T* size,
                    T pixel) {
  // Enough to stretch an anchor of 16 pixels to 1000.
  const auto greatest_stretch = static_cast<T>(std::log(1000.0 / 16));
  const auto offset = [&](int i) { return unit[i] * delta[i * stride]; };
  const auto clip = [&](T value, T extent) {
    return std::max(std::min(value, extent - pixel), T{0});
  };
  const auto box =
      Box<T>::Load(anchor).Adjusted(offset(0), offset(1), std::min(offset(2), greatest_stretch),
                                    std::min(offset(3), greatest_stretch), pixel);
  return {clip(box.xmin, size[1]), clip(box.ymin, size[0]), clip(box.xmax, size[1]),
          clip(box.ymax, size[0])};
}

template <typename T, typename Context>
void GenerateProposalsKernel(const Context& dev_ctx, const DenseTensor& scores,
                             const DenseTensor& deltas, const DenseTensor& image_sizes,
                             const DenseTensor& anchors, const DenseTensor& variances,
                             int pre_nms_top_n, int post_nms_top_n, float nms_threshold,
                             float min_size, float eta, bool pixel_offset, DenseTensor* regions,
                             DenseTensor* region_scores, DenseTensor* counts) {
  const int64_t per_cell = scores.dims()[1];
  const int64_t cells = scores.dims().Product(2, 4);
  const T pixel = pixel_offset ? 1 : 0;
  const T shortest = std::max(min_size, 1.0F);
  ScratchGuard scratch(dev_ctx);
  auto* boxes = scratch.Alloc<Box<T>>(cells * per_cell);
  CountedVector<std::pair<Box<T>, T>> proposals;
  std::vector<int64_t> offsets = {0};

  for (int64_t image = 0; image < scores.dims()[0]; ++image) {
    // Anchors are numbered cell by cell, whereas the network's outputs lie channel by channel.
    const auto first_field = [&](const DenseTensor& x, int64_t fields, int64_t anchor) {
      const int64_t channel = (image * per_cell + anchor % per_cell) * fields;
      return x.data<T>() + channel * cells + anchor / per_cell;
    };
    CountedVector<RankedAnchor> ranked(cells * per_cell);
    for (int64_t i = 0; i < std::ssize(ranked); ++i) {
      ranked[i] = {std::max(-std::numeric_limits<T>::infinity(), *first_field(scores, 1, i)), i};
    }
    KeepBestAnchors(pre_nms_top_n, &ranked);

    const T* size = image_sizes.data<T>() + image * image_sizes.dims()[1];
    for (const auto& [score, i] : ranked) {
      boxes[i] = DecodeRegion(anchors.data<T>() + 4 * i, variances.data<T>() + 4 * i,
                              first_field(deltas, 4, i), cells, size, pixel);
    }
    std::erase_if(ranked, [&](const RankedAnchor& anchor) {
      const Box<T>& box = boxes[anchor.index];
      if (pixel_offset && (box.CenterX(pixel) > size[1] || box.CenterY(pixel) > size[0])) {
        return true;
      }
      return !(box.Width(pixel) >= shortest && box.Height(pixel) >= shortest);
    });
    if (nms_threshold > 0) {
      OrderForSuppression(&ranked);
      const auto iou = [&](const RankedAnchor& a, const RankedAnchor& b) {
        return IoU(boxes[a.index], boxes[b.index], pixel);
      };
      funcs::Suppress<T>(nms_threshold, eta, post_nms_top_n > 0 ? post_nms_top_n : -1, iou,
                         &ranked);
    }
    for (const auto& [score, i] : ranked)
      proposals.emplace_back(boxes[i], *first_field(scores, 1, i));
    if (ranked.empty()) proposals.emplace_back();
    offsets.push_back(std::ssize(proposals));
  }

  regions->Resize({offsets.back(), 4});
  region_scores->Resize({offsets.back(), 1});
  funcs::SetImageOffsets(dev_ctx, offsets, regions, counts);
  region_scores->share_lod(*regions);
  T* out_boxes = dev_ctx.template Alloc<T>(regions);
  T* out_scores = dev_ctx.template Alloc<T>(region_scores);
  for (int64_t i = 0; i < offsets.back(); ++i) {
    proposals[i].first.Store(out_boxes + 4 * i);
    out_scores[i] = proposals[i].second;
  }
}

template <typename T, typename Context>
void DistributeFpnProposalsKernel(const Context& dev_ctx, const DenseTensor& regions,
                                  const DenseTensor* counts, int min_level, int max_level,
                                  int refer_level, int refer_scale, bool pixel_offset,
                                  MutableTensorList level_regions, MutableTensorList level_counts,
                                  DenseTensor* restore) {
  ScratchGuard scratch(dev_ctx);
  const std::span<const int64_t> offsets = funcs::ImageOffsets(regions, counts, &scratch);
  const T* boxes = regions.data<T>();
  const int64_t total = offsets.back();
  int* levels = scratch.Alloc<int>(total);
  for (int64_t i = 0; i < total; ++i) {
    const T side = std::sqrt(Box<T>::Load(boxes + 4 * i).Area(pixel_offset ? 1 : 0));
    const T level = std::log2(side / refer_scale + static_cast<T>(1e-6)) + refer_level;
    levels[i] =
        std::clamp(ConvertElement<int>(std::floor(level)), min_level, max_level) - min_level;
  }

  restore->Resize({total, 1});
  auto* new_rows = dev_ctx.template Alloc<int32_t>(restore);
  int32_t next_row = 0;
  for (int level = 0; level < level_regions.size(); ++level) {
    level_regions[level]->Resize({std::count(levels, levels + total, level), 4});
    T* out = dev_ctx.template Alloc<T>(level_regions[level]);
    std::vector<int64_t> level_offsets = {0};
    for (size_t image = 0; image + 1 < offsets.size(); ++image) {
      level_offsets.push_back(level_offsets.back());
      for (int64_t i = offsets[image]; i < offsets[image + 1]; ++i) {
        if (levels[i] != level) continue;
        std::copy_n(boxes + 4 * i, 4, out + 4 * level_offsets.back()++);
        new_rows[i] = next_row++;
      }
    }
    funcs::SetImageOffsets(dev_ctx, level_offsets, level_regions[level],
                           level_counts.empty() ? nullptr : level_counts[level]);
  }
}

}  // namespace

PD_REGISTER_KERNEL(generate_proposals, CPU, ALL_LAYOUT, GenerateProposalsKernel, float, double) {}
PD_REGISTER_KERNEL(distribute_fpn_proposals, CPU, ALL_LAYOUT, DistributeFpnProposalsKernel, float,
                   double) {}

}  // namespace skiff::phi
