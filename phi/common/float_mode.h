#pragma once

#include <cfenv>

namespace skiff::phi {

// While it lasts, this thread rounds to nearest and traps on nothing, whatever the host has set.
// Otherwise another rounding would change answers, and an overflow could end the process.
class ScopedDefaultFloatMode {
 public:
  ScopedDefaultFloatMode() {
    fegetmode(&callers_mode_);
    fesetmode(FE_DFL_MODE);
  }
  ScopedDefaultFloatMode(const ScopedDefaultFloatMode&) = delete;
  ScopedDefaultFloatMode& operator=(const ScopedDefaultFloatMode&) = delete;
  ~ScopedDefaultFloatMode() { fesetmode(&callers_mode_); }

 private:
  femode_t callers_mode_;
};

}  // namespace skiff::phi
