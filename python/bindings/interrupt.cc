// Python's handler only notes a signal, for the main thread to act on between two bytecodes. So for
// the length of a run, another stands before it and cancels the run.
#include "interrupt.h"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <optional>
#include <thread>

#include "gil.h"

namespace skiff::python {
namespace {

namespace nb = nanobind;

struct sigaction previous;
std::atomic<Predictor*> running;
std::atomic<int> handlers_at_work;

void OnInterrupt(int signal) {
  previous.sa_handler(signal);
  ++handlers_at_work;
  if (Predictor* predictor = running) predictor->Cancel();
  --handlers_at_work;
}

bool RaisesKeyboardInterrupt() {
  if (gettid() != getpid()) return false;
  const nb::module_ signal = nb::module_::import_("_signal");
  return signal.attr("getsignal")(SIGINT).is(signal.attr("default_int_handler"));
}

class CancelOnInterrupt {
 public:
  explicit CancelOnInterrupt(Predictor* predictor) {
    struct sigaction action = {};
    sigaction(SIGINT, nullptr, &action);
    // Another library may have replaced Python's handler. Ours is there in a child that another
    // thread forked during a run.
    is_installed_ = (action.sa_flags & SA_SIGINFO) == 0 && action.sa_handler != SIG_DFL &&
                    action.sa_handler != SIG_IGN;
    if (!is_installed_) return;
    if (action.sa_handler != OnInterrupt) previous = action;
    running = predictor;
    action.sa_handler = OnInterrupt;
    sigaction(SIGINT, &action, nullptr);
  }
  CancelOnInterrupt(const CancelOnInterrupt&) = delete;
  CancelOnInterrupt& operator=(const CancelOnInterrupt&) = delete;

  ~CancelOnInterrupt() {
    if (!is_installed_) return;
    sigaction(SIGINT, &previous, nullptr);
    running = nullptr;
    // A handler may be on any thread, and must be done with the predictor before that can go.
    while (handlers_at_work > 0) std::this_thread::yield();
  }

 private:
  bool is_installed_;
};

}  // namespace

void RunInterruptibly(Predictor* predictor) {
  std::optional<CancelOnInterrupt> cancel;
  if (RaisesKeyboardInterrupt()) cancel.emplace(predictor);
  try {
    // One that came while the inputs were being set.
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    const ReleasedGil released;
    predictor->Run();
  } catch (const phi::EnforceNotMet&) {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    throw;
  }
}

}  // namespace skiff::python
