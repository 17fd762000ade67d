// What a communication library does for a CommContext. MPI is one, in plugins/mpi. Another, such as
// a device's own, implements this and calls CommContext::Adopt.
#pragma once

#include <memory>
#include <vector>

#include "skiff/phi/distributed/comm_context.h"

#pragma GCC visibility push(default)
namespace skiff::phi {

// Work that has been started. If it is dropped before its end, its memory is never freed.
class Transfer {
 public:
  virtual ~Transfer() = default;

  // Moves it on without blocking, and tells whether it has ended.
  virtual bool Poll() = 0;
  // Withdraws a receive that no message has matched. Returns false if it is too late.
  virtual bool Cancel() = 0;
};

// One group of processes. Calls come from any thread, start their work and return. The context has
// already checked that all sides agree, and it does the waiting. Sizes may be 0, or over 2 GiB.
class Transport {
 public:
  using Started = std::unique_ptr<Transfer>;
  static constexpr int kEveryRank = -1;

  virtual ~Transport() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;
  // Whether it takes that device's addresses, as well as the host's. If not, tensors are staged
  // through pinned memory.
  virtual bool Reaches(Place /*device*/) const { return false; }
  // Those ranks all call this together. It may block.
  virtual std::unique_ptr<Transport> Subset(const std::vector<int>& ranks) = 0;

  // Messages with one peer and tag match in order.
  virtual Started Send(const std::byte* from, size_t size, int peer, int tag) = 0;
  virtual Started Receive(std::byte* to, size_t size, int peer, int tag) = 0;

  // Of int32, int64, float32 or float64, by kSum, kMax, kMin or kProd. `to` may be `from`, and is
  // written only on the root, which may be kEveryRank.
  virtual Started Reduce(const std::byte* from, std::byte* to, size_t count, DataType dtype,
                         ReduceType type, int root) = 0;
  virtual Started Broadcast(std::byte* data, size_t size, int root) = 0;
  // `block` is the size of one rank's part.
  virtual Started AllGather(const std::byte* from, std::byte* to, size_t block) = 0;
  virtual Started AllToAll(const std::byte* from, std::byte* to, size_t block) = 0;
};

}  // namespace skiff::phi
#pragma GCC visibility pop
