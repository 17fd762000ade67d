#pragma once

#include <vector>

#include "skiff/operators/common.h"
#include "skiff/phi/infermeta/window.h"

namespace skiff::operators {

// The attributes of an operator that slides a window over `axes` spatial axes.
class WindowOpMaker : public OpProtoAndCheckerMaker {
 protected:
  void AddStridesAttr(int axes) {
    AddAttr<std::vector<int>>("strides", "The distance between windows, on each spatial axis.")
        .HasSize({axes})
        .AtLeast(1)
        .SetDefault(std::vector<int>(axes, 1));
  }

  void AddDilationsAttr(int axes) {
    AddAttr<std::vector<int>>("dilations", "The distance between a window's taps.")
        .HasSize({axes})
        .AtLeast(1)
        .SetDefault(std::vector<int>(axes, 1));
  }

  // paddings, then padding_algorithm.
  void AddPaddingAttrs(int axes) {
    AddAttr<std::vector<int>>("paddings", "One for each spatial axis, or two: before and after.")
        .HasSize({axes, 2 * axes})
        .AtLeast(0)
        .SetDefault(std::vector<int>(axes, 0));
    AddAttr<phi::PaddingAlgorithm>("padding_algorithm",
                                   "VALID does not pad. SAME pads so that ceil(size / stride) "
                                   "windows fit, and ignores any dilation.")
        .InEnum({{"EXPLICIT", phi::PaddingAlgorithm::kExplicit},
                 {"SAME", phi::PaddingAlgorithm::kSame},
                 {"VALID", phi::PaddingAlgorithm::kValid}})
        .SetDefault(phi::PaddingAlgorithm::kExplicit);
  }
};

}  // namespace skiff::operators
