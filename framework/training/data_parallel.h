// Data parallelism: each rank computes the gradients of its part of a batch, and all add them up.
#pragma once

#include <string>
#include <vector>

#include "skiff/framework/backward/backward.h"
#include "skiff/framework/executor/executor.h"

namespace skiff::framework {

class DataParallel {
 public:
  // Rewrites a training program so that gradients are all-reduced, in buckets, each as soon as the
  // backward pass has filled it.
  DataParallel(ProgramDesc* program, const std::string& loss,
               const std::vector<Gradient>& gradients, int ring_id);

  // A new input, and the loss of the whole batch.
  const std::string& share() const { return share_; }
  const std::string& loss() const { return loss_; }

  // This rank's rows of a whole batch, with their share in its loss.
  FeedMap PartOf(const FeedMap& batch) const;

 private:
  int ring_id_;
  bool loss_is_a_sum_;  // Otherwise it is taken for a mean over the samples.
  std::string share_;
  std::string loss_;
};

}  // namespace skiff::framework
