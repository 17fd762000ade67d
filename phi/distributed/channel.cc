#include "skiff/phi/distributed/channel.h"

#include <algorithm>
#include <numeric>

#include "skiff/phi/backends/cpu/cpu_context.h"

namespace skiff::phi {
namespace {

static_assert(std::is_trivially_copyable_v<Header>);

// From this size on, a receiver says when it has come, and its sender then stops napping. Smaller
// messages leave at once.
constexpr size_t kLargeMessage = size_t{32} << 10;

constexpr const char* kCallNames[] = {"p_send",         "p_send_array", "p_recv",    "p_recv_array",
                                      "all_reduce",     "reduce",       "broadcast", "all_gather",
                                      "reduce_scatter", "all_to_all",   "barrier",   "Subgroup",
                                      "leaving"};

// Each level's length, and then its offsets.
std::vector<int64_t> Flatten(const LoD& lod) {
  std::vector<int64_t> words;
  for (const auto& level : lod) {
    words.push_back(std::ssize(level));
    words.insert(words.end(), level.begin(), level.end());
  }
  return words;
}

LoD Unflatten(const std::vector<int64_t>& words) {
  LoD lod;
  for (auto word = words.begin(); word != words.end(); word += 1 + *word) {
    lod.emplace_back(word + 1, word + 1 + *word);
  }
  return lod;
}

// Null if there is none. As in Paddle, dims may differ where the number of elements does not.
const char* Difference(const Header& a, const Header& b) {
  if (a.call != b.call) return "collective";
  if (a.dtype != b.dtype) return "dtype";
  if (a.dims.Product() != b.dims.Product()) return "size";
  if (a.reduce_type != b.reduce_type) return "reduce_type";
  if (a.root != b.root) return "root";
  return a.note != b.note ? "group" : nullptr;
}

void Sign(Header* header) {
  NameOf(header->call).copy(header->name.data(), header->name.size() - 1);
}

}  // namespace

std::string_view NameOf(CommCall call) {
  const ActorScope* actor = ActorScope::Current();
  return actor != nullptr ? actor->op : kCallNames[static_cast<int>(call)];
}

std::string ToString(const Header& header) {
  std::string text = header.name.data();
  if (header.reduce_type) text += Format(" (%s)", *header.reduce_type);
  if (header.dtype != DataType::UNDEFINED && header.call != CommCall::kSendList) {
    text += Format(" of %s%s", header.dtype, header.dims);
  }
  return header.root ? Format("%s with root %d", text, *header.root) : text;
}

void CheckCanTravel(std::string_view call, const DenseTensor& x) {
  PADDLE_ENFORCE(
      x.HasMemoryForDims() && x.layout() == DataLayout::NCHW,
      errors::InvalidArgument("%s takes a row-major tensor that holds data, not %s", call, x));
}

Channel::Channel(std::unique_ptr<Transport> transport, int ring_id, std::string name)
    : transport_(std::move(transport)), ring_id_(ring_id), name_(std::move(name)), peers_(size()) {}

std::string Channel::Self() const { return Format("rank %d%s", rank(), name_); }

void Channel::CheckRank(std::string_view call, const char* role, int other) const {
  PADDLE_ENFORCE(other >= 0 && other < size(),
                 errors::InvalidArgument("%s on %s has rank %d as its %s, but the group's size is "
                                         "%d%s",
                                         call, Self(), other, role, size(),
                                         size() == 1 ? "; mpirun starts more ranks" : ""));
}

Place Channel::StageFor(Place place) const {
  return place.is_host() || transport_->Reaches(place) ? place : Place::Pinned(place.backend());
}

DenseTensor Channel::Staged(const DenseTensor& x) const {
  const Place stage = StageFor(x.place());
  return stage == x.place() ? x : CopyTo(x, stage);
}

Transport::Started Channel::SendHeader(const Header& header, int peer, Tag tag) const {
  return transport_->Send(reinterpret_cast<const std::byte*>(&header), sizeof(Header), peer, tag);
}

Transport::Started Channel::ReceiveHeader(Header* header, int peer, Tag tag) const {
  return transport_->Receive(reinterpret_cast<std::byte*>(header), sizeof(Header), peer, tag);
}

void Channel::Send(CommCall call, std::span<const DenseTensor> tensors, bool dynamic_shape,
                   int peer) {
  const std::string_view name = NameOf(call);
  CheckRank(name, "peer", peer);
  CheckUsable();
  const ActorScope* actor = ActorScope::Current();
  std::vector<DenseTensor> staged;
  size_t copied = 0;
  for (const DenseTensor& x : tensors) {
    if (call == CommCall::kSendList && !x.initialized()) {  // A gap in an array.
      staged.emplace_back();
      continue;
    }
    CheckCanTravel(name, x);
    const bool must_copy = actor != nullptr && actor->copies;
    staged.push_back(must_copy ? CopyTo(x, StageFor(x.place())) : Staged(x));
    copied += must_copy ? x.nbytes() : 0;
  }

  auto flight = std::make_unique<InFlight>(this, name);
  {
    const std::lock_guard lock(sending_);
    for (const DenseTensor& x : staged) {
      Post({.call = call, .dtype = x.dtype(), .dims = x.dims(), .dynamic_shape = dynamic_shape}, x,
           peer, flight.get());
    }
  }
  actor != nullptr ? actor->outbox.Add(std::move(flight), copied) : flight->Wait();
}

void Channel::Post(Header header, const DenseTensor& x, int peer, InFlight* flight) {
  const auto send = [&](std::span<const std::byte> bytes) {
    if (bytes.empty()) return;
    flight->Add(transport_->Send(bytes.data(), bytes.size(), peer, kBody), peer);
  };
  const auto& lod = flight->Hold(Flatten(header.dynamic_shape ? x.lod() : LoD()));
  header.lod_words = std::ssize(lod);
  Sign(&header);
  flight->Add(SendHeader(flight->Hold(header), peer, kMessageHeader), peer);
  send(std::as_bytes(std::span(lod)));
  send({flight->Hold(x).bytes(), x.nbytes()});
  if (x.nbytes() >= kLargeMessage) {
    flight->Add(transport_->Receive(nullptr, 0, peer, kReady), peer, x.nbytes());
  }
}

std::unique_lock<std::mutex> Channel::LockInbox(std::string_view call, int peer) {
  CheckRank(call, "peer", peer);
  return std::unique_lock(peers_[peer].inbox);
}

void Channel::CheckStillThere(std::string_view call, int peer, Tag tag) const {
  PADDLE_ENFORCE(!peers_[peer].has_left[tag],
                 errors::Unavailable("%s on %s waits for rank %d, which has left the job, so the "
                                     "wait could only end in a timeout",
                                     call, Self(), peer));
}

Header Channel::ReceiveHeader(std::string_view call, int peer) {
  CheckUsable();
  CheckStillThere(call, peer, kMessageHeader);
  InFlight flight(this, call);
  Header& header = flight.Hold(Header());
  flight.Add(ReceiveHeader(&header, peer, kMessageHeader), peer);
  flight.AllowCancel();
  flight.Wait();
  peers_[peer].has_left[kMessageHeader] = header.call == CommCall::kLeave;
  CheckStillThere(call, peer, kMessageHeader);
  return header;
}

void Channel::ReceiveBody(std::string_view call, const Header& header, int peer, Place place,
                          DenseTensor* out) {
  out->set_dtype(header.dtype);
  if (header.dtype == DataType::UNDEFINED) return;
  if (header.dynamic_shape) out->Resize(header.dims);
  out->set_layout(DataLayout::NCHW);
  DenseTensor staged;
  DenseTensor* target = StageFor(place) == place ? out : &staged;
  target->share_meta(*out);
  try {
    target->Reserve(GetAllocator(StageFor(place)), header.nbytes());
  } catch (...) {
    Break(Format("%s had no memory for its message", call));  // The body is still on its way.
    throw;
  }

  InFlight flight(this, call);
  const auto receive = [&](std::span<std::byte> bytes) {
    if (bytes.empty()) return;
    flight.Add(transport_->Receive(bytes.data(), bytes.size(), peer, kBody), peer);
  };
  auto& lod = flight.Hold(std::vector<int64_t>(header.lod_words));
  if (header.nbytes() >= kLargeMessage) {
    flight.Add(transport_->Send(nullptr, 0, peer, kReady), peer);
  }
  receive(std::as_writable_bytes(std::span(lod)));
  receive({flight.Hold(*target).bytes(), header.nbytes()});
  flight.patience().Engage(header.nbytes());
  flight.Wait();
  target->set_lod(Unflatten(lod));
  if (target != out) Copy(CPUContext(), staged, place, /*blocking=*/true, out);
}

std::unique_lock<std::mutex> Channel::Agree(const Header& header) {
  std::vector<int> everyone(size());
  std::iota(everyone.begin(), everyone.end(), 0);
  return Agree(header, everyone);
}

// Each rank tells every other. That costs more messages than a tree would, but only so can a rank
// name the one that has not come.
std::unique_lock<std::mutex> Channel::Agree(Header header, const std::vector<int>& ranks) {
  Sign(&header);
  const std::string_view call = NameOf(header.call);
  std::unique_lock turn(collective_);
  CheckUsable();
  for (int peer : ranks) CheckStillThere(call, peer, kCollectiveHeader);
  InFlight flight(this, call);
  auto& headers = flight.Hold(std::vector<Header>(size(), header));
  for (int peer : ranks) {
    if (peer == rank()) continue;
    flight.Add(ReceiveHeader(&headers[peer], peer, kCollectiveHeader), peer);
    flight.Add(SendHeader(headers[rank()], peer, kCollectiveHeader), peer);
  }
  flight.Wait();
  for (int peer : ranks) {
    peers_[peer].has_left[kCollectiveHeader] = headers[peer].call == CommCall::kLeave;
  }
  for (int peer : ranks) {
    CheckStillThere(call, peer, kCollectiveHeader);
    const char* difference = Difference(header, headers[peer]);
    PADDLE_ENFORCE(difference == nullptr,
                   errors::InvalidArgument("%s mismatch in %s: %s calls %s, but rank %d calls %s",
                                           difference, call, Self(), header, peer, headers[peer]));
  }
  return turn;
}

void Channel::Break(std::string reason) {
  const std::lock_guard lock(broken_mutex_);
  if (why_broken_.empty()) why_broken_ = std::move(reason);
}

void Channel::CheckUsable() const {
  PADDLE_ENFORCE(size() == 1 || !home_.IsAnother(),
                 errors::Unavailable("a process forked from %s cannot use its group", Self()));
  const std::lock_guard lock(broken_mutex_);
  PADDLE_ENFORCE(why_broken_.empty(),
                 errors::Unavailable("%s can no longer use its group: %s", Self(), why_broken_));
}

void Channel::SayGoodbye(uint64_t note) {
  own_goodbye_.note = note;
  for (int peer = 0; peer < size(); ++peer) {
    for (const Tag tag : kHeaderTags) {
      if (peer == rank()) {
        peers_[peer].has_left[tag] = true;
      } else {
        goodbyes_sent_.push_back(SendHeader(own_goodbye_, peer, tag));
      }
    }
  }
}

bool Channel::PollGoodbyes() {
  std::erase_if(goodbyes_sent_, [](const Transport::Started& sent) { return sent->Poll(); });
  bool done = goodbyes_sent_.empty();
  for (int other = 0; other < size(); ++other) {
    Peer& peer = peers_[other];
    for (const Tag tag : kHeaderTags) {
      if (peer.has_left[tag]) continue;
      if (!peer.listening[tag]) peer.listening[tag] = ReceiveHeader(&peer.heard[tag], other, tag);
      if (!peer.listening[tag]->Poll()) {
        done = false;
        continue;
      }
      PADDLE_ENFORCE(peer.heard[tag].call == CommCall::kLeave,
                     errors::Unavailable("%s has left the job, but rank %d calls %s with it, which "
                                         "could only end in a timeout or be lost",
                                         Self(), other, peer.heard[tag]));
      peer.has_left[tag] = true;
    }
  }
  return done;
}

std::vector<uint64_t> Channel::notes() const {
  std::vector<uint64_t> notes;
  notes.reserve(peers_.size());
  for (const Peer& peer : peers_) notes.push_back(peer.heard[kMessageHeader].note);
  notes[rank()] = own_goodbye_.note;
  return notes;
}

}  // namespace skiff::phi
