// A group's collectives: staging, and the dtypes and reductions that transports do not have.

#include <algorithm>

#include "skiff/phi/backends/cpu/cpu_context.h"
#include "skiff/phi/distributed/channel.h"
#include "skiff/phi/infermeta/comm.h"

namespace skiff::phi {
namespace {

constexpr int kEveryRank = Transport::kEveryRank;

// One collective, from the agreement to the result.
class Collective {
 public:
  // With `on_host`, its memory is the host's even where the transport reaches the device.
  Collective(Channel* channel, Header header, const DenseTensor& x, bool on_host = false)
      : call_(NameOf(header.call)), channel_(*channel), place_(x.place()) {
    CheckCanTravel(call_, x);
    if (header.root) channel->CheckRank(call_, "root", *header.root);
    in_ = on_host && !place_.is_host() ? CopyTo(x, Place::Pinned(place_.backend()))
                                       : channel->Staged(x);
    header.dtype = x.dtype();
    header.dims = x.dims();
    turn_ = channel->Agree(header);
  }

  const DenseTensor& in() const { return in_; }

  // Memory beside in(), which is that of `out` if it can be. It is that of the input only if `out`
  // already shares it and `in_place` allows that.
  DenseTensor Result(const DDim& dims, bool in_place, const DenseTensor& out) const {
    DenseTensor result;
    if (in_.place() == place_ && (in_place || out.bytes() != in_.bytes())) result = out;
    result.share_meta(in_);
    result.set_layout(DataLayout::NCHW);
    result.Resize(dims);
    if (!in_place) result.set_lod({});
    result.Reserve(GetAllocator(in_.place()), result.nbytes());
    return result;
  }

  // `start` adds the transfers that read `from` and write `to`.
  template <typename Start>
  void Run(const DenseTensor& from, DenseTensor* to, const Start& start) const {
    if (from.numel() == 0) return;
    InFlight flight(&channel_, call_);
    const auto add = [&](Transport::Started started) {
      flight.Add(std::move(started), kEveryRank);
    };
    start(channel_.transport(), flight.Hold(from).bytes(), flight.Hold(*to).bytes(), add);
    flight.patience().Engage(from.nbytes() + to->nbytes());
    flight.Wait();
  }

  void Deliver(const DenseTensor& result, DenseTensor* out) const {
    if (result.place() != place_) return Copy(CPUContext(), result, place_, /*blocking=*/true, out);
    *out = result;
  }

