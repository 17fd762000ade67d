// A tensor that is spread over a mesh of processes. docs/distributed.md is the guide.
//
//   const ProcessMesh mesh({2}, {0, 1});
//   const DistTensor columns = shard_tensor(weight, mesh, {Shard(1)});
//   const DistTensor rows = reshard(columns, mesh, {Shard(0)});
//   const api::Tensor mine = rows.local();
#pragma once

#include "skiff/phi/api/tensor.h"
#include "skiff/phi/distributed/process_mesh.h"

#pragma GCC visibility push(default)
namespace skiff::phi::distributed {

// Every rank may hold one, and they all agree on everything but the local tensor.
class DistTensor {
 public:
  // Takes `local` as this rank's piece, which must have the dims that the placements give it. A
  // rank outside the mesh takes only its dtype. No rank waits for another.
  DistTensor(const api::Tensor& local, const DDim& dims, ProcessMesh mesh, Placements placements);

  // Of the whole tensor.
  const DDim& dims() const { return dims_; }
  DataType dtype() const { return local_.dtype(); }
  const ProcessMesh& process_mesh() const { return mesh_; }
  // A Shard's dim is never negative here.
  const Placements& placements() const { return placements_; }

  // Outside the mesh it has the dims [0], and is on the CPU.
  const api::Tensor& local() const { return local_; }
  Place place() const { return local_.place(); }

  // As `copy`.
  DistTensor copy_to(Place place, bool blocking) const;

 private:
  api::Tensor local_;
  DDim dims_;
  ProcessMesh mesh_;
  Placements placements_;
};

// "float32[4, 6] as [Shard(0)] on mesh[2] of the ranks [0, 1]".
std::string ToString(const DistTensor& tensor);

// Each rank gives the whole tensor, and keeps its own piece of it. No rank waits for another, and
// one outside the mesh reads only the metadata.
DistTensor shard_tensor(const api::Tensor& x, const ProcessMesh& mesh,
                        const Placements& placements);

// The same tensor, spread in another way. Every rank of either mesh calls it, in the same order as
// its other communication. A piece stays on the place of the old one, or else is on the CPU. If it
// is unchanged, it may share the old one's memory.
DistTensor reshard(const DistTensor& x, const ProcessMesh& mesh, const Placements& placements);

// Copies this rank's piece as api::copy does, and communicates nothing. A rank outside the mesh
// gets the metadata alone.
void copy(const DistTensor& src, Place place, bool blocking, DistTensor* dst);

}  // namespace skiff::phi::distributed
#pragma GCC visibility pop
