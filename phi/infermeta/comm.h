// The rules of collectives, which eager calls on a CommContext share with the operators.
#pragma once

#include "skiff/phi/core/ddim.h"

namespace skiff::phi {

void CheckReduceType(int reduce_type);
// Of `ranks` tensors joined along dim 0.
DDim GatheredDims(const DDim& dims, int ranks);
// Of one of `ranks` equal blocks of dim 0.
DDim ScatteredDims(const DDim& dims, int ranks);

}  // namespace skiff::phi
