// Shows a handwritten digit, and what a small convolutional network takes it for.
#include <algorithm>
#include <array>
#include <cstdio>
#include <fstream>
#include <random>
#include <stdexcept>
#include <string>

#include "skiff/framework/inference/predictor.h"

namespace {

constexpr int kSide = 8;
constexpr int kDigits = 10;
using Image = std::array<float, size_t{kSide} * kSide>;  // 0 is paper and 1 is ink.
using Probabilities = std::array<float, kDigits>;

Probabilities Classify(const std::string& folder, const Image& image) {
  const auto predictor = skiff::CreatePredictor(skiff::Config(folder));
  const auto input = predictor->GetInputHandle("image");
  input->Reshape({1, 1, kSide, kSide});
  input->CopyFromCpu(image.data());
  predictor->Run();
  Probabilities probabilities;
  predictor->GetOutputHandle(predictor->GetOutputNames()[0])->CopyToCpu(probabilities.data());
  return probabilities;
}

// Line n of the file is a picture of n that training never saw, in 17 shades.
Image ReadSample(const std::string& path, int digit) {
  std::ifstream file(path);
  Image image;
  for (int line = 0; line <= digit; ++line) {
    for (float& pixel : image) {
      if (!(file >> pixel)) throw std::runtime_error("cannot read a sample from " + path);
      pixel /= 16;
    }
  }
  return image;
}

void Draw(const Image& image) {
  constexpr std::array kShades = {"  ", "░░", "▒▒", "▓▓", "██"};
  for (size_t i = 0; i < image.size(); ++i) {
    const auto shade = static_cast<size_t>(std::clamp(image[i] * kShades.size(), 0.0F, 4.0F));
    std::printf("%s%s", i % kSide == 0 ? "\n  " : "", kShades[shade]);
  }
  std::printf("\n\n");
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string choice = argc > 2 ? argv[2] : std::to_string(std::random_device()() % kDigits);
  if (argc < 2 || argc > 3 || choice.size() != 1 || choice[0] < '0' || choice[0] > '9') {
    throw std::invalid_argument("expected the example's folder, and perhaps a digit from 0 to 9");
  }
  const std::string folder = argv[1];
  const Image image = ReadSample(folder + "/samples.txt", choice[0] - '0');
  const Probabilities probabilities = Classify(folder, image);
  const auto* best = std::max_element(probabilities.begin(), probabilities.end());
  Draw(image);
  std::printf("Skiff reads this as %td, with probability %.3f.\n", best - probabilities.begin(),
              *best);
} catch (const std::exception& error) {
  std::fprintf(stderr, "digits: %s\n", error.what());
  return 1;
}
