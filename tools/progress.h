#pragma once

#include <chrono>
#include <cstdint>
#include <vector>

namespace skiff::tools {

// Tells how far training is: on a terminal in one line that it rewrites, and elsewhere in a line
// each second.
class Progress {
 public:
  Progress(int64_t steps_done, int64_t total_steps, int64_t steps_per_epoch, bool is_terminal);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  // After each step, with all losses so far.
  void Show(const std::vector<float>& losses);

 private:
  using Clock = std::chrono::steady_clock;

  int64_t first_step_;
  int64_t total_steps_;
  int64_t steps_per_epoch_;
  bool is_terminal_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point shown_at_ = start_;
  int64_t shown_step_;
};

}  // namespace skiff::tools
