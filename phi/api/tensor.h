// The tensor of the eager API. docs/eager.md is the guide.
#pragma once

#include <memory>

#include "skiff/phi/core/dense_tensor.h"
#include "skiff/phi/core/selected_rows.h"
#include "skiff/phi/core/tensor_array.h"

namespace skiff::phi::api {
struct TensorImpl;  // Outside the pragma, which would export it.
}  // namespace skiff::phi::api

#pragma GCC visibility push(default)
namespace skiff::phi::api {

// A shared handle to a row-major tensor on any place. It knows what queued work still writes or
// reads its memory, and whatever gives out elements first waits for that work, and throws External
// if it failed. Any number of threads may read one tensor.
class Tensor {
 public:
  // Undefined. As an argument, it is an optional input that is absent.
  Tensor() = default;
  // These share the memory, on which no work may be queued. An array's elements are on the host.
  explicit Tensor(DenseTensor dense);
  explicit Tensor(SelectedRows rows);
  explicit Tensor(TensorArray array);

  bool defined() const { return impl_ != nullptr; }
  // Defined, and with memory. An empty tensor has memory.
  bool initialized() const;

  // These never wait. Like all below but copy_to, they refuse an undefined tensor.
  const MetaTensor& meta() const;
  const DDim& dims() const { return meta().dims(); }
  int64_t numel() const { return meta().numel(); }
  DataType dtype() const { return meta().dtype(); }
  Place place() const;

  // The elements of a dense tensor on the host.
  template <typename T>
  const T* data() const {
    return OnHost(/*for_writing=*/false).data<T>();
  }
  // This waits for readers too. Ask again after each use of the tensor in a call or a copy.
  template <typename T>
  T* mutable_data() {
    return OnHost(/*for_writing=*/true).data<T>();
  }

  // What it holds, with no work queued on it. The memory is shared, unless it came through DLPack
  // and lacks the alignment or the padding that a DenseTensor promises.
  DenseTensor dense() const;
  SelectedRows selected_rows() const;
  TensorArray array() const;

  // Whether the work that writes it has ended.
  bool is_ready() const;
  void wait() const;

  // As `copy`.
  Tensor copy_to(Place place, bool blocking) const;

  // For the library's own use.
  explicit Tensor(std::shared_ptr<TensorImpl> impl) : impl_(std::move(impl)) {}
  TensorImpl& impl() const;

 private:
  DenseTensor& OnHost(bool for_writing) const;

  std::shared_ptr<TensorImpl> impl_;
};

// "float32[2, 3] on gpu:0".
std::string ToString(const Tensor& tensor);

// Makes `*dst` a new tensor on `place`, with the metadata and elements of `src` and with memory of
// its own. `dst` may be `&src`; other handles to its old tensor keep that. The device at either end
// drives the copy, and unless `blocking` it is only queued there. A `src` that is undefined, or has
// no memory, gives the same. Arrays are refused.
void copy(const Tensor& src, Place place, bool blocking, Tensor* dst);

}  // namespace skiff::phi::api
#pragma GCC visibility pop
