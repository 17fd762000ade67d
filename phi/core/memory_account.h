// Memory is counted before it is taken: against the limit of this thread's Budget, if it has one,
// and against what the machine has left. Both refuse with ResourceExhausted.
#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <vector>

namespace skiff::phi {

class DenseTensor;

// The bytes that are held under one limit. Safe to use from any thread.
class MemoryAccount {
 public:
  MemoryAccount(size_t limit, size_t held) : limit_(limit), held_(held) {}

  void Charge(size_t bytes);
  void Refund(size_t bytes) { held_ -= bytes; }
  size_t held() const { return held_; }

 private:
  size_t limit_;
  std::atomic<size_t> held_;
};

// Counts some bytes for as long as it lives. It stays with the budget under which it first had any.
class MemoryClaim {
 public:
  enum class Kind {
    kFromHost,
    kLimitOnly,  // It is a device's, or the host has already given it.
  };

  explicit MemoryClaim(size_t bytes = 0, Kind kind = Kind::kFromHost) : kind_(kind) {
    Resize(bytes);
  }
  MemoryClaim(MemoryClaim&& other) noexcept;
  MemoryClaim& operator=(MemoryClaim&&) = delete;
  ~MemoryClaim() { Shrink(0); }

  void Resize(size_t bytes) {
    if (bytes > bytes_) Grow(bytes);
    if (bytes < bytes_) Shrink(bytes);
  }

 private:
  void Grow(size_t bytes);
  void Shrink(size_t bytes) noexcept;

  Kind kind_;
  size_t bytes_ = 0;
  std::shared_ptr<MemoryAccount> account_;
};

// The claim lasts for as long as the tensor's present memory.
void ClaimWith(MemoryClaim claim, DenseTensor* tensor);

// For memory that is about to be taken outside any allocator, and will be claimed once it is there.
void CheckRoomFor(size_t count, size_t element_size);

// A kernel's temporary list, whose length depends on data. It must not outlive the kernel's call.
template <typename T>
struct CountingAllocator;
template <typename T>
using CountedVector = std::vector<T, CountingAllocator<T>>;

void* AllocateCounted(size_t bytes);
void FreeCounted(void* memory, size_t bytes) noexcept;

template <typename T>
struct CountingAllocator {
  using value_type = T;

  CountingAllocator() = default;
  template <typename Other>
  explicit CountingAllocator(const CountingAllocator<Other>& /*other*/) {}
  bool operator==(const CountingAllocator&) const = default;

  // NOLINTBEGIN(readability-identifier-naming): the standard library's names.
  T* allocate(size_t count) { return static_cast<T*>(AllocateCounted(count * sizeof(T))); }
  void deallocate(T* memory, size_t count) { FreeCounted(memory, count * sizeof(T)); }
  // NOLINTEND(readability-identifier-naming)
};

}  // namespace skiff::phi
