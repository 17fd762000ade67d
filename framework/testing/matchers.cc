// Making tensors for a test, and judging its results.

#include <algorithm>
#include <random>

#include "skiff/framework/executor/elements.h"
#include "skiff/framework/testing/op_test.h"

namespace skiff::testing {

DenseTensor Iota(const DDim& dims, double first, double step) {
  DenseTensor tensor(DataType::FLOAT32, dims);
  for (int64_t i = 0; i < tensor.numel(); ++i) {
    tensor.data<float>()[i] = static_cast<float>(first + step * static_cast<double>(i));
  }
  return tensor;
}

DenseTensor Random(const DDim& dims, int seed, float low, float high) {
  DenseTensor tensor(DataType::FLOAT32, dims);
  std::mt19937 engine(seed);
  float* elements = tensor.data<float>();
  // Not uniform_real_distribution, whose values differ between standard libraries.
  for (int64_t i = 0; i < tensor.numel(); ++i) {
    elements[i] = low + (high - low) * static_cast<float>(engine() >> 8) * 0x1p-24F;
  }
  return tensor;
}

DenseTensor Converted(const DenseTensor& tensor, DataType dtype) {
  DenseTensor result(dtype, tensor.dims());
  result.set_lod(tensor.lod());
  if (dtype == tensor.dtype() && tensor.place().is_host()) {
    std::copy_n(tensor.bytes(), tensor.nbytes(), result.bytes());
    return result;
  }
  for (int64_t i = 0; i < tensor.numel(); ++i) SetElement(GetElement(tensor, i), i, &result);
  return result;
}

DenseTensor WithLoD(DenseTensor tensor, const Longs& offsets) {
  tensor.set_lod({offsets});
  return tensor;
}

std::string Mismatch(const DenseTensor& got, const DenseTensor& want, double tolerance) {
  DenseTensor compared = got;
  if (want.lod().empty()) compared.set_lod({});
  return framework::Difference(compared, want, tolerance);
}

}  // namespace skiff::testing
