// Reads the text in a picture with PaddleOCR's detection and recognition models.
#include <cstdio>
#include <map>
#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>
#include <stdexcept>

#include "dictionary.h"
#include "recognizer.h"

namespace ocr {
namespace {

constexpr const char* kUsage =
    R"(Usage: ocr PICTURE --det DIR --rec DIR [--dict FILE] [--output FILE]

  --det DIR      A PaddleOCR detection model.
  --rec DIR      A PaddleOCR recognition model.
  --dict FILE    Its characters. Default: the inference.yml or the .txt file in its folder.
  --output FILE  Where to draw the boxes. Default: boxes.png.)";

constexpr double kLeastConfidence = 0.5;

struct Options {
  std::string picture;
  std::string det;
  std::string rec;
  std::string dict;
  std::string output = "boxes.png";
};

Options ParseOptions(int argc, char** argv) {
  Options options;
  const std::map<std::string, std::string*> flags = {{"--det", &options.det},
                                                     {"--rec", &options.rec},
                                                     {"--dict", &options.dict},
                                                     {"--output", &options.output}};
  for (int i = 1; i < argc; ++i) {
    const std::string word = argv[i];
    if (flags.contains(word) && i + 1 < argc) {
      *flags.at(word) = argv[++i];
    } else if (!word.starts_with('-') && options.picture.empty()) {
      options.picture = word;
    } else {
      throw std::invalid_argument("'" + word + "' is not expected\n" + kUsage);
    }
  }
  if (options.picture.empty() || options.det.empty() || options.rec.empty()) {
    throw std::invalid_argument(std::string("a picture, --det and --rec are needed\n") + kUsage);
  }
  return options;
}

void ReadPicture(const Options& options) {
  const cv::Mat picture = cv::imread(options.picture, cv::IMREAD_COLOR);
  if (picture.empty()) throw std::invalid_argument("cannot read the picture " + options.picture);
  if (!cv::haveImageWriter(options.output)) {
    throw std::invalid_argument(options.output + " has no picture's extension, such as .png");
  }
  Detector detector(options.det);
  Recognizer recognizer(options.rec, options.dict.empty() ? FindDictionary(options.rec)
                                                          : ReadDictionary(options.dict));

  cv::Mat drawing = picture.clone();
  for (const Box& box : detector.Detect(picture)) {
    const Reading reading = recognizer.Read(picture, box);
    if (reading.confidence < kLeastConfidence) continue;
    std::printf("%.2f\t%s\n", reading.confidence, reading.text.c_str());
    const cv::Scalar red(0, 0, 255);
    cv::polylines(drawing, std::vector<cv::Point>(box.begin(), box.end()), true, red, 2);
  }
  if (!cv::imwrite(options.output, drawing))
    throw std::runtime_error("cannot write " + options.output);
  std::fflush(stdout);
  std::fprintf(stderr, "The boxes are drawn in %s\n", options.output.c_str());
}

}  // namespace
}  // namespace ocr

int main(int argc, char** argv) try {
  if (argc == 2 && std::string(argv[1]) == "--help") {
    std::puts(ocr::kUsage);
  } else {
    ocr::ReadPicture(ocr::ParseOptions(argc, argv));
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "ocr: %s\n", error.what());
  return 1;
}
