// Groups of processes, and what they can do together. docs/distributed.md is the guide.
#pragma once

#include <chrono>
#include <memory>
#include <vector>

#include "skiff/phi/core/dense_tensor.h"

namespace skiff::phi {
// Outside the pragma, which would export them.
class Channel;
class Job;
}  // namespace skiff::phi

#pragma GCC visibility push(default)
namespace skiff::phi {

class Transport;

// The values are those of Paddle's `reduce_type`. kAny and kAll give 0 or 1 in the input's dtype.
enum class ReduceType : int { kSum, kMax, kMin, kProd, kAvg, kAny, kAll };
std::string ToString(ReduceType type);

// One group. Peers and roots are ranks in it. Tensors are row-major, of any dtype and on any place.
// Every call is complete on return, or throws: if the two sides disagree, if a peer has left, or
// after the timeout. A group lasts as long as the process, and any thread may use it.
class CommContext {
 public:
  static constexpr int kNoRing = -1;

  // Ring 0: all that mpirun or Slurm started with this process, which it joins on the first call.
  // Without a launcher it is this process alone, and MPI is not loaded.
  static CommContext& World() { return Get(0); }
  // Throws Unavailable if no group has that id.
  static CommContext& Get(int ring_id);
  // Makes a ring of the host program's communicator, given as MPI_Comm_c2f(communicator). All its
  // ranks call this. Skiff works on a duplicate, and MPI stays the host's to finalise.
  static CommContext& AdoptMpi(int communicator, int ring_id = 0);
  // Makes a ring that another library serves, such as a device's own.
  static CommContext& Adopt(std::unique_ptr<Transport> transport, int ring_id);

  // The longest that any call waits for another rank. 300 seconds at first; 0 lifts the limit.
  static void SetTimeout(std::chrono::duration<double> timeout);
  static std::chrono::duration<double> timeout();

  ~CommContext();

  int rank() const;
  int size() const;
  int ring_id() const;

  // The group of these ranks, numbered in the order given. They all call this, and no other does.
  // With the same arguments it is the same group, at no cost. Only operators need a `ring_id`.
  CommContext& Subgroup(const std::vector<int>& ranks, int ring_id = kNoRing);

  // Messages from one rank to another arrive in order. Send may wait until its message is received.
  // With `dynamic_shape`, which both sides must give, dims and LoD travel with the elements.
  void Send(const DenseTensor& x, int peer, bool dynamic_shape = false);
  // `out` comes with the dtype and dims to expect, and gets memory on `place` unless it has enough.
  // With `dynamic_shape` it needs no dims, and if it is unset it takes any dtype.
  void Receive(DenseTensor* out, int peer, bool dynamic_shape = false, Place place = CPUPlace());
  // A list, with its length and each tensor's shape. UNDEFINED takes any dtype.
  void SendList(const std::vector<DenseTensor>& list, int peer);
  std::vector<DenseTensor> ReceiveList(int peer, DataType dtype = DataType::UNDEFINED);

  // All ranks call the same collectives in the same order, each with an `x` of the same dtype and
  // size. `out` gets its metadata, and memory on the place of `x`. It may be `x`.
  void AllReduce(const DenseTensor& x, ReduceType type, DenseTensor* out);
  // On every rank but the root, `out` is a copy of `x`.
  void Reduce(const DenseTensor& x, ReduceType type, int root, DenseTensor* out);
  void Broadcast(const DenseTensor& x, int root, DenseTensor* out);
  // Joins along dim 0 in rank order. 0-D tensors give [size()].
  void AllGather(const DenseTensor& x, DenseTensor* out);
  // These two cut dim 0 into size() equal blocks. Rank r gets block r of the reduction...
  void ReduceScatter(const DenseTensor& x, ReduceType type, DenseTensor* out);
  // ...or, as its block i, block r of rank i.
  void AllToAll(const DenseTensor& x, DenseTensor* out);
  void Barrier();

 private:
  friend class Job;
  explicit CommContext(std::unique_ptr<Channel> channel);

  std::unique_ptr<Channel> channel_;
};

}  // namespace skiff::phi
#pragma GCC visibility pop
