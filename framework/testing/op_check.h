// Checks an operator with no test code, on cases that it finds by itself.
#pragma once

#include <array>

#include "skiff/framework/testing/draft.h"
#include "skiff/framework/testing/fault.h"

#pragma GCC visibility push(default)
namespace skiff::testing {

struct Finding {
  enum class Result { kNotChecked, kPassed, kFault };

  Result result = Result::kNotChecked;
  std::string text;  // What holds, what is wrong and in which case, or why it was not checked.
};

struct OpReport {
  // If set, the operator cannot be run alone, and the rest is empty.
  std::string why_not_checked = {};
  int cases = 0;
  std::string first_case = {};
  std::array<Finding, kChecks> findings = {};
  Names kernels_not_run = {};

  bool HasFault() const;
};

// "guards".
const char* NameOf(Check check);

// The operator by which `type` is checked: a gradient operator's is its forward one.
std::string CheckedThrough(const std::string& type);

// Throws if it finds no case that the operator accepts.
OpReport CheckOperator(const CaseRequest& request);

}  // namespace skiff::testing
#pragma GCC visibility pop
