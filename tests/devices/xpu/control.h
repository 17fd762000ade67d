// What tests can do to the test device, and see of it. A real plug-in has nothing like this.
//
// Queued work has a name: a kernel's is its own, and a copy's is its direction and its bytes, as in
// "h2d 24", "d2h 24" or "d2d 24".
#pragma once

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <random>
#include <string>
#include <thread>
#include <vector>

namespace xpu {

enum class Fault {
  kAllocation,  // Of device or pinned memory.
  kCopyStart,   // The copy is refused at once.
  kCopy,        // The copy is queued, and fails later.
  kKernel,
  kEvent,
  kStream,
};

// Safe to use from any thread.
class Control {
 public:
  // Opens the gate, ends delays and faults, and clears the log.
  void Reset() {
    const Lock lock(mutex_);
    settings_ = {};
    log_.clear();
    changed_.notify_all();
  }

  // Each piece of work sleeps for a random time, up to this.
  void Delay(std::chrono::microseconds longest) {
    const Lock lock(mutex_);
    settings_.longest_delay = longest;
  }

  // Work whose name starts like this begins, and then waits until the gate is opened.
  void CloseGate(const std::string& prefix) {
    const Lock lock(mutex_);
    settings_.gate = prefix;
    changed_.notify_all();
  }
  void OpenGate() { CloseGate(""); }

  // The next `successes` of that kind succeed, and all later ones fail until Reset.
  void FailAfter(Fault fault, int successes) {
    const Lock lock(mutex_);
    settings_.fault = fault;
    settings_.successes_left = successes;
  }

  // "begin relu", "end relu", in the order in which they happened on all streams.
  std::vector<std::string> Log() const {
    const Lock lock(mutex_);
    return log_;
  }
  // Returns when the log has the entry. The limit only turns a hang into a failure.
  [[nodiscard]] bool AwaitEntry(const std::string& entry) const {
    Lock lock(mutex_);
    return changed_.wait_for(lock, std::chrono::minutes(1),
                             [&] { return std::ranges::count(log_, entry) != 0; });
  }

  // Device and pinned memory that Skiff has taken from the plug-in and not given back.
  int64_t live_bytes() const {
    const Lock lock(mutex_);
    return live_bytes_;
  }

  // The rest is for the device.
  bool Fails(Fault fault) {
    const Lock lock(mutex_);
    if (fault != settings_.fault || settings_.successes_left < 0) return false;
    if (settings_.successes_left == 0) return true;
    --settings_.successes_left;
    return false;
  }
  void CountBytes(int64_t change) {
    const Lock lock(mutex_);
    live_bytes_ += change;
  }
  void Begin(const std::string& work) {
    Lock lock(mutex_);
    log_.push_back("begin " + work);
    changed_.notify_all();
    changed_.wait(lock,
                  [&] { return settings_.gate.empty() || !work.starts_with(settings_.gate); });
    const std::chrono::microseconds delay(random_() % (settings_.longest_delay.count() + 1));
    lock.unlock();
    std::this_thread::sleep_for(delay);
  }
  void End(const std::string& work) {
    const Lock lock(mutex_);
    log_.push_back("end " + work);
    changed_.notify_all();
  }

 private:
  using Lock = std::unique_lock<std::mutex>;

  struct Settings {
    std::chrono::microseconds longest_delay{0};
    std::string gate;
    Fault fault = Fault::kAllocation;
    int successes_left = -1;  // Without end.
  };

  mutable std::mutex mutex_;
  mutable std::condition_variable changed_;
  Settings settings_;
  std::vector<std::string> log_;
  std::minstd_rand random_;
  int64_t live_bytes_ = 0;
};

}  // namespace xpu

// The module's one Control.
extern "C" xpu::Control* XpuControl();
