#include "skiff/framework/executor/elements.h"

#include <algorithm>
#include <cmath>

#include "skiff/phi/core/strides.h"
#include "skiff/phi/kernels/funcs/strided_loop.h"

namespace skiff::framework {
namespace {

using phi::DenseTensor;

double LargestFinite(const DenseTensor& tensor) {
  double largest = 0;
  for (int64_t i = 0; i < tensor.numel(); ++i) {
    const double size = std::abs(phi::GetElement(tensor, i).to<double>());
    if (std::isfinite(size)) largest = std::max(largest, size);
  }
  return largest;
}

bool IsClose(const phi::Scalar& got, const phi::Scalar& want, double tolerance, double scale) {
  if (!phi::IsFloating(want.dtype())) return got == want;
  const auto a = got.to<double>();
  const auto b = want.to<double>();
  if (std::isnan(b)) return std::isnan(a);
  return std::isinf(b) ? a == b : std::abs(a - b) <= tolerance * (std::abs(b) + scale);
}

phi::DDim Unravel(int64_t position, const phi::DDim& dims) {
  phi::DDim index = dims;
  for (int axis = dims.size() - 1; axis >= 0; position /= dims[axis--]) {
    index[axis] = position % dims[axis];
  }
  return index;
}

}  // namespace

phi::DDim IndexAt(const phi::MetaTensor& tensor, int64_t position) {
  const phi::DDim in_memory = Unravel(position, phi::MemoryDims(tensor));
  phi::DDim index = in_memory;
  for (int axis = 0; axis < index.size(); ++axis) index[axis] = in_memory[MemoryAxis(tensor, axis)];
  return index;
}

std::string Difference(const DenseTensor& got, const DenseTensor& want, double tolerance) {
  if (got.dtype() != want.dtype() || got.dims() != want.dims()) {
    return phi::Format("it is %s instead of %s", phi::ToString(got), phi::ToString(want));
  }
  if (got.lod() != want.lod()) {
    return phi::Format("its LoD is %s instead of %s", got.lod(), want.lod());
  }
  if (want.nbytes() == 0) return "";
  const double scale = LargestFinite(want);
  int64_t position = 0;
  int64_t wrong = 0;
  std::string first;
  const phi::funcs::StridedLoop<2> loop(want.dims(), {phi::Strides(got), phi::Strides(want)});
  loop.ForEach([&](const auto& offsets) {
    const phi::Scalar a = phi::GetElement(got, offsets[0]);
    const phi::Scalar b = phi::GetElement(want, offsets[1]);
    if (!IsClose(a, b, tolerance, scale) && wrong++ == 0) {
      first = phi::Format("at %s it has %s instead of %s", Unravel(position, want.dims()), a, b);
    }
    ++position;
  });
  return wrong == 0 ? "" : phi::Format("%d of %d elements differ; %s", wrong, position, first);
}

int64_t FindNonFinite(const DenseTensor& tensor) {
  if (!phi::IsFloating(tensor.dtype()) || tensor.numel() == 0) return -1;
  return phi::VisitDataType(tensor.dtype(), [&]<typename T>() -> int64_t {
    const T* first = tensor.data<T>();
    const T* last = first + tensor.numel();
    const T* found =
        std::find_if(first, last, [](T each) { return !std::isfinite(static_cast<double>(each)); });
    return found == last ? -1 : found - first;
  });
}

}  // namespace skiff::framework
