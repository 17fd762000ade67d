#include "skiff/phi/core/selected_rows.h"

#include <algorithm>

#include "skiff/phi/core/device_context.h"

namespace skiff::phi {

DenseTensor ToDense(const SelectedRows& x) {
  DenseTensor dense(x.dtype(), x.dims());
  std::fill_n(dense.bytes(), dense.nbytes(), std::byte{0});
  if (x.rows().empty()) return dense;
  const DenseTensor value = CopyTo(x.value(), CPUPlace());
  const int64_t width = value.numel() / std::ssize(x.rows());
  int64_t from = 0;
  for (const int64_t row : x.rows()) {
    for (int64_t to = row * width; to < (row + 1) * width; ++to) {
      SetElement(GetElement(dense, to).to<double>() + GetElement(value, from++).to<double>(), to,
                 &dense);
    }
  }
  return dense;
}

}  // namespace skiff::phi
