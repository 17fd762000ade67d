#pragma once

#include <cstdint>
#include <random>
#include <vector>

namespace skiff::testing {

// Choices that follow from the seed alone. The standard distributions differ between libraries.
class Dice {
 public:
  explicit Dice(uint32_t seed) : engine_(seed) {}

  int Below(size_t end) { return static_cast<int>(engine_() % end); }
  int Between(int least, int most) { return least + Below(most - least + 1); }
  bool OneIn(int times) { return Below(times) == 0; }
  template <typename T>
  T OneOf(const std::vector<T>& choices) {
    return choices[Below(choices.size())];
  }

 private:
  std::mt19937 engine_;
};

}  // namespace skiff::testing
