#pragma once

#include <string>
#include <vector>

#include "skiff/phi/common/layout.h"

namespace skiff::framework {

struct PrepareOptions {
  // Off, every operator runs as written, on row-major memory: the reference for every pass.
  bool optimize = true;
  // Passes to leave out. A name that is no pass is ignored.
  std::vector<std::string> skipped_passes = {};
  // If set, every operator is asked for its kernel of this layout, whatever it would choose.
  phi::DataLayout preferred_layout = phi::DataLayout::ALL_LAYOUT;
};

// The passes, in the order in which they run.
std::vector<std::string> PassNames();

}  // namespace skiff::framework
