#pragma once

#include <mutex>
#include <vector>

namespace skiff::phi {

// Registrations wait here from static initialisation until their registry is next used, because an
// exception during static initialisation, or inside dlopen, would end the process.
template <typename Registry>
class RegistrationQueue {
 public:
  using Registration = void (*)(Registry* batch);

  void Push(Registration registration) {
    const std::lock_guard lock(mutex_);
    pending_.push_back(registration);
  }

  // Adds all that are waiting, or none. A faulty batch stays, and is reported at every use.
  Registry& Commit() {
    const std::lock_guard lock(mutex_);
    if (pending_.empty()) return registry_;
    Registry batch;
    for (Registration registration : pending_) registration(&batch);
    registry_.Merge(&batch);
    pending_.clear();
    return registry_;
  }

 private:
  std::mutex mutex_;
  std::vector<Registration> pending_;
  Registry registry_;
};

}  // namespace skiff::phi
