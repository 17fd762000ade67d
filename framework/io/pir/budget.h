#pragma once

#include <cstddef>

#include "skiff/phi/common/enforce.h"

namespace skiff::framework::pir {

// PIR refers to a value by its number, where a ProgramDesc spells out its names or its elements. So
// a long name or list that is used many times could grow with the square of the file's size. The
// translation counts the bytes that it spells out, and stops at a multiple of the file's.
class Budget {
 public:
  explicit Budget(size_t file_size) : left_(kFloor + kGrowth * file_size) {}

  void Spend(size_t bytes) {
    PADDLE_ENFORCE_LE(bytes, left_,
                      phi::errors::ResourceExhausted(
                          "the program repeats long names or lists so often that it would grow to "
                          "over %d times the size of its file",
                          kGrowth));
    left_ -= bytes;
  }

 private:
  static constexpr size_t kFloor = size_t{16} << 20;
  static constexpr size_t kGrowth = 16;

  size_t left_;
};

}  // namespace skiff::framework::pir
