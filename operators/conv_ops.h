#pragma once

#include "skiff/operators/window_op_maker.h"

namespace skiff::operators {

// The attributes of convolutions over `axes` spatial axes, in the order of phi/infermeta/conv.h.
class ConvOpMakerBase : public WindowOpMaker {
 protected:
  // groups, strides, dilations, paddings, padding_algorithm, data_format.
  void AddConvAttrs(int axes);
  // The same, then output_padding and output_size.
  void AddConvTransposeAttrs(int axes);
};

}  // namespace skiff::operators
