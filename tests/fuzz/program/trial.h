#pragma once

#include <string>

#include "tests/fuzz/program/sample.h"

namespace skiff::fuzz {

// Prepares the sample with passes on, as a Predictor, and with passes off, on an Executor. Each
// runs twice and then with the second shape. Returns the first refusal, which is empty if there was
// none, and ends the process if anything is wrong but a refusal.
std::string TrySample(const Sample& sample);

}  // namespace skiff::fuzz
