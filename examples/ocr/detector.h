// Finds lines of text with a DB (differentiable binarization) model, as PaddleOCR does.
#pragma once

#include <array>
#include <vector>

#include "network.h"

namespace ocr {

// Clockwise from the top left corner.
using Box = std::array<cv::Point2f, 4>;

class Detector {
 public:
  explicit Detector(const std::string& folder) : network_(folder, "text detection", 4) {}

  // `picture` is BGR. The boxes are in reading order: by rows, and then from the left.
  std::vector<Box> Detect(const cv::Mat& picture);

 private:
  Network network_;
};

}  // namespace ocr