 private:
  std::string_view call_;
  Channel& channel_;
  Place place_;
  DenseTensor in_;
  std::unique_lock<std::mutex> turn_;
};

bool IsLogical(ReduceType type) { return type == ReduceType::kAny || type == ReduceType::kAll; }

// What the ranks reduce. So 16-bit floats are rounded once, however many ranks there are.
DataType WorkingType(DataType dtype, ReduceType type) {
  if (IsLogical(type)) return DataType::INT32;
  if (IsFloating(dtype)) return dtype == DataType::FLOAT64 ? dtype : DataType::FLOAT32;
  return dtype == DataType::INT64 || type == ReduceType::kAvg ? DataType::INT64 : DataType::INT32;
}

ReduceType WorkingReduction(ReduceType type) {
  if (IsLogical(type)) return type == ReduceType::kAny ? ReduceType::kMax : ReduceType::kMin;
  return type == ReduceType::kAvg ? ReduceType::kSum : type;
}

// Calls `visitor` with the C++ types of a dtype, and of one that WorkingType can give for it.
template <typename Visitor>
void VisitPair(DataType dtype, DataType working, const Visitor& visitor) {
  VisitDataType(dtype, [&]<typename T>() {
    using Real = std::conditional_t<std::is_same_v<T, double>, double, float>;
    using Wide = std::conditional_t<IsFloating(kDataTypeOf<T>), Real, int64_t>;
    working == DataType::INT32 ? visitor.template operator()<T, int32_t>()
                               : visitor.template operator()<T, Wide>();
  });
}

DenseTensor Widen(const DenseTensor& x, DataType working, bool logical) {
  DenseTensor wide(working, x.dims());
  VisitPair(x.dtype(), working, [&]<typename T, typename W>() {
    std::transform(x.data<T>(), x.data<T>() + x.numel(), wide.data<W>(), [&](T value) {
      return logical ? static_cast<W>(value != 0) : static_cast<W>(value);
    });
  });
  return wide;
}

// `out` may be `wide`.
void Narrow(const DenseTensor& wide, int divisor, DenseTensor* out) {
  VisitPair(out->dtype(), wide.dtype(), [&]<typename T, typename W>() {
    std::transform(wide.data<W>(), wide.data<W>() + wide.numel(), out->data<T>(), [&](W value) {
      const W quotient = value / static_cast<W>(divisor);
      return static_cast<T>(quotient);
    });
  });
}

// Without a root, kAllReduce gives every rank the whole, and kReduceScatter gives each its block.
void Reduction(Channel* channel, CommCall call, const DenseTensor& x, ReduceType type,
               std::optional<int> root, DenseTensor* out) {
  CheckReduceType(static_cast<int>(type));
  const bool scatters = call == CommCall::kReduceScatter;
  const DDim dims = scatters ? ScatteredDims(x.dims(), channel->size()) : x.dims();
  const DataType working = WorkingType(x.dtype(), type);
  const bool widens = working != x.dtype() || IsLogical(type);
  const bool averages = type == ReduceType::kAvg;

  const Collective collective(channel, {.call = call, .reduce_type = type, .root = root}, x,
                              widens || averages);
  const DenseTensor& in = collective.in();
  DenseTensor result = collective.Result(dims, !scatters, *out);
  const DenseTensor from = widens ? Widen(in, working, IsLogical(type)) : in;
  DenseTensor to = !widens ? result : scatters ? DenseTensor(working, dims) : from;
  collective.Run(
      from, &to,
      [&](Transport& transport, const std::byte* source, std::byte* target, const auto& add) {
        for (int block = 0; block < (scatters ? transport.size() : 1); ++block) {
          add(transport.Reduce(source + block * to.nbytes(), target, to.numel(), working,
                               WorkingReduction(type),
                               scatters ? block : root.value_or(kEveryRank)));
        }
      });
  if (root && *root != channel->rank()) {
    Copy(CPUContext(), in, in.place(), /*blocking=*/true, &result);
  } else if (widens || averages) {
    Narrow(to, averages ? channel->size() : 1, &result);
  }
  collective.Deliver(result, out);
}

}  // namespace

std::string ToString(ReduceType type) {
  constexpr const char* kNames[] = {"sum", "max", "min", "prod", "avg", "any", "all"};
  CheckReduceType(static_cast<int>(type));
  return kNames[static_cast<int>(type)];
}

void CommContext::AllReduce(const DenseTensor& x, ReduceType type, DenseTensor* out) {
  Reduction(channel_.get(), CommCall::kAllReduce, x, type, std::nullopt, out);
}

void CommContext::Reduce(const DenseTensor& x, ReduceType type, int root, DenseTensor* out) {
  Reduction(channel_.get(), CommCall::kReduce, x, type, root, out);
}

void CommContext::ReduceScatter(const DenseTensor& x, ReduceType type, DenseTensor* out) {
  Reduction(channel_.get(), CommCall::kReduceScatter, x, type, std::nullopt, out);
}

void CommContext::Broadcast(const DenseTensor& x, int root, DenseTensor* out) {
  const Collective collective(channel_.get(), {.call = CommCall::kBroadcast, .root = root}, x);
  const DenseTensor& in = collective.in();
  DenseTensor result = collective.Result(in.dims(), /*in_place=*/true, *out);
  if (rank() == root) Copy(CPUContext(), in, in.place(), /*blocking=*/true, &result);
  collective.Run(in, &result,
                 [&](Transport& transport, const std::byte*, std::byte* data, const auto& add) {
                   add(transport.Broadcast(data, in.nbytes(), root));
                 });
  collective.Deliver(result, out);
}

void CommContext::AllGather(const DenseTensor& x, DenseTensor* out) {
  const Collective collective(channel_.get(), {.call = CommCall::kAllGather}, x);
  DenseTensor result = collective.Result(GatheredDims(x.dims(), size()), /*in_place=*/false, *out);
  collective.Run(collective.in(), &result,
                 [&](Transport& transport, const std::byte* from, std::byte* to, const auto& add) {
                   add(transport.AllGather(from, to, x.nbytes()));
                 });
  collective.Deliver(result, out);
}

void CommContext::AllToAll(const DenseTensor& x, DenseTensor* out) {
  ScatteredDims(x.dims(), size());  // Throws unless there is a block for each rank.
  const Collective collective(channel_.get(), {.call = CommCall::kAllToAll}, x);
  DenseTensor result = collective.Result(x.dims(), /*in_place=*/false, *out);
  collective.Run(collective.in(), &result,
                 [&](Transport& transport, const std::byte* from, std::byte* to, const auto& add) {
                   add(transport.AllToAll(from, to, x.nbytes() / size()));
                 });
  collective.Deliver(result, out);
}

void CommContext::Barrier() { channel_->Agree({.call = CommCall::kBarrier}); }

}  // namespace skiff::phi
