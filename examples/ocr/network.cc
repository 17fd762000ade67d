#include "network.h"

#include <stdexcept>
#include <utility>
#include <vector>

#include "skiff/framework/io/model.h"

namespace ocr {

Network::Network(const std::string& folder, std::string role, int output_rank)
    : folder_(folder), role_(std::move(role)) {
  // Two folders are easily swapped, and the wrong model would fail deep inside with a riddle.
  skiff::framework::Model model = skiff::framework::LoadModel(folder);
  const auto starts_with_rank = [&](const std::vector<std::string>& names, int rank) {
    const auto* var = names.empty() ? nullptr : model.program.Block(0).FindVar(names[0]);
    return var != nullptr && var->GetShape().size() == rank;
  };
  Require(starts_with_rank(model.program.GetFeedTargetNames(), 4) &&
          starts_with_rank(model.program.GetFetchTargetNames(), output_rank));
  predictor_ = std::make_unique<skiff::Predictor>(std::move(model), skiff::Config());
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
  Require(shape.size() >= 2);
  cv::Mat result(shape[shape.size() - 2], shape.back(), CV_32FC1);
  Require(std::cmp_equal(result.total(), output->dense().numel()));
  output->CopyToCpu(result.ptr<float>());
  return result;
}

void Network::Require(bool condition) const {
  if (!condition) throw std::invalid_argument(folder_ + " is not a " + role_ + " model");
}

}  // namespace ocr
