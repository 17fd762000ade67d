#pragma once

#include "skiff/framework/inference/predictor.h"

namespace skiff::python {

// Runs without the GIL, and lets Ctrl-C end the run with KeyboardInterrupt wherever it would so end
// Python code: on the main thread, while SIGINT has Python's default handler.
void RunInterruptibly(Predictor* predictor);

}  // namespace skiff::python
