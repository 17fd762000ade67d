#include "skiff/framework/training/batches.h"

#include <algorithm>
#include <numeric>

#include "skiff/phi/core/generator.h"

namespace skiff::framework {

int64_t CountSamples(const FeedMap& samples) {
  PADDLE_ENFORCE(!samples.empty(), errors::InvalidArgument("there are no inputs to train on"));
  const auto& [first_name, first] = *samples.begin();
  for (const auto& [name, tensor] : samples) {
    PADDLE_ENFORCE(tensor.initialized() && tensor.place().is_host() && tensor.rank() > 0 &&
                       tensor.dims()[0] > 0,
                   errors::InvalidArgument("%s holds no samples: it is %s", name, tensor));
    PADDLE_ENFORCE(tensor.lod().empty(),
                   errors::Unimplemented("%s has a LoD, and cannot be cut into batches", name));
    PADDLE_ENFORCE_EQ(tensor.dims()[0], first.dims()[0],
                      errors::InvalidArgument("%s has %d samples, but %s has %d", name,
                                              tensor.dims()[0], first_name, first.dims()[0]));
  }
  return first.dims()[0];
}

Batches::Batches(FeedMap samples, int64_t batch_size, std::optional<uint64_t> shuffle_seed)
    : samples_(std::move(samples)),
      batch_size_(batch_size),
      shuffle_seed_(shuffle_seed),
      order_(CountSamples(samples_)) {
  PADDLE_ENFORCE_GT(batch_size, 0, errors::InvalidArgument("the batch size must be at least 1"));
  std::iota(order_.begin(), order_.end(), 0);
}

// Not std::shuffle, whose order differs between standard libraries.
void Batches::Shuffle(int64_t epoch) {
  if (!shuffle_seed_ || std::exchange(shuffled_for_, epoch) == epoch) return;
  const uint64_t key = phi::RandomBits(~*shuffle_seed_, epoch);
  std::iota(order_.begin(), order_.end(), 0);
  for (size_t i = 1; i < order_.size(); ++i)
    std::swap(order_[i], order_[phi::RandomBits(key, i) % (i + 1)]);
}

FeedMap Batches::At(int64_t step) {
  PADDLE_ENFORCE_GE(step, 0, errors::InvalidArgument("there is no step %d", step));
  Shuffle(step / steps_per_epoch());
  const int64_t first = step % steps_per_epoch() * batch_size_;
  FeedMap batch;
  for (const auto& [name, all] : samples_) {
    phi::DDim dims = all.dims();
    dims[0] = std::min(batch_size_, samples() - first);
    phi::DenseTensor& rows = batch[name] = phi::DenseTensor(all.dtype(), dims);
    const int64_t row_bytes = static_cast<int64_t>(all.nbytes()) / samples();
    for (int64_t i = 0; i < dims[0]; ++i) {
      std::copy_n(all.bytes() + order_[first + i] * row_bytes, row_bytes,
                  rows.bytes() + i * row_bytes);
    }
  }
  return batch;
}

}  // namespace skiff::framework
