#pragma once

#include <string>
#include <vector>

#include "skiff/framework/executor/step_info.h"

namespace skiff::tools {

// What a step worked on: "1x3x8x8, 4x3x3x3 -> 1x4x6x6", with any dtype but float32.
std::string DescribeShapes(const framework::StepEvent& event);

// A file in Chrome's trace format, which Perfetto opens, with one track for each lane.
class Trace {
 public:
  static constexpr size_t kMostEvents = 20'000;

  // Events beyond kMostEvents are dropped.
  void Add(const framework::StepEvent& event);
  size_t size() const { return events_.size(); }
  void Write(const std::string& path, const std::vector<framework::StepInfo>& steps) const;

 private:
  std::vector<framework::StepEvent> events_;
};

}  // namespace skiff::tools
