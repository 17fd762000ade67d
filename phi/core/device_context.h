// What a kernel is given to work with: a place, its memory, and a way to run on it.
#pragma once

#include "skiff/phi/core/dense_tensor.h"
#include "skiff/phi/core/scratch.h"

namespace skiff::phi {

// A context serves one caller at a time, and belongs to no thread.
class DeviceContext {
 public:
  explicit DeviceContext(Allocator& allocator) : allocator_(allocator), scratch_(allocator) {}
  DeviceContext(const DeviceContext&) = delete;
  DeviceContext& operator=(const DeviceContext&) = delete;
  virtual ~DeviceContext() = default;

  Place GetPlace() const { return allocator_.place(); }
  Allocator& allocator() const { return allocator_; }
  ScratchStack& scratch() const { return scratch_; }

  // Memory for an output whose dims and dtype are set: the slot that the executor planned if that
  // is large enough, or else the allocator's.
  std::byte* Alloc(DenseTensor* out) const { return out->Reserve(allocator_, out->nbytes()); }
  template <typename T>
  T* Alloc(DenseTensor* out) const {
    Alloc(out);
    return out->data<T>();
  }

 private:
  Allocator& allocator_;
  mutable ScratchStack scratch_;
};

// Uninitialised temporary memory that lasts as long as the guard. Take it before ParallelFor, one
// share for each worker, and not inside.
class ScratchGuard {
 public:
  explicit ScratchGuard(const DeviceContext& dev_ctx)
      : stack_(dev_ctx.scratch()), mark_(stack_.used()) {}
  ScratchGuard(const ScratchGuard&) = delete;
  ScratchGuard& operator=(const ScratchGuard&) = delete;
  ~ScratchGuard() { stack_.PopTo(mark_); }

  template <typename T>
  T* Alloc(int64_t count) {
    PADDLE_ENFORCE_GE(count, 0, errors::InvalidArgument("a scratch size is negative"));
    return static_cast<T*>(stack_.Push(MultiplyDims(count, sizeof(T))));
  }

 private:
  ScratchStack& stack_;
  size_t mark_;
};

// The context type that kernels of a backend take. Each backend specialises it.
template <Backend kBackend>
struct ContextOf {
  using type = DeviceContext;
};

// Gives `dst` the metadata and elements of `src`, in memory of its own on the context's place.
// An unset `src` leaves `dst` unset.
void Copy(const DeviceContext& dev_ctx, const DenseTensor& src, DenseTensor* dst);

}  // namespace skiff::phi
