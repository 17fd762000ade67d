#include "tests/devices/xpu/driver.h"

#include <sys/mman.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <utility>

xpu::Control* XpuControl() {
  static auto* control = new xpu::Control;
  return control;
}

namespace xpu {
namespace {

struct Block {
  int device;
  size_t size;
  std::shared_ptr<std::byte> memory;
};

struct Heap {
  std::mutex mutex;
  std::map<const std::byte*, Block> blocks;  // By address.

  // The block that has the address, and its offset there.
  std::pair<Block*, size_t> Find(const void* address) {
    const auto* byte = static_cast<const std::byte*>(address);
    auto found = blocks.upper_bound(byte);
    if (found == blocks.begin()) return {};
    --found;
    const size_t offset = byte - found->first;
    return {offset < found->second.size ? &found->second : nullptr, offset};
  }
};

Heap& TheHeap() {
  static auto* heap = new Heap;
  return *heap;
}

void Require(bool condition, const char* misuse) {
  if (condition) return;
  std::fprintf(stderr, "xpu: %s\n", misuse);
  std::abort();
}

}  // namespace

void* Allocate(int device, size_t bytes) {
  void* real = nullptr;
  if (XpuControl()->Fails(Fault::kAllocation) || posix_memalign(&real, 64, bytes) != 0) return {};
  Block block{device, bytes, {static_cast<std::byte*>(real), std::free}};
  std::memset(real, 0xff, bytes);  // NaN, to whoever reads before writing.
  // Addresses that no one else has, and through which any access faults.
  void* address = device == kPinned
                      ? real
                      : mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (address == MAP_FAILED) return {};
  XpuControl()->CountBytes(static_cast<int64_t>(bytes));
  const std::lock_guard lock(TheHeap().mutex);
  TheHeap().blocks.emplace(static_cast<std::byte*>(address), std::move(block));
  return address;
}

void Free(int device, void* address) {
  const std::lock_guard lock(TheHeap().mutex);
  const auto node = TheHeap().blocks.extract(static_cast<std::byte*>(address));
  Require(node && node.mapped().device == device, "freed what was not allocated there");
  const Block& block = node.mapped();
  Require(block.memory.use_count() == 1, "freed memory that queued work uses");
  if (device != kPinned) munmap(address, block.size);
  XpuControl()->CountBytes(-static_cast<int64_t>(block.size));
}

std::shared_ptr<void> Map(int device, const void* address, size_t bytes) {
  const std::lock_guard lock(TheHeap().mutex);
  const auto [block, offset] = TheHeap().Find(address);
  Require(block != nullptr && block->device == device && offset + bytes <= block->size,
          "work on memory that is not the device's");
  return {block->memory, block->memory.get() + offset};
}

std::shared_ptr<void> MapHost(const void* address) {
  const std::lock_guard lock(TheHeap().mutex);
  const Block* block = TheHeap().Find(address).first;
  Require(block == nullptr || block->device == kPinned, "device memory was given as the host's");
  return {block != nullptr ? block->memory : nullptr, const_cast<void*>(address)};
}

Queue::~Queue() {
  Push([this] { stopping_ = true; });
  thread_.join();
}

void Queue::Launch(Fault fault, std::string name, std::function<void()> work) {
  Push([this, fault, name = std::move(name), work = std::move(work)] {
    XpuControl()->Begin(name);
    if (XpuControl()->Fails(fault)) {
      const std::lock_guard lock(mutex_);
      failed_ = true;
    } else {
      work();
    }
    XpuControl()->End(name);
  });
}

void Queue::Push(std::function<void()> task) {
  const std::lock_guard lock(mutex_);
  tasks_.push_back(std::move(task));
  ++pushed_;
  changed_.notify_all();
}

bool Queue::Drain() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this, last = pushed_] { return ended_ >= last; });
  return !std::exchange(failed_, false);
}

void Queue::Serve() {
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    changed_.wait(lock, [this] { return !tasks_.empty(); });
    std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task();
    task = nullptr;  // It lets go of its memory before anyone hears that it has ended.
    lock.lock();
    ++ended_;
    changed_.notify_all();
  }
}

}  // namespace xpu
