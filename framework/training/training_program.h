#pragma once

#include "skiff/framework/training/trainer.h"

namespace skiff::framework {

// Turns the model into the one whose every run is a training step. Returns the gradients of the
// parameters that it updates, as they are before clipping and decay.
std::vector<Gradient> MakeTrainingProgram(const TrainerOptions& options, Model* model);

}  // namespace skiff::framework
