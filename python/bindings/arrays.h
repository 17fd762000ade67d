// Between NumPy's arrays and tensors, by one copy each way. Python's buffer protocol does it, so
// that one build serves NumPy 1 and 2. NumPy has no bfloat16: as in Paddle, uint16 holds its bits.
#pragma once

#include <nanobind/nanobind.h>

#include "skiff/phi/core/dense_tensor.h"

namespace skiff::python {

// A numpy.ndarray in signatures.
class Array : public nanobind::object {
  NB_OBJECT_DEFAULT(Array, object, "numpy.typing.NDArray[typing.Any]", PyObject_CheckBuffer)
};

// The elements of an array in the machine's byte order, with any strides and alignment.
class ArrayReader {
 public:
  explicit ArrayReader(const Array& array);

  phi::DataType dtype() const { return dtype_; }
  const phi::DDim& dims() const { return dims_; }
  // In row-major order. It releases the GIL if there are many.
  void CopyTo(void* elements) const;

 private:
  nanobind::object memory_view_;
  phi::DataType dtype_;
  phi::DDim dims_;
};

phi::DenseTensor ToTensor(const Array& array);
// Of a row-major tensor on the host. It releases the GIL for a large one.
Array ToArray(const phi::DenseTensor& tensor);

}  // namespace skiff::python
