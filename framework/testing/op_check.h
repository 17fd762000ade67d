// Checks an operator with no test code, on cases that it finds by itself. This is what
// `skiff check-op` runs, in a child process, since a faulty kernel may crash.
#pragma once

#include <array>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "skiff/framework/program/op_desc.h"
#include "skiff/phi/core/dense_tensor.h"

#pragma GCC visibility push(default)
namespace skiff::testing {

// An operator to check, and whatever its user has fixed of its cases. The maps are by slot.
struct CaseRequest {
  std::string type;
  std::map<std::string, std::vector<phi::DDim>> shapes = {};
  std::map<std::string, phi::DataType> dtypes = {};
  std::map<std::string, std::vector<phi::DenseTensor>> values = {};
  framework::AttributeMap attrs = {};
  std::vector<phi::Place> places = {phi::CPUPlace()};
  // Is told what comes next before kernels run, so that a crash or a hang can be placed.
  std::function<void(const std::string&)> announce = [](const std::string&) {};
};

// What is checked of an operator, in the order of a report.
enum class Check {
  kInferMeta,
  kWritten,
  kGuards,
  kInputs,
  kPromises,
  kEmpty,
  kDtypes,
  kLayouts,
  kBackends,
  kThreads,
  kGradient,
};
inline constexpr int kChecks = static_cast<int>(Check::kGradient) + 1;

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
  std::vector<std::string> kernels_not_run = {};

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
