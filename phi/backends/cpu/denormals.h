#pragma once

#include <cstdint>

#include "skiff/phi/common/float_mode.h"

namespace skiff::phi {

// While it lasts, this thread's arithmetic takes denormal numbers as zero, and so do the workers
// that it hands jobs to. Paddle does the same: some cores take a hundred times as long over them.
// The rest of the mode is the default.
class ScopedFlushDenormals {
 public:
  ScopedFlushDenormals();
  ScopedFlushDenormals(const ScopedFlushDenormals&) = delete;
  ScopedFlushDenormals& operator=(const ScopedFlushDenormals&) = delete;
  ~ScopedFlushDenormals();

 private:
  uint64_t callers_mode_;
  ScopedDefaultFloatMode default_mode_;
};

bool FlushesDenormals();

}  // namespace skiff::phi
