#include "network.h"

#include <stdexcept>
#include <utility>
#include <vector>

namespace ocr {

Network::Network(const std::string& folder, std::string role, size_t output_rank)
    : folder_(folder),
      role_(std::move(role)),
      output_rank_(output_rank),
      predictor_(skiff::CreatePredictor(skiff::Config(folder))) {
  const std::vector<std::string> inputs = predictor_->GetInputNames();
  Require(inputs.size() == 1 && predictor_->GetInputDesc(inputs[0]).GetShape().size() == 4 &&
          !predictor_->GetOutputNames().empty());
}

int Network::declared_height() const {
  return static_cast<int>(predictor_->GetInputDesc(predictor_->GetInputNames()[0]).GetShape()[2]);
}

cv::Mat Network::Run(const cv::Mat& picture) {
  // OpenCV interleaves the channels, and the model takes one plane after another.
  const cv::Mat planes = picture.reshape(1, picture.rows * picture.cols).t();
  const auto input = predictor_->GetInputHandle(predictor_->GetInputNames()[0]);
  input->Reshape({1, picture.channels(), picture.rows, picture.cols});
  input->CopyFromCpu(planes.ptr<float>());
  predictor_->Run();

  const auto output = predictor_->GetOutputHandle(predictor_->GetOutputNames()[0]);
  const std::vector<int> shape = output->shape();
  Require(shape.size() == output_rank_);
  cv::Mat result(shape[shape.size() - 2], shape.back(), CV_32FC1);
  Require(std::cmp_equal(result.total(), output->dense().numel()));
  output->CopyToCpu(result.ptr<float>());
  return result;
}

void Network::Require(bool condition) const {
  if (!condition) throw std::invalid_argument(folder_ + " is not a " + role_ + " model");
}

}  // namespace ocr
