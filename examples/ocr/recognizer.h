// Reads one line of text with a CTC model, as PaddleOCR does.
#pragma once

#include <string>
#include <vector>

#include "detector.h"

namespace ocr {

struct Reading {
  std::string text;
  double confidence = 0;  // The mean probability of its characters.
};

class Recognizer {
 public:
  Recognizer(const std::string& folder, std::vector<std::string> dictionary);

  // `picture` is BGR.
  Reading Read(const cv::Mat& picture, const Box& box);

 private:
  Reading Decode(const cv::Mat& probabilities) const;

  Network network_;
  std::vector<std::string> dictionary_;
};

}  // namespace ocr
