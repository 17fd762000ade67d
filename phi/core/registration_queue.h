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

// What the loader of plug-ins sees of every queue. A queue must last as long as the process.
class RegistrationQueueBase {
 public:
  static bool AnyPending();
  // Adds all that are waiting, in every queue, or none.
  static void CommitAll();
  static void DiscardAll();

 protected:
  RegistrationQueueBase();
  virtual ~RegistrationQueueBase() = default;

  // Throws unless a registration that was built for this version of Skiff can run.
  static void CheckVersion(std::string_view version);

 private:
  virtual bool HasPending() const = 0;
  // Runs the pending registrations into a batch, and throws if that could not be merged.
  virtual void Stage() = 0;
  virtual void Publish() = 0;
  virtual void Discard() = 0;
};

template <typename Registry>
class RegistrationQueue final : public RegistrationQueueBase {
 public:
  using Registration = void (*)(Registry* batch);

  void Push(Registration registration, const char* version) {
    const RegistryLock lock;
    pending_.push_back({registration, version});
  }

  // Adds all that are waiting, or none. A faulty batch stays, and is reported at every use.
  Registry& Commit() {
    const RegistryLock lock;
    if (HasPending()) {
      Stage();
      Publish();
    }
    return registry_;
  }

  // For a registration that builds on an earlier one, and so runs while a batch is staged.
  const Registry& committed() const { return registry_; }

 private:
  struct Pending {
    Registration registration;
    const char* version;
  };

  bool HasPending() const override { return !pending_.empty(); }

  void Stage() override {
    batch_ = Registry();
    for (const Pending& pending : pending_) CheckVersion(pending.version);
    for (const Pending& pending : pending_) pending.registration(&batch_);
    registry_.CheckIsNew(batch_);
  }

  void Publish() override {
    registry_.Merge(&batch_);
    Discard();
  }

  void Discard() override {
    batch_ = Registry();
    pending_.clear();
  }

  std::vector<Pending> pending_;
  Registry batch_;
  Registry registry_;
};

}  // namespace skiff::phi
