#include "gil.h"

#include <unistd.h>

namespace skiff::python {

ReleasedGil::~ReleasedGil() {
  try {
    PyEval_RestoreThread(state_);
  } catch (...) {
    // Python is exiting, and has called pthread_exit. To unwind further would abort the process, so
    // the thread waits for its end, as it does by itself from Python 3.14.
    while (true) pause();
  }
}

}  // namespace skiff::python
