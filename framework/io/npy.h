// NumPy's .npy files, in format versions 1 to 3. NumPy has no bfloat16: as in Paddle, its bits are
// stored as uint16.
#pragma once

#include <string>
#include <string_view>

#include "skiff/phi/core/dense_tensor.h"

#pragma GCC visibility push(default)
namespace skiff::framework {

// The array as a row-major tensor, whatever its order and byte order in the file. If a dtype is
// `wanted`, the file may hold that, float64 for float32, or integers of any width whose values fit.
// Anything else throws InvalidArgument.
phi::DenseTensor ParseNpy(std::string_view bytes, phi::DataType wanted = phi::DataType::UNDEFINED);
phi::DenseTensor LoadNpy(const std::string& path, phi::DataType wanted = phi::DataType::UNDEFINED);

// `tensor` is row-major. Its LoD is not stored.
std::string SerializeNpy(const phi::DenseTensor& tensor);
// The file appears whole or not at all.
void SaveNpy(const std::string& path, const phi::DenseTensor& tensor);

}  // namespace skiff::framework
#pragma GCC visibility pop
