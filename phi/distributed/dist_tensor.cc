// A reshard takes three steps, whatever the placements and meshes. Partial dims are reduced. Then
// each rank fetches the parts of its new piece from the nearest ranks that hold them, which moves
// the bytes that an all_gather or an all_to_all would, with no padding. Last, ranks that are to add
// nothing to a new Partial fill their pieces with the reduction's identity.

#include "skiff/phi/distributed/dist_tensor.h"

#include <algorithm>

#include "skiff/phi/distributed/sharding.h"

namespace skiff::phi::distributed {
namespace {

// One end of a reshard.
struct Spread {
  const DDim& dims;
  const ProcessMesh& mesh;
  Placements placements;

  // For a rank of the mesh.
  Box BoxOf(int rank) const { return BoxAt(dims, mesh, placements, *mesh.CoordinateOf(rank)); }
};

int ThisRank() { return CommContext::World().rank(); }

DenseTensor OnHost(const api::Tensor& tensor) {
  return (tensor.place().is_host() ? tensor : tensor.copy_to(CPUPlace(), true)).dense();
}

api::Tensor OnPlace(DenseTensor host, Place place) {
  const api::Tensor tensor(std::move(host));
  return tensor.place() == place ? tensor : tensor.copy_to(place, /*blocking=*/false);
}

DenseTensor Filled(DataType dtype, const DDim& dims, int value) {
  DenseTensor tensor(dtype, dims);
  VisitDataType(dtype, [&]<typename T>() {
    std::fill_n(tensor.data<T>(), tensor.numel(), static_cast<T>(static_cast<float>(value)));
  });
  return tensor;
}

DenseTensor Cut(const Box& part, const DenseTensor& tensor, const Box& box) {
  if (part == box) return tensor;
  DenseTensor piece(tensor.dtype(), part.dims);
  CopyBox(part, tensor, box, &piece, part);
  return piece;
}

// By mesh dim: whether a Partial stays as it is. Reductions of different types do not commute, so
// none can stay while one of another type is done or undone.
std::vector<bool> KeptPartials(const Spread& from, const Spread& to) {
  std::vector<bool> none(from.mesh.ndim());
  if (from.mesh.shape() != to.mesh.shape()) return none;
  std::vector<bool> kept = none;
  Placements changed;
  for (int i = 0; i < from.mesh.ndim(); ++i) {
    kept[i] = from.placements[i].is_partial() && from.placements[i] == to.placements[i];
    if (!kept[i]) changed.insert(changed.end(), {from.placements[i], to.placements[i]});
  }
  for (int i = 0; i < from.mesh.ndim(); ++i) {
    const auto differs = [&](const Placement& other) {
      return other.is_partial() && other != from.placements[i];
    };
    if (kept[i] && std::ranges::any_of(changed, differs)) return none;
  }
  return kept;
}

CommContext& GroupAlong(const ProcessMesh& mesh, int mesh_dim) {
  std::vector<int> coordinate = *mesh.CoordinateOf(ThisRank());
  std::vector<int> ranks(mesh.shape()[mesh_dim]);
  for (int i = 0; i < std::ssize(ranks); ++i) {
    coordinate[mesh_dim] = i;
    ranks[i] = mesh.RankAt(coordinate);
  }
  return CommContext::World().Subgroup(ranks);
}

// Gives each rank its piece, along `dim`, of the reduction. The collective wants equal blocks, so
// each piece is padded to the size of the first.
DenseTensor ReduceIntoPieces(CommContext& group, const DenseTensor& x, ReduceType type, int dim) {
  const Box whole = WholeOf(x.dims());
  const auto piece = [&](int rank) { return PieceOf(whole, dim, rank, group.size()); };
  const DDim padded = piece(0).dims;
  DenseTensor blocks = Filled(x.dtype(), {group.size(), padded.Product()}, 0);
  const size_t block_bytes = blocks.nbytes() / group.size();
  for (int rank = 0; rank < group.size(); ++rank) {
    DenseTensor block = blocks;
    block.Borrow(blocks.bytes() + rank * block_bytes, block_bytes, CPUPlace());
    CopyBox(piece(rank), x, whole, &block, piece(rank));
  }
  DenseTensor own;
  group.ReduceScatter(blocks, type, &own);
  own.Resize(piece(group.rank()).dims);
  return own;
}

// Leaves only the kept Partials in `from`. `local` is unset outside its mesh.
void ReducePartials(const Spread& to, Spread* from, DenseTensor* local) {
  const std::vector<bool> kept = KeptPartials(*from, to);
  for (int i = from->mesh.ndim() - 1; i >= 0; --i) {
    if (!from->placements[i].is_partial() || kept[i]) continue;
    // The pieces are those of the placement only if no later mesh dim has cut that dim already.
    const bool scatters =
        from->mesh.shape() == to.mesh.shape() && to.placements[i].is_shard() &&
        std::count(from->placements.begin() + i, from->placements.end(), to.placements[i]) == 0;
    const ReduceType type = from->placements[i].reduce_type;
    from->placements[i] = scatters ? to.placements[i] : Replicate();
    if (!local->initialized() || from->mesh.shape()[i] == 1) continue;
    CommContext& group = GroupAlong(from->mesh, i);
    const DenseTensor terms = std::exchange(*local, {});
    if (scatters) {
      *local = ReduceIntoPieces(group, terms, type, to.placements[i].dim);
    } else {
      group.AllReduce(terms, type, local);
    }
  }
}

// The element that fills the piece of a rank which adds nothing to a new Partial. Of a sum or a
// product, only coordinate 0 has the value; for the other reductions, all have.
std::optional<int> IdentityFor(const Spread& from, const Spread& to, int rank) {
  const std::vector<int> coordinate = *to.mesh.CoordinateOf(rank);
  for (int i = to.mesh.ndim() - 1; i >= 0; --i) {
    const bool is_kept = i < from.mesh.ndim() && from.placements[i].is_partial();
    if (is_kept || coordinate[i] == 0) continue;
    if (to.placements[i] == Partial(ReduceType::kSum)) return 0;
    if (to.placements[i] == Partial(ReduceType::kProd)) return 1;
  }
  return std::nullopt;
}

// What the receiver's new piece takes from the sender's old one. Of several copies it takes its
// own, or else the one at its new coordinate.
std::optional<Box> PartToMove(const Spread& from, int sender, const Spread& to, int receiver) {
  const auto source = from.mesh.CoordinateOf(sender);
  auto target = to.mesh.CoordinateOf(receiver);
  if (!source || !target || IdentityFor(from, to, receiver)) return std::nullopt;
  target->resize(from.mesh.ndim());
  const std::vector<int> nearest = from.mesh.CoordinateOf(receiver).value_or(*target);
  for (int i = 0; i < from.mesh.ndim(); ++i) {
    const int wanted = (from.placements[i].is_partial() ? *target : nearest)[i];
    if (!from.placements[i].is_shard() && (*source)[i] != wanted % from.mesh.shape()[i]) {
      return std::nullopt;
    }
  }
  const Box part = Intersect(from.BoxOf(sender), to.BoxOf(receiver));
  return part.dims.Product() > 0 ? std::optional(part) : std::nullopt;
}

// Returns this rank's new piece, which is unset outside the new mesh.
DenseTensor Exchange(const Spread& from, const Spread& to, const DenseTensor& local,
                     DataType dtype) {
  CommContext& world = CommContext::World();
  const int me = world.rank();
  DenseTensor result;
  if (to.mesh.contains(me)) {
    const Box box = to.BoxOf(me);
    const std::optional<Box> own = PartToMove(from, me, to, me);
    if (const std::optional<int> identity = IdentityFor(from, to, me)) {
      result = Filled(dtype, box.dims, *identity);
    } else if (own == box) {
      result = Cut(box, local, from.BoxOf(me));
    } else {
      result = DenseTensor(dtype, box.dims);
      if (own) CopyBox(*own, local, from.BoxOf(me), &result, box);
    }
  }

  // A send may wait for its receiver. In round r each rank meets rank ^ r, so the pairs of a round
  // are disjoint and work at once, and all ranks agree on the order.
  for (int round = 1; round < 2 * world.size(); ++round) {
    const int peer = me ^ round;
    const bool goes_first = me < peer;
    for (const bool sends : {goes_first, !goes_first}) {
      const auto part = sends ? PartToMove(from, me, to, peer) : PartToMove(from, peer, to, me);
      if (!part) continue;
      if (sends) {
        world.Send(Cut(*part, local, from.BoxOf(me)), peer);
        continue;
      }
      DenseTensor piece(dtype, part->dims);
      world.Receive(&piece, peer);
      CopyBox(*part, piece, *part, &result, to.BoxOf(me));
    }
  }
  return result;
}

}  // namespace

DistTensor::DistTensor(const api::Tensor& local, const DDim& dims, ProcessMesh mesh,
                       Placements placements)
    : local_(local), dims_(dims), mesh_(std::move(mesh)) {
  MetaTensor whole = local.meta();
  whole.set_dims(dims);
  placements_ = CheckedPlacements(whole, mesh_, std::move(placements));
  if (!mesh_.contains(ThisRank())) {
    local_ = api::Tensor(DenseTensor(local.dtype(), {0}));
    return;
  }
  const DDim wanted = Spread{dims_, mesh_, placements_}.BoxOf(ThisRank()).dims;
  PADDLE_ENFORCE(local.initialized() && local.dims() == wanted,
                 errors::InvalidArgument("of %s, rank %d holds a piece of %s, but has given %s",
                                         *this, ThisRank(), wanted, local));
}

DistTensor DistTensor::copy_to(Place place, bool blocking) const {
  return {mesh_.contains(ThisRank()) ? local_.copy_to(place, blocking) : local_, dims_, mesh_,
          placements_};
}

std::string ToString(const DistTensor& tensor) {
  return Format("%s%s as %s on %s", tensor.dtype(), tensor.dims(), tensor.placements(),
                tensor.process_mesh());
}

DistTensor shard_tensor(const api::Tensor& x, const ProcessMesh& mesh,
                        const Placements& placements) {
  return reshard(DistTensor(x, x.dims(), mesh, Placements(mesh.ndim())), mesh, placements);
}

DistTensor reshard(const DistTensor& x, const ProcessMesh& mesh, const Placements& placements) {
  Spread from{x.dims(), x.process_mesh(), x.placements()};
  const Spread to{x.dims(), mesh, CheckedPlacements({x.dtype(), x.dims()}, mesh, placements)};
  if (from.mesh == to.mesh && from.placements == to.placements) return x;
  try {
    DenseTensor local = from.mesh.contains(ThisRank()) ? OnHost(x.local()) : DenseTensor();
    ReducePartials(to, &from, &local);
    const DenseTensor piece = Exchange(from, to, local, x.dtype());
    return {piece.initialized() ? OnPlace(piece, x.place()) : x.local(), x.dims(), mesh,
            to.placements};
  } catch (EnforceNotMet& error) {
    error.AddContext(Format("in reshard of %s to %s on %s", x, to.placements, mesh));
    throw;
  }
}

void copy(const DistTensor& src, Place place, bool blocking, DistTensor* dst) {
  PADDLE_ENFORCE_NOT_NULL(dst, errors::InvalidArgument("copy needs a tensor to write to"));
  *dst = src.copy_to(place, blocking);
}

}  // namespace skiff::phi::distributed
