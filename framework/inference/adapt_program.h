#pragma once

#include "skiff/framework/inference/config.h"
#include "skiff/framework/program/program_desc.h"

namespace skiff::framework {

// Adds the config's further outputs, and puts random operators into test mode.
void AdaptForInference(const Config& config, ProgramDesc* program);

}  // namespace skiff::framework
