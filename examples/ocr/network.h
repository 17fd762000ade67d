#pragma once

#include <memory>
#include <opencv2/core.hpp>
#include <string>

#include "skiff/framework/inference/predictor.h"

namespace ocr {

// A model that takes one picture and gives one matrix. This is all of the example's use of Skiff.
class Network {
 public:
  // `role` is for messages. The output must have `output_rank`, with all but two sizes 1.
  Network(const std::string& folder, std::string role, int output_rank);

  // The height that the model declares, or -1.
  int declared_height() const;

  // `picture` is CV_32FC3, and the result CV_32FC1.
  cv::Mat Run(const cv::Mat& picture);

 private:
  void Require(bool condition) const;

  std::string folder_;
  std::string role_;
  std::unique_ptr<skiff::Predictor> predictor_;
};

}  // namespace ocr
