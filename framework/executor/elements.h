// Looks through a host tensor's elements, in either layout, to say where something is wrong.
#pragma once

#include <string>

#include "skiff/phi/core/dense_tensor.h"

namespace skiff::framework {

// The logical index of the element at that position in memory.
phi::DDim IndexAt(const phi::MetaTensor& tensor, int64_t position);

// "4 of 6 elements differ; at [0, 1] it has 2 instead of 3", or empty if they agree. Floats may
// differ by tolerance * (|want| + the largest |want|), and NaN equals NaN.
std::string Difference(const phi::DenseTensor& got, const phi::DenseTensor& want, double tolerance);

// The position in memory of the first NaN or infinity, or -1.
int64_t FindNonFinite(const phi::DenseTensor& tensor);

}  // namespace skiff::framework
