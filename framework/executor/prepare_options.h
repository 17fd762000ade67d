#pragma once

#include <string>
#include <vector>

#include "skiff/phi/common/layout.h"
#include "skiff/phi/common/place.h"

#pragma GCC visibility push(default)
namespace skiff::framework {

struct PrepareOptions {
  // Off, every operator runs as written, on row-major memory: the reference for every pass.
  bool optimize = true;
  // Passes to leave out. A name that is no pass is ignored.
  std::vector<std::string> skipped_passes = {};
  // If set, every operator is asked for its kernel of this layout, whatever it would choose.
  phi::DataLayout preferred_layout = phi::DataLayout::ALL_LAYOUT;
  // The device that runs every operator that it can. Feeds and fetches are on the host all the
  // same.
  phi::Place place = phi::CPUPlace();
  // Off, an operator with no kernel on that device is refused, and does not run on the CPU.
  bool fallback = true;
  // A run fails at the first step that writes a NaN or an infinity. This is slow.
  bool check_nan = false;
  // The most bytes of tensors that the weights and one predictor may hold together. 0 is no limit.
  size_t memory_limit = 0;
  // The most seconds that Prepare, and then each run, may take. 0 is no limit.
  double timeout = 0;
};

// The passes, in the order in which they run.
std::vector<std::string> PassNames();

}  // namespace skiff::framework
#pragma GCC visibility pop
