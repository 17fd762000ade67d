#pragma once

#include <set>

#include "skiff/framework/testing/case_program.h"
#include "skiff/framework/testing/guarded_call.h"

namespace skiff::testing {

// What guarded runs have reached, for a report that must say what they have not.
struct Reach {
  std::set<const phi::Kernel*> kernels;
  std::map<std::string, std::set<std::string>> promises;  // "MayOverwrite", by operator.
};

struct GuardedResult {
  Tensors fetches;  // On the host, and row-major.
  // Of the program's first operator.
  const phi::Kernel* kernel = nullptr;
  phi::Place place = {};
};

// Prepares the program as the executor does, and then calls each kernel several times on guarded
// memory that is filled in different ways. Throws a Fault unless it writes all of its outputs and
// nothing else, reads nothing undefined, agrees with its InferMeta and keeps its maker's promises.
GuardedResult RunGuarded(const CaseProgram& program, const framework::PrepareOptions& options,
                         Reach* reach = nullptr);

// Random operators draw from it in all runs of a test.
inline constexpr uint64_t kTestSeed = 1;

}  // namespace skiff::testing
