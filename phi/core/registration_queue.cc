#include "skiff/phi/core/registration_queue.h"

#include <algorithm>
#include <mutex>

#include "skiff/phi/common/enforce.h"
#include "skiff/phi/common/version.h"

namespace skiff::phi {
namespace {

struct Shared {
  std::recursive_mutex mutex;
  std::vector<RegistrationQueueBase*> queues;
};

Shared& TheShared() {
  static auto* shared = new Shared;
  return *shared;
}

}  // namespace

RegistryLock::RegistryLock() { TheShared().mutex.lock(); }

RegistryLock::~RegistryLock() { TheShared().mutex.unlock(); }

RegistrationQueueBase::RegistrationQueueBase() {
  const RegistryLock lock;
  TheShared().queues.push_back(this);
}

void RegistrationQueueBase::CheckVersion(std::string_view version) {
  PADDLE_ENFORCE_EQ(
      version, SKIFF_VERSION,
      errors::PreconditionNotMet("kernels or operators that were built for Skiff %s cannot join "
                                 "Skiff %s: build them again",
                                 version, SKIFF_VERSION));
}

bool RegistrationQueueBase::AnyPending() {
  const RegistryLock lock;
  return std::ranges::any_of(TheShared().queues, &RegistrationQueueBase::HasPending);
}

void RegistrationQueueBase::CommitAll() {
  const RegistryLock lock;
  for (RegistrationQueueBase* queue : TheShared().queues) queue->Stage();
  for (RegistrationQueueBase* queue : TheShared().queues) queue->Publish();
}

void RegistrationQueueBase::DiscardAll() {
  const RegistryLock lock;
  for (RegistrationQueueBase* queue : TheShared().queues) queue->Discard();
}

}  // namespace skiff::phi
