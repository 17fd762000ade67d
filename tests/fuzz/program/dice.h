// Random choices, and the numbers that most often go wrong.
#pragma once

#include <initializer_list>
#include <iterator>
#include <random>

#include "tests/fuzz/program/sample.h"

namespace skiff::fuzz {

class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}

  int Below(size_t end) { return static_cast<int>(engine_() % end); }
  bool OneIn(int count) { return Below(count) == 0; }
  // Neither takes an empty range.
  template <typename Range>
  auto& Among(Range& range) {
    return *std::next(std::begin(range), Below(std::size(range)));
  }
  template <typename T>
  T OneOf(std::initializer_list<T> choices) {
    return Among(choices);
  }

  // Around the widths of vectors and tiles.
  int64_t Size() {
    return OneIn(2) ? Below(5)
                    : OneOf({5, 6, 7, 8, 9, 12, 15, 16, 17, 24, 31, 32, 33, 48, 65, 129});
  }
  // Its square, its double or its successor overflows something.
  int64_t Huge(bool fits_int) {
    const int bits = fits_int || OneIn(3) ? OneOf({10, 15, 16, 20, 24, 29, 30, 31, 31, 31})
                                          : OneOf({31, 32, 33, 40, 53, 58, 60, 61, 62, 63, 63});
    const bool is_largest = bits == 63 || (fits_int && bits == 31);
    return static_cast<int64_t>((uint64_t{1} << bits) - (is_largest ? 1 + OneIn(4) : Below(2)));
  }
  int64_t Integer(int64_t old, bool fits_int) {
    const auto near = static_cast<uint64_t>(old);
    switch (Below(8)) {
      case 0:
        return static_cast<int64_t>(OneOf({near + 1, near - 1, near * 2, -near}));
      case 1:
        return -1 - Below(OneOf({2, 6, 11}));
      case 2:
        return -Huge(fits_int) - Below(2);
      case 3:
      case 4:
        return Huge(fits_int);
      default:
        return Size();
    }
  }
  std::string Real() {
    return OneOf({"0",    "-0.0",  "1",    "-1",    "0.5",   "-0.5",  "2",    "1.5", "0.999",
                  "0.01", "7.3",   "100",  "-100",  "1e-9",  "1e-40", "1e5",  "3e9", "-3e9",
                  "1e19", "-1e19", "3e38", "-3e38", "1e300", "inf",   "-inf", "nan", "nan"});
  }
  std::string Dtype() {
    return OneOf({"float32", "float32", "float64", "float64", "int64", "int64", "int32", "int32",
                  "bool", "uint8", "int8", "int16", "float16", "bfloat16"});
  }

  // Drops, repeats or moves elements. `filler` is for an empty list.
  template <typename T>
  void Rearrange(std::vector<T>* list, const T& filler) {
    if (list->empty()) return list->push_back(filler);
    const T element = Among(*list);
    switch (Below(6)) {
      case 0:
        return list->resize(OneOf<size_t>({0, 1, list->size() / 2, list->size() * 2, 10}), element);
      case 1:
        return std::swap(Among(*list), Among(*list));
      case 2:
      case 3:
        list->erase(list->begin() + Below(list->size()));
        return;
      default:
        list->insert(list->begin() + Below(list->size() + 1), OneIn(2) ? element : filler);
    }
  }

 private:
  std::minstd_rand engine_;
};

}  // namespace skiff::fuzz
