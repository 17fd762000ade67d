#include "skiff/phi/core/generator.h"

#include <atomic>

namespace skiff::phi {

Generator::Generator() {
  static std::atomic<uint64_t> made = 0;
  seed_ = RandomBits(0, made++);
}

}  // namespace skiff::phi
