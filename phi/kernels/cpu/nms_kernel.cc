#include "skiff/phi/kernels/funcs/nms.h"

#include "skiff/phi/kernels/cpu/common.h"
#include "skiff/phi/kernels/funcs/box.h"

namespace skiff::phi {
namespace {

using funcs::Box;

// Not a template, so that both dtypes share the sorting code.
struct Detection {
  double score;
  int64_t label;
  int64_t box;  // Its position among all boxes of the batch.
};
using Detections = CountedVector<Detection>;

// Paddle compares even float64 scores as float32 here.
void StableSortByScore(Detections* detections) {
  std::stable_sort(detections->begin(), detections->end(), [](const auto& a, const auto& b) {
    return static_cast<float>(a.score) > static_cast<float>(b.score);
  });
}

// Equal scores end in the order that std::partial_sort leaves them, which is Paddle's in
// matrix_nms.
void KeepBest(int64_t count, Detections* detections) {
  const auto last = count < 0 || count > std::ssize(*detections) ? detections->end()
                                                                 : detections->begin() + count;
  std::partial_sort(detections->begin(), last, detections->end(),
                    [](const auto& a, const auto& b) { return a.score > b.score; });
  detections->erase(last, detections->end());
}

// The scores of a batch, in either of their two forms.
template <typename T>
class Scores {
 public:
  // `offsets` divide the rows of scores of rank 2 among images.
  Scores(const DenseTensor& scores, std::span<const int64_t> offsets)
      : data_(scores.data<T>()), dims_(scores.dims()), offsets_(offsets) {}

  int64_t images() const { return dims_.size() == 3 ? dims_[0] : std::ssize(offsets_) - 1; }
  int64_t classes() const { return dims_.Product() == 0 ? 0 : dims_[1]; }
  int64_t boxes(int64_t image) const {
    return dims_.size() == 3 ? dims_[2] : offsets_[image + 1] - offsets_[image];
  }

  // In order of position. No NaN passes, so the result is safe to sort.
  Detections Above(float threshold, int64_t image, int64_t label) const {
    const bool shared = dims_.size() == 3;
    const int64_t step = shared ? 1 : dims_[1];
    const int64_t first_box = shared ? image * dims_[2] : offsets_[image] * step + label;
    const T* scores = data_ + (shared ? (image * dims_[1] + label) * dims_[2] : first_box);
    Detections found;
    for (int64_t i = 0, end = boxes(image) * step; i < end; i += step) {
      if (scores[i] > threshold) found.push_back({scores[i], label, first_box + i});
    }
    return found;
  }

