#include "tools/progress.h"

#include <cstdio>
#include <numeric>

#include "tools/command.h"

namespace skiff::tools {

Progress::Progress(int64_t steps_done, int64_t total_steps, int64_t steps_per_epoch,
                   bool is_terminal)
    : first_step_(steps_done),
      total_steps_(total_steps),
      steps_per_epoch_(steps_per_epoch),
      is_terminal_(is_terminal),
      shown_step_(steps_done) {}

Progress::~Progress() {
  if (is_terminal_ && shown_step_ > first_step_) std::puts("");
}

void Progress::Show(const std::vector<float>& losses) {
  const int64_t step = std::ssize(losses);
  const Clock::time_point now = Clock::now();
  const std::chrono::milliseconds interval(is_terminal_ ? 100 : 1000);
  if (now - shown_at_ < interval && step != first_step_ + 1 && step != total_steps_) return;

  const double mean = std::accumulate(losses.begin() + shown_step_, losses.end(), 0.0) /
                      static_cast<double>(step - shown_step_);
  const double step_seconds =
      std::chrono::duration<double>(now - start_).count() / static_cast<double>(step - first_step_);
  const auto left = static_cast<int64_t>(step_seconds * static_cast<double>(total_steps_ - step));
  const std::string position =
      phi::Format("epoch %d/%d  step %d/%d", (step - 1) / steps_per_epoch_ + 1,
                  total_steps_ / steps_per_epoch_, step, total_steps_);
  std::printf("%s%s  loss %.5g  %.2f ms a step  %ld:%02ld:%02ld left%s", is_terminal_ ? "\r" : "",
              position.c_str(), mean, 1000 * step_seconds, left / 3600, left / 60 % 60, left % 60,
              is_terminal_ ? "\x1b[K" : "\n");
  std::fflush(stdout);
  shown_at_ = now;
  shown_step_ = step;
}

}  // namespace skiff::tools
