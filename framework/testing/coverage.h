// What tests must reach: every instruction set, and every operator.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#pragma GCC visibility push(default)
namespace skiff::testing {

// The instruction sets that the vector kernels are built for and this machine has.
std::vector<std::string> SimdTargetNames();
// Calls `action` once with each of them, and names it in whatever that throws.
void ForEachSimdTarget(const std::function<void()>& action);

// OpTest notes the operators that it runs; a test that runs one in a larger program calls this.
void NoteTested(const std::string& type);
std::set<std::string> TestedOperators();

}  // namespace skiff::testing
#pragma GCC visibility pop
