#include "arrays.h"

#include <nanobind/stl/vector.h>

#include <cstring>
#include <optional>
#include <string_view>

#include "gil.h"
#include "text.h"

namespace skiff::python {
namespace {

namespace nb = nanobind;
using phi::DataType;

// To get the lock back can take 5 ms, which is longer than most copies.
template <typename Copy>
void CopyMaybeWithoutGil(size_t bytes, const Copy& copy) {
  constexpr size_t kLargeCopy = size_t{1} << 20;
  std::optional<ReleasedGil> released;
  if (bytes >= kLargeCopy) released.emplace();
  if (bytes > 0) copy();
}

nb::object MemoryViewOf(nb::handle array) {
  nb::object view = nb::steal(PyMemoryView_FromObject(array.ptr()));
  if (!view.is_valid()) throw nb::python_error();
  return view;
}

const Py_buffer& BufferOf(nb::handle memory_view) {
  return *PyMemoryView_GET_BUFFER(memory_view.ptr());
}

// The format is one letter of Python's `struct`, after a mark if the array is unaligned.
DataType DataTypeOf(const Py_buffer& buffer) {
  std::string_view format = buffer.format;
  if (format.starts_with('=') || format.starts_with('^')) format.remove_prefix(1);
  if (format == "?") return DataType::BOOL;
  if (format == "B") return DataType::UINT8;
  if (format == "b") return DataType::INT8;
  if (format == "h") return DataType::INT16;
  if (format == "H") return DataType::BFLOAT16;
  if (format == "e") return DataType::FLOAT16;
  if (format == "f") return DataType::FLOAT32;
  if (format == "d") return DataType::FLOAT64;
  PADDLE_ENFORCE(format == "i" || format == "l" || format == "q",
                 phi::errors::InvalidArgument("no dtype has the format %s", buffer.format));
  return buffer.itemsize == 4 ? DataType::INT32 : DataType::INT64;
}

// Copies all that lies under `from` in the dimensions from `axis` on. Returns the end of the copy.
template <size_t kSize>
char* Gather(const Py_buffer& buffer, int axis, const char* from, char* to) {
  const Py_ssize_t count = buffer.shape[axis];
  const Py_ssize_t stride = buffer.strides[axis];
  if (axis + 1 < buffer.ndim) {
    for (Py_ssize_t i = 0; i < count; ++i)
      to = Gather<kSize>(buffer, axis + 1, from + i * stride, to);
    return to;
  }
  for (Py_ssize_t i = 0; i < count; ++i) std::memcpy(to + i * kSize, from + i * stride, kSize);
  return to + count * kSize;
}

}  // namespace

ArrayReader::ArrayReader(const Array& array)
    : memory_view_(MemoryViewOf(array)), dtype_(DataTypeOf(BufferOf(memory_view_))) {
  const Py_buffer& buffer = BufferOf(memory_view_);
  for (int axis = 0; axis < buffer.ndim; ++axis) dims_.push_back(buffer.shape[axis]);
}

void ArrayReader::CopyTo(void* elements) const {
  const Py_buffer& buffer = BufferOf(memory_view_);
  const bool is_row_major = PyBuffer_IsContiguous(&buffer, 'C') != 0;
  CopyMaybeWithoutGil(buffer.len, [&] {
    if (is_row_major) {
      std::memcpy(elements, buffer.buf, buffer.len);
      return;
    }
    phi::VisitDataType(dtype_, [&]<typename T>() {
      Gather<sizeof(T)>(buffer, 0, static_cast<const char*>(buffer.buf),
                        static_cast<char*>(elements));
    });
  });
}

phi::DenseTensor ToTensor(const Array& array) {
  const ArrayReader reader(array);
  phi::DenseTensor tensor(reader.dtype(), reader.dims());
  reader.CopyTo(tensor.bytes());
  return tensor;
}

Array ToArray(const phi::DenseTensor& tensor) {
  const std::string dtype =
      tensor.dtype() == DataType::BFLOAT16 ? "uint16" : phi::ToString(tensor.dtype());
  auto array = nb::borrow<Array>(
      nb::module_::import_("numpy").attr("empty")(tensor.dims().ToVector(), dtype));
  void* elements = BufferOf(MemoryViewOf(array)).buf;
  CopyMaybeWithoutGil(tensor.nbytes(),
                      [&] { std::memcpy(elements, tensor.bytes(), tensor.nbytes()); });
  return array;
}

}  // namespace skiff::python
