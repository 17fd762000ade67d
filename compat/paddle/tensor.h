// paddle::Tensor.
#pragma once

#include <memory>

#include "skiff/compat/paddle/values.h"

#pragma GCC visibility push(default)
namespace skiff::compat {

// A shared handle to contiguous elements on the CPU. A kernel's input is the program's own memory
// until something asks to write to it, which first makes a copy that all its handles then share.
class Tensor {
 public:
  // Undefined. Whatever needs a shape or elements refuses it.
  Tensor() = default;
  // The older way to make one, which gets its dtype and memory from mutable_data.
  explicit Tensor(const Place& place);
  Tensor(const Place& place, const IntArray& shape);

  // Out of line, which halves the code that a small operator compiles to.
  Tensor(const Tensor& other);
  Tensor(Tensor&& other) noexcept;
  Tensor& operator=(const Tensor& other);
  Tensor& operator=(Tensor&& other) noexcept;
  ~Tensor();

  bool defined() const { return impl_ != nullptr; }
  // Defined, and with memory for its shape.
  bool initialized() const;
  bool is_initialized() const { return initialized(); }
  void reset() { *this = Tensor(); }

  std::vector<int64_t> shape() const;
  const DDim& dims() const;
  DDim strides() const;
  int64_t numel() const;
  int64_t size() const { return numel(); }
  DataType dtype() const;
  DataType type() const { return dtype(); }

  // Constants, so that the compiler drops a branch for a device, with calls that would not link.
  static constexpr Place place() { return CPUPlace(); }
  static constexpr bool is_cpu() { return true; }
  static constexpr bool is_gpu() { return false; }
  static constexpr bool is_gpu_pinned() { return false; }
  static constexpr bool is_xpu() { return false; }
  static constexpr bool is_custom_device() { return false; }
  static constexpr bool is_dense_tensor() { return true; }
  static constexpr bool is_contiguous() { return true; }
  Tensor contiguous() const { return *this; }

  // These check T against the dtype, unless it is void.
  template <typename T = void>
  const T* data() const {
    return static_cast<const T*>(Read(Wanted<T>()));
  }
  template <typename T = void>
  T* data() {
    return static_cast<T*>(Write(Wanted<T>()));
  }
  // Makes T the dtype, and allocates if the present memory is too small.
  template <typename T>
  T* mutable_data(const Place& place = CPUPlace()) {
    return static_cast<T*>(Allocate(Wanted<T>(), place));
  }
  // Changes the shape alone, in all handles.
  void reshape(const IntArray& shape);

  // Rows [begin, end) of dimension 0, in the same memory.
  Tensor slice(int64_t begin, int64_t end) const;
  // These two have memory of their own.
  template <typename Ignored = void>
  Tensor copy_to(const Place& place, bool /*blocking*/ = true) const {
    return Copy(place);
  }
  Tensor cast(DataType dtype) const;
  // Takes the shape, dtype and elements of `source`.
  void copy_(const Tensor& source, const Place& place, bool blocking);

  // For the layer's own code.
  struct Impl;
  explicit Tensor(std::shared_ptr<Impl> impl);
  Impl& state() const;
  bool is_only_handle() const { return impl_.use_count() == 1; }

 private:
  template <typename T>
  static constexpr DataType Wanted() {
    constexpr DataType kType = kDataTypeOf<std::remove_cv_t<T>>;
    static_assert(kType != DataType::UNDEFINED || std::is_void_v<T>, "no dtype has such elements");
    return kType;
  }

  const void* Read(DataType wanted) const;
  void* Write(DataType wanted);
  void* Allocate(DataType dtype, const Place& place);
  Tensor Copy(const Place& place) const;

  std::shared_ptr<Impl> impl_;
};

}  // namespace skiff::compat
#pragma GCC visibility pop
