#pragma once

#include <csignal>
#include <initializer_list>

namespace skiff::phi {

// Threads that are started while it lasts never take a signal that is sent to the process, so the
// host's handlers and its sigwait see them all. Faults and the profiler's ticks still arrive, since
// they concern the thread itself.
class ScopedBlockSignals {
 public:
  ScopedBlockSignals() {
    sigset_t blocked;
    sigfillset(&blocked);
    for (int own : {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGPROF, SIGSEGV, SIGSYS, SIGTRAP}) {
      sigdelset(&blocked, own);
    }
    pthread_sigmask(SIG_BLOCK, &blocked, &callers_mask_);
  }
  ScopedBlockSignals(const ScopedBlockSignals&) = delete;
  ScopedBlockSignals& operator=(const ScopedBlockSignals&) = delete;
  ~ScopedBlockSignals() { pthread_sigmask(SIG_SETMASK, &callers_mask_, nullptr); }

 private:
  sigset_t callers_mask_;
};

}  // namespace skiff::phi
