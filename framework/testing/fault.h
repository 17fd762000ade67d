// What the operator test finds wrong, as opposed to what an operator refuses.
#pragma once

#include <string>
#include <string_view>

#include "skiff/framework/testing/op_check.h"
#include "skiff/phi/common/enforce.h"

namespace skiff::testing {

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

}  // namespace skiff::testing
