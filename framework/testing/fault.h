// What the operator test finds wrong, as opposed to what an operator refuses.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "skiff/phi/common/enforce.h"

#pragma GCC visibility push(default)
namespace skiff::testing {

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

class Fault : public phi::EnforceNotMet {
 public:
  template <typename... Args>
  Fault(Check check, std::string_view format, const Args&... args)
      : EnforceNotMet(phi::ErrorCode::kPreconditionNotMet, phi::Format(format, args...)),
        check_(check) {}

  Check check() const { return check_; }

 private:
  Check check_;
};

// Empty if `action` throws phi::EnforceNotMet and the POSIX extended regular expression occurs in
// its message. Otherwise, what happened instead.
std::string MissingRefusal(const std::function<void()>& action, const std::string& pattern);

}  // namespace skiff::testing
#pragma GCC visibility pop
