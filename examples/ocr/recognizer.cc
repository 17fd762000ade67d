#include "recognizer.h"

#include <algorithm>
#include <opencv2/imgproc.hpp>
#include <stdexcept>
#include <utility>

namespace ocr {
namespace {

// PaddleOCR's defaults.
constexpr int kDefaultHeight = 48;
constexpr int kLeastWidth = 320;
constexpr double kVerticalAspect = 1.5;

cv::Mat Straighten(const cv::Mat& picture, const Box& box) {
  const auto length = [&](int from, int to) {
    return static_cast<float>(std::max(1, cvRound(cv::norm(box[from] - box[to]))));
  };
  const float width = std::max(length(0, 1), length(3, 2));
  const float height = std::max(length(0, 3), length(1, 2));
  const Box upright = {{{0, 0}, {width, 0}, {width, height}, {0, height}}};
  cv::Mat line;
  cv::warpPerspective(picture, line, cv::getPerspectiveTransform(box.data(), upright.data()),
                      cv::Size2f(width, height), cv::INTER_CUBIC, cv::BORDER_REPLICATE);
  if (height >= kVerticalAspect * width) cv::rotate(line, line, cv::ROTATE_90_COUNTERCLOCKWISE);
  return line;
}

cv::Mat Prepare(const cv::Mat& line, int height) {
  const int width = cvCeil(static_cast<double>(height) * line.cols / line.rows);
  cv::Mat scaled;
  cv::resize(line, scaled, {width, height});
  cv::Mat input = cv::Mat::zeros(height, std::max(width, kLeastWidth), CV_32FC3);
  scaled.convertTo(input.colRange(0, width), CV_32FC3, 2.0 / 255, -1);
  return input;
}

}  // namespace

Recognizer::Recognizer(const std::string& folder, std::vector<std::string> dictionary)
    : network_(folder, "text recognition", 3), dictionary_(std::move(dictionary)) {}

Reading Recognizer::Read(const cv::Mat& picture, const Box& box) {
  const int height = network_.declared_height() > 0 ? network_.declared_height() : kDefaultHeight;
  return Decode(network_.Run(Prepare(Straighten(picture, box), height)));
}

// One row for each slice of the line. Its classes are the blank, the dictionary, and perhaps a
// space. A character may span several slices, so only a blank separates two of the same.
Reading Recognizer::Decode(const cv::Mat& probabilities) const {
  constexpr int kBlank = 0;
  const int known = static_cast<int>(dictionary_.size());
  if (probabilities.cols != known + 1 && probabilities.cols != known + 2) {
    throw std::invalid_argument(
        cv::format("a dictionary of %d characters does not fit a model of %d classes", known,
                   probabilities.cols));
  }
  Reading reading;
  int characters = 0;
  int previous = kBlank;
  for (int slice = 0; slice < probabilities.rows; ++slice) {
    const float* row = probabilities.ptr<float>(slice);
    const auto best = static_cast<int>(std::max_element(row, row + probabilities.cols) - row);
    if (std::exchange(previous, best) == best || best == kBlank) continue;
    reading.text += best <= known ? dictionary_[best - 1] : " ";
    reading.confidence += row[best];
    ++characters;
  }
  reading.confidence /= std::max(characters, 1);
  return reading;
}

}  // namespace ocr
