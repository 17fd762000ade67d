#include "detector.h"

#include <algorithm>
#include <cmath>
#include <opencv2/imgproc.hpp>
#include <optional>

namespace ocr {
namespace {

// PaddleOCR's defaults.
constexpr double kLongestSide = 960;
constexpr int kSideMultiple = 32;
constexpr float kPixelThreshold = 0.3F;
constexpr float kBoxThreshold = 0.6F;
constexpr float kUnclipRatio = 1.5F;
constexpr float kThinnestCore = 3;

cv::Mat Prepare(const cv::Mat& picture) {
  const double ratio = std::min(1.0, kLongestSide / std::max(picture.rows, picture.cols));
  const auto fit = [ratio](int side) {
    return std::max(1, cvRound(side * ratio / kSideMultiple)) * kSideMultiple;
  };
  cv::Mat input;
  cv::resize(picture, input, {fit(picture.cols), fit(picture.rows)});
  input.convertTo(input, CV_32FC3, 1.0 / 255);
  // These are ImageNet's figures for RGB, but the models were trained with them applied to BGR.
  cv::subtract(input, cv::Scalar(0.485, 0.456, 0.406), input);
  cv::divide(input, cv::Scalar(0.229, 0.224, 0.225), input);
  return input;
}

Box Corners(const cv::RotatedRect& rectangle) {
  Box box;
  rectangle.points(box.data());
  std::sort(box.begin(), box.end(), [](auto a, auto b) { return a.x < b.x; });
  if (box[0].y > box[1].y) std::swap(box[0], box[1]);
  if (box[2].y > box[3].y) std::swap(box[2], box[3]);
  return {box[0], box[2], box[3], box[1]};
}

double MeanInside(const Box& box, const cv::Mat& probability) {
  const std::vector<cv::Point> polygon(box.begin(), box.end());
  const cv::Rect bounds = cv::boundingRect(polygon) & cv::Rect({}, probability.size());
  cv::Mat mask = cv::Mat::zeros(bounds.size(), CV_8UC1);
  cv::fillPoly(mask, std::vector<std::vector<cv::Point>>{polygon}, 1, cv::LINE_8, 0, -bounds.tl());
  return cv::mean(probability(bounds), mask)[0];
}

// The model marks only the core of a line, so that neighbours stay apart. This grows it back.
std::optional<Box> BoxAround(const std::vector<cv::Point>& contour, const cv::Mat& probability) {
  cv::RotatedRect rectangle = cv::minAreaRect(contour);
  const cv::Size2f core = rectangle.size;
  if (std::min(core.width, core.height) < kThinnestCore ||
      MeanInside(Corners(rectangle), probability) < kBoxThreshold) {
    return std::nullopt;
  }
  const float margin = kUnclipRatio * core.area() / (2 * (core.width + core.height));
  rectangle.size += cv::Size2f(2 * margin, 2 * margin);
  return Corners(rectangle);
}

float Middle(const Box& box) { return (box[0].y + box[2].y) / 2; }
float Height(const Box& box) { return box[3].y - box[0].y; }

void SortForReading(std::vector<Box>* boxes) {
  std::sort(boxes->begin(), boxes->end(),
            [](const Box& a, const Box& b) { return Middle(a) < Middle(b); });
  for (auto row = boxes->begin(); row != boxes->end();) {
    const auto next_row = std::find_if(row + 1, boxes->end(), [&](const Box& box) {
      return Middle(box) - Middle(*row) > std::min(Height(box), Height(*row)) / 2;
    });
    std::sort(row, next_row, [](const Box& a, const Box& b) { return a[0].x < b[0].x; });
    row = next_row;
  }
}

}  // namespace

std::vector<Box> Detector::Detect(const cv::Mat& picture) {
  const cv::Mat probability = network_.Run(Prepare(picture));
  std::vector<std::vector<cv::Point>> contours;
  cv::findContours(probability > kPixelThreshold, contours, cv::RETR_LIST, cv::CHAIN_APPROX_SIMPLE);

  const auto rescale = [](float position, int from, int to) {
    return std::clamp<float>(std::round(position * to / from), 0, to - 1);
  };
  std::vector<Box> boxes;
  for (const auto& contour : contours) {
    std::optional<Box> box = BoxAround(contour, probability);
    if (!box) continue;
    for (cv::Point2f& corner : *box) {
      corner = {rescale(corner.x, probability.cols, picture.cols),
                rescale(corner.y, probability.rows, picture.rows)};
    }
    boxes.push_back(*box);
  }
  SortForReading(&boxes);
  return boxes;
}

}  // namespace ocr
