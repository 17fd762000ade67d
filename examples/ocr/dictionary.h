// The characters that a recognition model's classes stand for.
#pragma once

#include <string>
#include <vector>

namespace ocr {

// A text file with one character on each line, or a .yml file as Paddle 3's models have.
std::vector<std::string> ReadDictionary(const std::string& path);

// That of the folder's inference.yml, or else of its only .txt file.
std::vector<std::string> FindDictionary(const std::string& folder);

}  // namespace ocr
