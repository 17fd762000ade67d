#include "skiff/phi/core/registration_queue.h"

#include <algorithm>
#include <mutex>

#include "skiff/phi/common/enforce.h"
#include "skiff/phi/common/fork.h"
#include "skiff/phi/common/version.h"

namespace skiff::phi {
namespace {

struct Shared {
  ForkSafe<std::recursive_mutex> mutex;
  std::vector<RegistrationQueueBase*> queues;
  int transactions = 0;  // They nest if a plug-in loads another.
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

void RegistrationQueueBase::CommitPending() {
  const RegistryLock lock;
  if (TheShared().transactions > 0 || !HasPending()) return;
  Stage();
  Publish();
}

void CheckBuiltFor(std::string_view version) {
  PADDLE_ENFORCE_EQ(
      version, SKIFF_VERSION,
      errors::PreconditionNotMet("kernels or operators that were built for Skiff %s cannot join "
                                 "Skiff %s: build them again",
                                 version, SKIFF_VERSION));
}

RegistryTransaction::RegistryTransaction() {
  // So that what is pending from now on is the plug-in's own.
  for (RegistrationQueueBase* queue : TheShared().queues) queue->CommitPending();
  ++TheShared().transactions;
}

RegistryTransaction::~RegistryTransaction() {
  if (--TheShared().transactions > 0) return;
  for (RegistrationQueueBase* queue : TheShared().queues) queue->Discard();
}

bool RegistryTransaction::empty() const {
  return std::ranges::none_of(TheShared().queues, &RegistrationQueueBase::HasPending);
}

void RegistryTransaction::Commit() {
  for (RegistrationQueueBase* queue : TheShared().queues) queue->Stage();
  for (RegistrationQueueBase* queue : TheShared().queues) queue->CheckStaged();
  for (RegistrationQueueBase* queue : TheShared().queues) queue->Publish();
}

}  // namespace skiff::phi
