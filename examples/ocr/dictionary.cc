#include "dictionary.h"

#include <yaml-cpp/yaml.h>

#include <filesystem>
#include <fstream>
#include <stdexcept>

namespace ocr {
namespace {

namespace fs = std::filesystem;

// Empty if the file has none.
std::vector<std::string> FromYaml(std::istream& file) {
  std::vector<std::string> characters;
  for (const YAML::Node& character : YAML::Load(file)["PostProcess"]["character_dict"]) {
    characters.push_back(character.as<std::string>());
  }
  return characters;
}

std::vector<std::string> FromLines(std::istream& file) {
  std::vector<std::string> characters;
  for (std::string line; std::getline(file, line);) {
    if (line.ends_with('\r')) line.pop_back();
    characters.push_back(line);
  }
  return characters;
}

}  // namespace

std::vector<std::string> ReadDictionary(const std::string& path) {
  std::ifstream file(path);
  std::vector<std::string> characters = path.ends_with(".yml") ? FromYaml(file) : FromLines(file);
  if (characters.empty()) throw std::invalid_argument("cannot read a dictionary from " + path);
  return characters;
}

std::vector<std::string> FindDictionary(const std::string& folder) {
  std::ifstream settings(fs::path(folder) / "inference.yml");
  if (auto characters = FromYaml(settings); !characters.empty()) return characters;

  std::vector<fs::path> texts;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.path().extension() == ".txt") texts.push_back(entry.path());
  }
  if (texts.size() != 1) {
    throw std::invalid_argument(folder +
                                (texts.empty() ? " has no dictionary" : " has several .txt files") +
                                "; name the dictionary with --dict");
  }
  return ReadDictionary(texts[0]);
}

}  // namespace ocr
