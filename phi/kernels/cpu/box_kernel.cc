#include "skiff/phi/infermeta/box.h"

#include <array>

#include "skiff/phi/kernels/cpu/common.h"
#include "skiff/phi/kernels/funcs/box.h"

namespace skiff::phi {
namespace {

using funcs::Box;

struct PriorBoxPlan : KernelPlan {
  struct Size {
    double width;
    double height;
  };
  std::vector<Size> priors;  // Of one cell, in pixels.
  Size step;
  std::vector<float> variances;
  float offset;
  bool clip;
};

PriorBoxPlan PlanPriorBox(const CPUContext& /*dev_ctx*/, const DenseTensor& input,
                          const DenseTensor& image, const std::vector<float>& min_sizes,
                          const std::vector<float>& max_sizes,
                          const std::vector<float>& aspect_ratios,
                          const std::vector<float>& variances, bool flip, bool clip, float step_w,
                          float step_h, float offset, bool max_second, DenseTensor* /*boxes*/,
                          DenseTensor* /*box_variances*/) {
  PriorBoxPlan plan = {{}, {}, {step_w, step_h}, variances, offset, clip};
  if (step_w == 0 || step_h == 0) {
    plan.step = {static_cast<double>(image.dims()[3]) / static_cast<double>(input.dims()[3]),
                 static_cast<double>(image.dims()[2]) / static_cast<double>(input.dims()[2])};
  }
  const std::vector<float> ratios = PriorAspectRatios(aspect_ratios, flip);
  for (size_t i = 0; i < min_sizes.size(); ++i) {
    for (double ratio : ratios) {
      plan.priors.push_back({min_sizes[i] * std::sqrt(ratio), min_sizes[i] / std::sqrt(ratio)});
    }
    if (max_sizes.empty()) continue;
    const double side = std::sqrt(double{min_sizes[i] * max_sizes[i]});
    plan.priors.insert(plan.priors.end() - (max_second ? std::ssize(ratios) - 1 : 0), {side, side});
  }
  return plan;
}

template <typename T, typename Context>
void PriorBoxKernel(const Context& dev_ctx, const DenseTensor& input, const DenseTensor& image,
                    const PriorBoxPlan& plan, DenseTensor* boxes, DenseTensor* variances) {
  T* out = dev_ctx.template Alloc<T>(boxes);
  T* variance = dev_ctx.template Alloc<T>(variances);
  const auto fraction = [&](T pixels, int axis) {
    const T value = pixels / static_cast<T>(image.dims()[axis]);
    return plan.clip ? std::clamp<T>(value, 0, 1) : value;
  };
  for (int64_t row = 0; row < input.dims()[2]; ++row) {
    const T y = (static_cast<T>(row) + plan.offset) * static_cast<T>(plan.step.height);
    for (int64_t column = 0; column < input.dims()[3]; ++column) {
      const T x = (static_cast<T>(column) + plan.offset) * static_cast<T>(plan.step.width);
      for (const auto& [width, height] : plan.priors) {
        const auto box = Box<T>::Around(x, y, static_cast<T>(width), static_cast<T>(height), 0);
        *out++ = fraction(box.xmin, 3);
        *out++ = fraction(box.ymin, 2);
        *out++ = fraction(box.xmax, 3);
        *out++ = fraction(box.ymax, 2);
        variance = std::copy_n(plan.variances.begin(), 4, variance);
      }
    }
  }
}

// Paddle counts the last pixel in the prior's centre, but not in the target's.
template <typename T>
void EncodeBox(const Box<T>& target, const Box<T>& prior, const T* unit, T pixel, T* out) {
  out[0] = ((target.xmin + target.xmax) / 2 - prior.CenterX(pixel)) / prior.Width(pixel) / unit[0];
  out[1] = ((target.ymin + target.ymax) / 2 - prior.CenterY(pixel)) / prior.Height(pixel) / unit[1];
  out[2] = std::log(std::abs(target.Width(pixel) / prior.Width(pixel))) / unit[2];
  out[3] = std::log(std::abs(target.Height(pixel) / prior.Height(pixel))) / unit[3];
}

template <typename T, typename Context>
void BoxCoderKernel(const Context& dev_ctx, const DenseTensor& priors,
                    const DenseTensor* prior_variances, const DenseTensor& targets,
                    BoxCoding coding, bool normalized, int axis, const std::vector<float>& variance,
                    DenseTensor* out) {
  std::array<T, 4> common_unit = {1, 1, 1, 1};
  std::copy(variance.begin(), variance.end(), common_unit.begin());
  const T pixel = normalized ? 0 : 1;
  const int64_t columns = out->dims()[1];
  T* results = dev_ctx.template Alloc<T>(out);
  dev_ctx.ParallelFor(out->numel() / 4, 32, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      const int64_t index = coding == BoxCoding::kDecode && axis == 1 ? i / columns : i % columns;
      const auto prior = Box<T>::Load(priors.data<T>() + 4 * index);
      const T* unit = prior_variances ? prior_variances->data<T>() + 4 * index : common_unit.data();
      if (coding == BoxCoding::kEncode) {
        const auto target = Box<T>::Load(targets.data<T>() + 4 * (i / columns));
        EncodeBox(target, prior, unit, pixel, results + 4 * i);
      } else {
        const T* d = targets.data<T>() + 4 * i;
        prior.Adjusted(unit[0] * d[0], unit[1] * d[1], unit[2] * d[2], unit[3] * d[3], pixel)
            .Store(results + 4 * i);
      }
    }
  });
}

