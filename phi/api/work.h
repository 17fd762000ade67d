// Eager work on a device's stream, and what became of it.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "skiff/phi/backends/custom/stream.h"
#include "skiff/phi/core/device_context.h"

namespace skiff::phi::api {

// A kernel or a copy on the stream that DeviceContextPool has for a device.
//
// A stream reports a failure once, to whoever waits first, and does not say which work failed. So
// each place keeps a ledger, in which a failure counts against all work that was queued and not yet
// known to have succeeded. Every tensor that it may have spoiled then says so whenever it is read.
class Work {
 public:
  // Calls `queue`, and holds `used` until what that queued has ended. If it throws, that has
  // ended already. The caller has the pool's lock.
  static Work Submit(Place place, const std::function<void(const DeviceContext&)>& queue,
                     std::shared_ptr<void> used);

  Place place() const;
  // Well or not.
  bool HasEnded() const;
  void WaitForEnd() const;
  // Never waits: it throws if the work is already known to have failed.
  void ThrowIfFailed() const;
  // Throws if it failed. To learn that, it may also wait for later work on the stream.
  void Wait() const;

 private:
  class Ledger;
  Work(Ledger* ledger, int64_t number, Event done)
      : ledger_(ledger), number_(number), done_(std::move(done)) {}
  void Settle(const std::optional<EnforceNotMet>& failure) const;

  Ledger* ledger_;
  int64_t number_;  // In the stream's order, from 1.
  Event done_;
};

}  // namespace skiff::phi::api
