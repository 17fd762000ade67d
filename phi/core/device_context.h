// What a kernel is given to work with: a place, its memory, and a way to run on it.
#pragma once

#include "skiff/phi/core/dense_tensor.h"
#include "skiff/phi/core/generator.h"
#include "skiff/phi/core/scratch.h"

#pragma GCC visibility push(default)
namespace skiff::phi {

class CommContext;

// A context serves one caller at a time, and belongs to no thread.
class DeviceContext {
 public:
  explicit DeviceContext(Allocator& allocator) : allocator_(allocator), scratch_(*this) {}
  DeviceContext(const DeviceContext&) = delete;
  DeviceContext& operator=(const DeviceContext&) = delete;
  virtual ~DeviceContext() = default;

  Place GetPlace() const { return allocator_.place(); }
  Allocator& allocator() const { return allocator_; }
  ScratchStack& scratch() const { return scratch_; }
  Generator& generator() const { return generator_; }
  // The group of processes that `ring_id` names. Throws if there is none.
  CommContext& GetCommContext(int ring_id) const;

  // Returns when all that was queued on it has ended. On the host, nothing is ever queued.
  virtual void Wait() const = 0;
  // Within its own place, in order with its other work. The ranges are the same or do not overlap.
  virtual void CopyBytes(std::byte* to, const std::byte* from, size_t size) const = 0;

  // Memory for an output whose dims and dtype are set: the slot that the executor planned if that
  // is large enough, or else the allocator's.
  std::byte* Alloc(DenseTensor* out) const { return out->Reserve(allocator_, out->nbytes()); }
  template <typename T>
  T* Alloc(DenseTensor* out) const {
    Alloc(out);
    return out->data<T>();
  }
  // For an output that a device's kernel has declared to be on the CPU.
  template <typename T>
  T* HostAlloc(DenseTensor* out) const {
    out->Reserve(HostAllocator(), out->nbytes());
    return out->data<T>();
  }

 private:
  Allocator& allocator_;
  mutable ScratchStack scratch_;
  mutable Generator generator_;
};

// Uninitialised temporary memory that lasts as long as the guard. Take it before ParallelFor, one
// share for each worker, and not inside. On a device, it lasts for all work queued until then.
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

// Gives `dst` the metadata and elements of `src`, in memory of its own on `dst_place`. An unset
// `src` leaves `dst` unset. If the context is that of the device at either end, the copy follows
// the work on its stream, and unless `blocking` it is only queued there: the memory of both tensors
// is held until it ends, and the caller must Wait before it reads `dst` or writes `src` elsewhere.
// With any other context, it is complete on return.
void Copy(const DeviceContext& dev_ctx, const DenseTensor& src, Place dst_place, bool blocking,
          DenseTensor* dst);
// For kernels: to the context's own place, in order with its other work.
void Copy(const DeviceContext& dev_ctx, const DenseTensor& src, DenseTensor* dst);
// A new tensor, complete on return.
DenseTensor CopyTo(const DenseTensor& src, Place place);

}  // namespace skiff::phi
#pragma GCC visibility pop
