#include "skiff/phi/core/memory_account.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "skiff/phi/common/enforce.h"
#include "skiff/phi/core/budget.h"
#include "skiff/phi/core/dense_tensor.h"
#include "skiff/phi/core/system_memory.h"

namespace skiff::phi {
namespace {

// Above this, sums of sizes could overflow. No machine has that much.
constexpr size_t kLargestRequest = SIZE_MAX >> 16;

// Linux grants more than it has, and kills a process when the pages are touched. So it is asked
// what is left. That takes a tenth of a millisecond, and is done only as the total grows.
class HostTotal {
 public:
  void Add(size_t bytes) {
    // Counted only once it is granted, or one thread's absurd request would fail the others'.
    size_t held = held_;
    do {
      if (held + bytes > granted_) AskSystem(held + bytes, bytes);
    } while (!held_.compare_exchange_strong(held, held + bytes));
  }

  void Subtract(size_t bytes) {
    const size_t held = held_ -= bytes;
    if (granted_ > held + kStep) granted_ = held + kStep;
  }

 private:
  // `held` is the total with those bytes.
  void AskSystem(size_t held, size_t bytes) {
    const SystemMemory system = ReadSystemMemory();
    const size_t left = system.available - std::min(system.available, kLeftForOthers);
    // What was allocated earlier and is still untouched counts as available too.
    const size_t needed = std::max(bytes, held - std::min(held, system.touched));
    PADDLE_ENFORCE_LE(needed, left,
                      errors::ResourceExhausted(
                          "out of memory: cannot allocate %d bytes, since %s has only %d left",
                          bytes, system.bound_by, left - std::min(left, needed - bytes)));
    granted_ = held + std::min(kStep, (left - needed) / 2);
  }

  static constexpr size_t kStep = size_t{32} << 20;
  static constexpr size_t kLeftForOthers = size_t{16} << 20;

  std::atomic<size_t> held_ = 0;
  std::atomic<size_t> granted_ = kStep;  // The total may reach this without asking again.
};

constinit HostTotal host_total;

MemoryAccount* CurrentAccount() {
  return Budget::Current() != nullptr ? Budget::Current()->account().get() : nullptr;
}

void Charge(MemoryAccount* account, MemoryClaim::Kind kind, size_t bytes) {
  PADDLE_ENFORCE_LE(bytes, kLargestRequest,
                    errors::ResourceExhausted("out of memory: cannot allocate %d bytes", bytes));
  if (account != nullptr) account->Charge(bytes);
  try {
    if (kind == MemoryClaim::Kind::kFromHost) host_total.Add(bytes);
  } catch (...) {
    if (account != nullptr) account->Refund(bytes);
    throw;
  }
}

void Refund(MemoryAccount* account, MemoryClaim::Kind kind, size_t bytes) {
  if (account != nullptr) account->Refund(bytes);
  if (kind == MemoryClaim::Kind::kFromHost) host_total.Subtract(bytes);
}

}  // namespace

void MemoryAccount::Charge(size_t bytes) {
  size_t held = held_;
  do {
    PADDLE_ENFORCE_LE(
        held + bytes, limit_,
        errors::ResourceExhausted("cannot allocate %d bytes: %d are in use, and the memory limit "
                                  "is %d",
                                  bytes, held, limit_));
  } while (!held_.compare_exchange_weak(held, held + bytes));
}

MemoryClaim::MemoryClaim(MemoryClaim&& other) noexcept
    : kind_(other.kind_),
      bytes_(std::exchange(other.bytes_, 0)),
      account_(std::move(other.account_)) {}

void MemoryClaim::Grow(size_t bytes) {
  if (bytes_ == 0) account_ = Budget::Current() != nullptr ? Budget::Current()->account() : nullptr;
  Charge(account_.get(), kind_, bytes - bytes_);
  bytes_ = bytes;
}

void MemoryClaim::Shrink(size_t bytes) noexcept {
  if (bytes < bytes_) Refund(account_.get(), kind_, std::exchange(bytes_, bytes) - bytes);
}

void ClaimWith(MemoryClaim claim, DenseTensor* tensor) {
  DenseTensor memory = *tensor;
  memory.set_lod({});
  tensor->Adopt(
      std::make_shared<std::pair<DenseTensor, MemoryClaim>>(std::move(memory), std::move(claim)),
      tensor->bytes(), tensor->nbytes(), tensor->place());
}

void CheckRoomFor(size_t count, size_t element_size) {
  size_t bytes = 0;
  const MemoryClaim claim(__builtin_mul_overflow(count, element_size, &bytes) ? SIZE_MAX : bytes);
}

void* AllocateCounted(size_t bytes) {
  Charge(CurrentAccount(), MemoryClaim::Kind::kFromHost, bytes);
  try {
    return operator new(bytes);
  } catch (...) {
    FreeCounted(nullptr, bytes);
    throw;
  }
}

void FreeCounted(void* memory, size_t bytes) noexcept {
  operator delete(memory);
  Refund(CurrentAccount(), MemoryClaim::Kind::kFromHost, bytes);
}

}  // namespace skiff::phi
