// Registrations wait in a queue from static initialisation until their registry is next used,
// because an exception during static initialisation, or inside dlopen, would end the process.
#pragma once

#include <string_view>
#include <vector>

namespace skiff::phi {

// Guards all registries, since one thread may load a plug-in while another prepares a model. It can
// be taken again by the thread that has it.
class RegistryLock {
 public:
  RegistryLock();
  RegistryLock(const RegistryLock&) = delete;
  RegistryLock& operator=(const RegistryLock&) = delete;
  ~RegistryLock();
};

// Throws unless what was built for this version of Skiff can run.
void CheckBuiltFor(std::string_view version);

// The loading of one plug-in. While it lasts, registrations only wait, and the registries show what
// they had before. Whatever has not been committed by its end is dropped.
class RegistryTransaction {
 public:
  RegistryTransaction();
  ~RegistryTransaction();

  bool empty() const;
  // Adds all that are waiting, in every queue, or none.
  void Commit();

 private:
  RegistryLock lock_;
};

// What a transaction sees of every queue. A queue must last as long as the process.
class RegistrationQueueBase {
 protected:
  RegistrationQueueBase();
  virtual ~RegistrationQueueBase() = default;

  // Unless a transaction is open. A faulty batch stays, and is reported at every use.
  void CommitPending();

 private:
  friend class RegistryTransaction;

  virtual bool HasPending() const = 0;
  // Runs the pending registrations into a batch, and throws if that could not be merged.
  virtual void Stage() = 0;
  virtual void CheckStaged() const = 0;
  virtual void Publish() = 0;
  virtual void Discard() = 0;
};

template <typename Registry>
class RegistrationQueue final : public RegistrationQueueBase {
 public:
  using Registration = void (*)(Registry* batch);
  // Sees a plug-in's batch when every queue has staged its own, and throws to refuse them all. This
  // is how a higher layer has its say.
  using Check = void (*)(const Registry& batch);

  explicit RegistrationQueue(Check check = nullptr) : check_(check) {}

  void Push(Registration registration, const char* version) {
    const RegistryLock lock;
    pending_.push_back({registration, version});
  }

  // Adds all that are waiting, or none.
  Registry& Commit() {
    CommitPending();
    return registry_;
  }

  // For a registration that builds on an earlier one, and so runs while a batch is staged.
  const Registry& committed() const { return registry_; }
  const Registry& staged() const { return batch_; }

 private:
  struct Pending {
    Registration registration;
    const char* version;
  };

  bool HasPending() const override { return !pending_.empty(); }

  void Stage() override {
    batch_ = Registry();
    for (const Pending& pending : pending_) CheckBuiltFor(pending.version);
    for (const Pending& pending : pending_) pending.registration(&batch_);
    registry_.CheckIsNew(batch_);
  }

  void CheckStaged() const override {
    if (check_ != nullptr) check_(batch_);
  }

  void Publish() override {
    registry_.Merge(&batch_);
    Discard();
  }

  void Discard() override {
    batch_ = Registry();
    pending_.clear();
  }

  Check check_;
  std::vector<Pending> pending_;
  Registry batch_;
  Registry registry_;
};

}  // namespace skiff::phi
