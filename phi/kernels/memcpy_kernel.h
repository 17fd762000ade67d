// Where the memcpy kernels copy to, from their `dst_place_type` and their context's place.
#pragma once

#include "skiff/phi/common/place.h"

namespace skiff::phi {

Place MemcpyDestination(int dst_place_type, Place own);
Place MemcpyH2DDestination(int dst_place_type, Place own);
Place MemcpyD2HDestination(int dst_place_type, Place own);

}  // namespace skiff::phi
