// A program as it trains, and as it is deployed.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "skiff/framework/program/program_desc.h"

namespace skiff::framework {

// Makes dropout drop, and batch norms use each batch's statistics and update their running ones.
// A batch norm whose scale is frozen stays as it is.
void SwitchToTraining(const std::set<std::string>& frozen, ProgramDesc* program);

// Only what computes `outputs`, in test mode, with a feed for each of `inputs` that it still needs.
ProgramDesc PruneForInference(const ProgramDesc& program, const std::vector<VarDesc>& inputs,
                              const std::vector<std::string>& outputs);

}  // namespace skiff::framework
