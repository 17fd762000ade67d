#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "skiff/framework/executor/executor.h"

#pragma GCC visibility push(default)
namespace skiff::framework {

// Cuts samples into batches. A batch follows from its step alone, so a run can resume anywhere.
class Batches {
 public:
  // Each tensor is on the host, with one sample in each row of dimension 0. With a seed, each epoch
  // takes them in a new order.
  Batches(FeedMap samples, int64_t batch_size, std::optional<uint64_t> shuffle_seed = {});

  int64_t samples() const { return std::ssize(order_); }
  // An epoch's last batch has whatever is left.
  int64_t steps_per_epoch() const { return (samples() - 1) / batch_size_ + 1; }
  // Steps count from 0, through all epochs.
  FeedMap At(int64_t step);

 private:
  void Shuffle(int64_t epoch);

  FeedMap samples_;
  int64_t batch_size_;
  std::optional<uint64_t> shuffle_seed_;
  std::vector<int64_t> order_;
  int64_t shuffled_for_ = -1;
};

// The number of rows that all the tensors have. Throws unless there is one, above 0.
int64_t CountSamples(const FeedMap& samples);

}  // namespace skiff::framework
#pragma GCC visibility pop
