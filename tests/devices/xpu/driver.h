// A simulated accelerator, in the place of a vendor's driver. The host cannot reach its memory, and
// each of its streams is a thread. It ends the process on a misuse that real hardware would answer
// with a wrong result.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include "tests/devices/xpu/control.h"

namespace xpu {

inline constexpr int kDevices = 2;
inline constexpr int kPinned = -1;  // In the place of a device's number.

// Null if there is no memory.
void* Allocate(int device, size_t bytes);
void Free(int device, void* address);

// The real memory behind a range of addresses. While the result lives, the memory counts as in use.
std::shared_ptr<void> Map(int device, const void* address, size_t bytes);
// The same for host memory, pinned or not.
std::shared_ptr<void> MapHost(const void* address);

class Queue {
 public:
  explicit Queue(int device) : device_(device), thread_(&Queue::Serve, this) {}
  ~Queue();

  int device() const { return device_; }
  // Work that tests can see, delay, hold and fail.
  void Launch(Fault fault, std::string name, std::function<void()> work);
  void Push(std::function<void()> task);
  // Returns when all that was pushed has ended. False if any work has failed since the last call.
  bool Drain();

 private:
  void Serve();

  int device_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> tasks_;
  int64_t pushed_ = 0;
  int64_t ended_ = 0;
  bool failed_ = false;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace xpu

// What Skiff holds for a stream, and hands back to the kernels.
struct SkiffStream : xpu::Queue {
  using Queue::Queue;
};
