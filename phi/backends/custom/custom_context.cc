#include "skiff/phi/backends/custom/custom_context.h"

#include <deque>
#include <mutex>

namespace skiff::phi {

struct CustomContext::Held {
  struct Batch {
    Event done;
    std::vector<DenseTensor> tensors;
  };

  std::mutex mutex;
  std::deque<Batch> batches;  // In the stream's order.
};

CustomContext::CustomContext(Place place)
    : DeviceContext(GetAllocator(place)), held_(std::make_unique<Held>()), stream_(place) {}

CustomContext::~CustomContext() = default;

void CustomContext::Wait() const {
  std::deque<Held::Batch> ending;  // Freed on the way out, also if the work has failed.
  {
    const std::lock_guard lock(held_->mutex);
    ending.swap(held_->batches);
  }
  stream_.Wait();
}

void CustomContext::KeepAlive(std::vector<DenseTensor> tensors) const {
  try {
    const std::lock_guard lock(held_->mutex);
    std::deque<Held::Batch>& batches = held_->batches;
    while (!batches.empty() && batches.front().done.HasHappened()) batches.pop_front();
    batches.push_back({stream_.Record(), std::move(tensors)});
  } catch (const EnforceNotMet&) {
    Wait();  // Without an event, that is the only way to be sure.
    throw;
  }
}

}  // namespace skiff::phi
