// Runs code that may crash or hang in a child process.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace skiff::tools {

// A job says what it is about to do, which also shows that it has not hung.
using Announce = std::function<void(const std::string& doing)>;
using Job = std::function<int(size_t index, const Announce& announce)>;
// Stands in for a job that has ended the process: "it crashed (Segmentation fault)".
using OnDeath =
    std::function<int(size_t index, const std::string& death, const std::string& doing)>;

// The results of jobs 0 to `count`, which run in order, and in a new child after each death. One
// that is silent for `patience` seconds has hung, unless that is 0. What a job throws is thrown
// here.
std::vector<int> RunIsolated(size_t count, int patience, const Job& job, const OnDeath& on_death);

}  // namespace skiff::tools
