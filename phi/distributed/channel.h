// The protocol of one group. All that ranks do together starts with a header that says what the
// sender is doing, so that a disagreement is an error with two names, and not a hang or garbage.
#pragma once

#include <array>
#include <deque>
#include <optional>
#include <span>

#include "skiff/phi/common/fork.h"
#include "skiff/phi/distributed/waiting.h"

namespace skiff::phi {

enum class CommCall : int32_t {
  kSend,
  kSendList,
  kReceive,
  kReceiveList,
  kAllReduce,
  kReduce,
  kBroadcast,
  kAllGather,
  kReduceScatter,
  kAllToAll,
  kBarrier,
  kSubgroup,
  kLeave,  // The last header from a rank.
};

// It travels as it is, so the ranks of a job must share their byte order.
struct Header {
  CommCall call = CommCall::kLeave;
  DataType dtype = DataType::UNDEFINED;
  DDim dims = {};
  bool dynamic_shape = false;
  std::optional<ReduceType> reduce_type = {};
  std::optional<int> root = {};
  int64_t lod_words = 0;
  uint64_t note = 0;  // For kSubgroup, a hash of its arguments. For kLeave, the caller's.
  std::array<char, 32> name = {};  // As the sender's errors would give it. Ends in a zero.

  size_t nbytes() const { return dims.Product() * SizeOf(dtype); }
};

// "all_reduce (sum) of float32[2, 3]".
std::string ToString(const Header& header);

// For errors: the operator that the thread is running, or else the call's own name.
std::string_view NameOf(CommCall call);

class Channel {
 public:
  // `name` follows a rank in errors: " of ring 2".
  Channel(std::unique_ptr<Transport> transport, int ring_id, std::string name);

  Transport& transport() const { return *transport_; }
  int rank() const { return transport_->rank(); }
  int size() const { return transport_->size(); }
  int ring_id() const { return ring_id_; }
  // "rank 1 of ring 2".
  std::string Self() const;
  // `role` is "peer" or "root".
  void CheckRank(std::string_view call, const char* role, int other) const;

  // `x` itself if the transport can read it, or else its copy in pinned memory.
  DenseTensor Staged(const DenseTensor& x) const;
  // Where the transport can write what is meant for that place.
  Place StageFor(Place place) const;

  // As one unit: no other thread's message comes between them.
  void Send(CommCall call, std::span<const DenseTensor> tensors, bool dynamic_shape, int peer);
  // Hold this to receive from the peer.
  std::unique_lock<std::mutex> LockInbox(std::string_view call, int peer);
  // Every header must be followed by its ReceiveBody, wanted or not.
  Header ReceiveHeader(std::string_view call, int peer);
  void ReceiveBody(std::string_view call, const Header& header, int peer, Place place,
                   DenseTensor* out);

  // Returns, with the group's turn for collectives, once each of `ranks` has come with a header
  // like this one. If they differ, all of them throw, and the group stays usable.
  std::unique_lock<std::mutex> Agree(Header header, const std::vector<int>& ranks);
  std::unique_lock<std::mutex> Agree(const Header& header);

  // Makes later calls throw. After a transfer was abandoned, nothing tells which message is which.
  void Break(std::string reason);
  void CheckUsable() const;

  // Tells all others that this rank is done, so that none waits for it.
  void SayGoodbye(uint64_t note);
  // Whether all others have said so too. Throws if one says anything else.
  bool PollGoodbyes();
  // Then, each rank's note.
  std::vector<uint64_t> notes() const;

 private:
  enum Tag { kMessageHeader, kCollectiveHeader, kBody, kReady };
  static constexpr std::array kHeaderTags = {kMessageHeader, kCollectiveHeader};

  struct Peer {
    std::mutex inbox;
    // By tag. The last two are for when this rank leaves.
    std::array<bool, kHeaderTags.size()> has_left = {};
    std::array<Transport::Started, kHeaderTags.size()> listening;
    std::array<Header, kHeaderTags.size()> heard;
  };

  void Post(Header header, const DenseTensor& x, int peer, InFlight* flight);
  Transport::Started SendHeader(const Header& header, int peer, Tag tag) const;
  Transport::Started ReceiveHeader(Header* header, int peer, Tag tag) const;
  void CheckStillThere(std::string_view call, int peer, Tag tag) const;

  std::unique_ptr<Transport> transport_;
  int ring_id_;
  std::string name_;
  HomeProcess home_;
  std::deque<Peer> peers_;
  std::mutex sending_;
  std::mutex collective_;

  mutable std::mutex broken_mutex_;
  std::string why_broken_;

  Header own_goodbye_;
  std::vector<Transport::Started> goodbyes_sent_;
};

// Throws unless `x` is set, row-major and has its memory.
void CheckCanTravel(std::string_view call, const DenseTensor& x);

}  // namespace skiff::phi
