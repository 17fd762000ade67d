#pragma once

#include <string>

#include "skiff/framework/executor/step.h"

namespace skiff::framework {

// PrepareOptions::check_nan, for one run of one step. It is made before the step runs, since that
// may write over its inputs.
class NanCheck {
 public:
  NanCheck(const Step& step, const phi::DeviceContext& dev_ctx);

  // Throws if the step has written a NaN or an infinity.
  void CheckOutputs() const;

 private:
  const Step& step_;
  const phi::DeviceContext& dev_ctx_;
  std::string about_inputs_;  // A line for each that holds one already, or may.
  bool inputs_hold_one_ = false;
};

}  // namespace skiff::framework
