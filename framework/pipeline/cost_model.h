// Estimates where a model's time goes, without its weights and without running it.
#pragma once

#include <vector>

#include "skiff/framework/pipeline/cuts.h"
#include "skiff/framework/pipeline/model_outline.h"

namespace skiff::framework {

// `inputs` are in the order of the model's. It throws only what importing the model does: any other
// fault is left for the stage that meets it.
Costs EstimateCosts(const ModelOutline& model, const std::vector<phi::MetaTensor>& inputs);

}  // namespace skiff::framework
