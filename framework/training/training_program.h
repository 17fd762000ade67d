#pragma once

#include "skiff/framework/training/trainer.h"

namespace skiff::framework {

// Turns the model into the one whose every run is a training step.
void MakeTrainingProgram(const TrainerOptions& options, Model* model);

}  // namespace skiff::framework