 private:
  const T* data_;
  DDim dims_;
  std::span<const int64_t> offsets_;
};

// For each image, joins what `thin` leaves of each class's candidates.
template <typename T, typename Thin>
CountedVector<Detections> DetectByClass(const CPUContext& dev_ctx, const Scores<T>& scores,
                                        float threshold, int background, const Thin& thin) {
  CountedVector<Detections> images(scores.images());
  for (int64_t image = 0; image < scores.images(); ++image) {
    CountedVector<Detections> classes(scores.classes());
    dev_ctx.ParallelFor(scores.classes(), scores.boxes(image), [&](int64_t begin, int64_t end) {
      for (int64_t label = begin; label < end; ++label) {
        if (label == background) continue;
        classes[label] = scores.Above(threshold, image, label);
        thin(&classes[label]);
      }
    });
    for (const Detections& found : classes) {
      images[image].insert(images[image].end(), found.begin(), found.end());
    }
  }
  return images;
}

template <typename T>
void WriteDetections(const CPUContext& dev_ctx, const DenseTensor& boxes,
                     const CountedVector<Detections>& images, DenseTensor* out, DenseTensor* index,
                     DenseTensor* counts) {
  std::vector<int64_t> offsets = {0};
  for (const Detections& found : images) offsets.push_back(offsets.back() + std::ssize(found));
  const int64_t width = boxes.dims()[2];
  out->Resize({offsets.back(), width + 2});
  funcs::SetImageOffsets(dev_ctx, offsets, out, counts);
  T* row = dev_ctx.Alloc<T>(out);
  if (index != nullptr) index->Resize({offsets.back(), 1});
  int32_t* position = index != nullptr ? dev_ctx.Alloc<int32_t>(index) : nullptr;
  for (const Detections& found : images) {
    for (const Detection& detection : found) {
      *row++ = static_cast<T>(detection.label);
      *row++ = static_cast<T>(detection.score);
      row = std::copy_n(boxes.data<T>() + detection.box * width, width, row);
      if (position != nullptr) *position++ = static_cast<int32_t>(detection.box);
    }
  }
}

// Orders by class. Within one, boxes that all classes share go best first and others by position.
void KeepBestByClass(int64_t count, bool shared_boxes, Detections* detections) {
  StableSortByScore(detections);
  funcs::KeepFirst(count, detections);
  std::stable_sort(detections->begin(), detections->end(), [&](const auto& a, const auto& b) {
    return a.label != b.label ? a.label < b.label : !shared_boxes && a.box < b.box;
  });
}

template <typename T, typename Context>
void MulticlassNmsKernel(const Context& dev_ctx, const DenseTensor& boxes,
                         const DenseTensor& scores, const DenseTensor* box_counts,
                         float score_threshold, int nms_top_k, int keep_top_k, int background,
                         bool normalized, float nms_threshold, float eta, bool mark_empty,
                         DenseTensor* out, DenseTensor* index, DenseTensor* counts) {
  ScratchGuard scratch(dev_ctx);
  std::span<const int64_t> offsets;
  if (scores.rank() == 2) offsets = funcs::ImageOffsets(boxes, box_counts, &scratch);
  const T* corners = boxes.data<T>();
  const int64_t width = boxes.dims()[2];
  const T pixel = normalized ? 0 : 1;
  const auto iou = [=](const Detection& a, const Detection& b) {
    const T* first = corners + a.box * width;
    const T* second = corners + b.box * width;
    return width == 4 ? IoU(Box<T>::Load(first), Box<T>::Load(second), pixel)
                      : funcs::PolygonIoU(first, second, width / 2);
  };
  auto images = DetectByClass(dev_ctx, Scores<T>(scores, offsets), score_threshold, background,
                              [&](Detections* candidates) {
                                StableSortByScore(candidates);
                                funcs::KeepFirst(nms_top_k, candidates);
                                // No class can give an image more than keep_top_k.
                                funcs::Suppress<T>(nms_threshold, eta, keep_top_k, iou, candidates);
                              });
  for (Detections& found : images) KeepBestByClass(keep_top_k, scores.rank() == 3, &found);
  WriteDetections<T>(dev_ctx, boxes, images, out, index, counts);
  if (mark_empty && out->numel() == 0) {
    out->Resize({1, 1});
    out->set_lod({{0, 1}});
    *dev_ctx.template Alloc<T>(out) = -1;
  }
}

// A row of the IoU matrix needs only the greatest element of each earlier row, so the matrix itself
// is never stored.
template <typename T>
void DecayScores(const T* corners, T pixel, bool gaussian, T sigma, Detections* best_first) {
  CountedVector<std::pair<Box<T>, T>> earlier;
  InterruptionPoll poll;
  for (Detection& detection : *best_first) {
    poll.Count(std::ssize(earlier));
    const auto box = Box<T>::Load(corners + 4 * detection.box);
    T greatest_iou = 0;
    T decay = 1;
    for (const auto& [other, other_iou] : earlier) {
      const T iou = IoU(box, other, pixel);
      greatest_iou = std::max(greatest_iou, iou);
      if (iou == 0 && sigma >= 0) continue;  // Its decay would be 1 or more.
      decay = std::min(decay, gaussian ? std::exp((other_iou * other_iou - iou * iou) * sigma)
                                       : static_cast<T>((1.0 - iou) / (1.0 - other_iou)));
    }
    earlier.emplace_back(box, greatest_iou);
    detection.score = decay * static_cast<T>(detection.score);
  }
}

template <typename T, typename Context>
void MatrixNmsKernel(const Context& dev_ctx, const DenseTensor& boxes, const DenseTensor& scores,
                     float score_threshold, int nms_top_k, int keep_top_k, int background,
                     bool normalized, float post_threshold, bool gaussian, float sigma,
                     DenseTensor* out, DenseTensor* index, DenseTensor* counts) {
  const auto thin = [&](Detections* candidates) {
    KeepBest(nms_top_k, candidates);
    DecayScores<T>(boxes.data<T>(), normalized ? 0 : 1, gaussian, sigma, candidates);
    std::erase_if(*candidates, [&](const Detection& d) { return !(d.score > post_threshold); });
  };
  auto images = DetectByClass(dev_ctx, Scores<T>(scores, {}), score_threshold, background, thin);
  for (Detections& found : images) KeepBest(keep_top_k, &found);
  WriteDetections<T>(dev_ctx, boxes, images, out, index, counts);
}

}  // namespace

PD_REGISTER_KERNEL(multiclass_nms, CPU, ALL_LAYOUT, MulticlassNmsKernel, float, double) {}
PD_REGISTER_KERNEL(matrix_nms, CPU, ALL_LAYOUT, MatrixNmsKernel, float, double) {}

}  // namespace skiff::phi