template <typename T>
T Sigmoid(T x) {
  return 1 / (1 + std::exp(-x));
}

template <typename T, typename Context>
void YoloBoxKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor& image_sizes,
                   const std::vector<int>& anchors, int classes, float threshold,
                   int downsample_ratio, bool clip, float scale_x_y, bool iou_aware,
                   float iou_factor, DenseTensor* boxes, DenseTensor* scores) {
  const int64_t anchor_count = std::ssize(anchors) / 2;
  const int64_t rows = x.dims()[2];
  const int64_t columns = x.dims()[3];
  const DDim strides = Strides(x);
  T* all_boxes = dev_ctx.template Alloc<T>(boxes);
  T* all_scores = dev_ctx.template Alloc<T>(scores);
  const auto center = [&](int64_t cell, T logit) {
    return static_cast<T>(cell) + Sigmoid(logit) * scale_x_y - (scale_x_y - 1) / 2;
  };

  const auto decode_row = [&](int64_t image, int64_t anchor, int64_t row, T* box, T* score) {
    const auto height = GetElement(image_sizes, 2 * image).to<T>();
    const auto width = GetElement(image_sizes, 2 * image + 1).to<T>();
    const T cell_height = height / static_cast<T>(rows);
    const T cell_width = width / static_cast<T>(columns);
    const T anchor_width = cell_width * anchors[2 * anchor] / downsample_ratio;
    const T anchor_height = cell_height * anchors[2 * anchor + 1] / downsample_ratio;
    const int64_t first_channel = (iou_aware ? anchor_count : 0) + anchor * (int64_t{classes} + 5);
    std::fill_n(box, columns * 4, T{0});
    std::fill_n(score, columns * classes, T{0});
    for (int64_t column = 0; column < columns; ++column, box += 4, score += classes) {
      const T* cell = x.data<T>() + image * strides[0] + row * strides[2] + column * strides[3];
      const auto field = [&](int64_t i) { return cell[(first_channel + i) * strides[1]]; };
      T confidence = Sigmoid(field(4));
      if (iou_aware) {
        const T iou = Sigmoid(cell[anchor * strides[1]]);
        confidence = std::pow(confidence, T{1} - iou_factor) * std::pow(iou, T{iou_factor});
      }
      if (confidence < threshold) continue;
      auto found =
          Box<T>::Around(center(column, field(0)) * cell_width, center(row, field(1)) * cell_height,
                         std::exp(field(2)) * anchor_width, std::exp(field(3)) * anchor_height, 0);
      if (clip) {
        found = {std::max(T{0}, found.xmin), std::max(T{0}, found.ymin),
                 std::min(width - 1, found.xmax), std::min(height - 1, found.ymax)};
      }
      found.Store(box);
      for (int64_t c = 0; c < classes; ++c) score[c] = confidence * Sigmoid(field(5 + c));
    }
  };
  dev_ctx.ParallelFor(x.dims()[0] * anchor_count * rows, columns * (int64_t{classes} + 32),
                      [&](int64_t begin, int64_t end) {
                        for (int64_t i = begin; i < end; ++i) {
                          decode_row(i / rows / anchor_count, i / rows % anchor_count, i % rows,
                                     all_boxes + i * columns * 4,
                                     all_scores + i * columns * classes);
                        }
                      });
}

}  // namespace

PD_REGISTER_KERNEL(prior_box, CPU, ALL_LAYOUT, PriorBoxKernel, float, double) {
  kernel->SetPlanner(PlanPriorBox);
}
PD_REGISTER_KERNEL(box_coder, CPU, ALL_LAYOUT, BoxCoderKernel, float, double) {}
PD_REGISTER_KERNEL(yolo_box, CPU, ALL_LAYOUT, YoloBoxKernel, float, double) {}
PD_REGISTER_KERNEL(yolo_box, CPU, NHWC, YoloBoxKernel, float) {
  kernel->OutputAt(0).SetDataLayout(DataLayout::NCHW);
  kernel->OutputAt(1).SetDataLayout(DataLayout::NCHW);
}

}  // namespace skiff::phi
