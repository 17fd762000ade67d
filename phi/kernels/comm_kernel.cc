// Sends, receives and collectives. The group stages whatever its transport cannot reach, so these
// serve every backend.

#include "skiff/phi/core/device_context.h"
#include "skiff/phi/core/kernel_registry.h"
#include "skiff/phi/core/tensor_array.h"
#include "skiff/phi/distributed/comm_context.h"

namespace skiff::phi {
namespace {

CommContext& Group(const DeviceContext& dev_ctx, int ring_id) {
  dev_ctx.Wait();  // The group does not work on this stream.
  return dev_ctx.GetCommContext(ring_id);
}

CommContext& GroupOfSize(const DeviceContext& dev_ctx, int ring_id, int nranks) {
  CommContext& group = Group(dev_ctx, ring_id);
  PADDLE_ENFORCE_EQ(nranks, group.size(),
                    errors::InvalidArgument("nranks is %d on rank %d, but the group's size is %d",
                                            nranks, group.rank(), group.size()));
  return group;
}

void SendKernel(const DeviceContext& dev_ctx, const DenseTensor& x, int ring_id, int peer,
                bool dynamic_shape) {
  Group(dev_ctx, ring_id).Send(x, peer, dynamic_shape);
}

void ReceiveKernel(const DeviceContext& dev_ctx, int ring_id, int peer, DataType /*dtype*/,
                   const IntArray& /*out_shape*/, bool dynamic_shape, int out_rank,
                   DenseTensor* out) {
  CommContext& group = Group(dev_ctx, ring_id);
  group.Receive(out, peer, dynamic_shape, dev_ctx.GetPlace());
  PADDLE_ENFORCE(!dynamic_shape || out_rank < 0 || out->rank() == out_rank,
                 errors::InvalidArgument("shape mismatch: rank %d expects %d dims, but rank %d "
                                         "sends %s",
                                         group.rank(), out_rank, peer, *out));
}

void SendArrayKernel(const DeviceContext& dev_ctx, const TensorArray& x, int ring_id, int peer) {
  Group(dev_ctx, ring_id).SendList(x.elements(), peer);
}

void ReceiveArrayKernel(const DeviceContext& dev_ctx, int ring_id, int peer, DataType dtype,
                        TensorArray* out) {
  out->elements() = Group(dev_ctx, ring_id).ReceiveList(peer, dtype);
}

void AllReduceKernel(const DeviceContext& dev_ctx, const DenseTensor& x, int ring_id,
                     int reduce_type, DenseTensor* out) {
  Group(dev_ctx, ring_id).AllReduce(x, static_cast<ReduceType>(reduce_type), out);
}

void AllReduceIfKernel(const DeviceContext& dev_ctx, const DenseTensor& x,
                       const DenseTensor* condition, int ring_id, DenseTensor* out) {
  if (condition != nullptr && !*condition->data<bool>()) return Copy(dev_ctx, x, out);
  Group(dev_ctx, ring_id).AllReduce(x, ReduceType::kSum, out);
}

void ReduceKernel(const DeviceContext& dev_ctx, const DenseTensor& x, int ring_id, int root_id,
                  int reduce_type, DenseTensor* out) {
  Group(dev_ctx, ring_id).Reduce(x, static_cast<ReduceType>(reduce_type), root_id, out);
}

void BroadcastKernel(const DeviceContext& dev_ctx, const DenseTensor& x, int ring_id, int root,
                     DenseTensor* out) {
  Group(dev_ctx, ring_id).Broadcast(x, root, out);
}

void AllGatherKernel(const DeviceContext& dev_ctx, const DenseTensor& x, int ring_id, int nranks,
                     DenseTensor* out) {
  GroupOfSize(dev_ctx, ring_id, nranks).AllGather(x, out);
}

void ReduceScatterKernel(const DeviceContext& dev_ctx, const DenseTensor& x, int ring_id,
                         int nranks, DenseTensor* out) {
  GroupOfSize(dev_ctx, ring_id, nranks).ReduceScatter(x, ReduceType::kSum, out);
}

void AllToAllKernel(const DeviceContext& dev_ctx, const DenseTensor& x, int ring_id,
                    DenseTensor* out) {
  Group(dev_ctx, ring_id).AllToAll(x, out);
}

}  // namespace

PD_REGISTER_KERNEL_FOR_ALL_DTYPE(p_send, ALL_BACKEND, ALL_LAYOUT, SendKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(p_recv, ALL_BACKEND, ALL_LAYOUT, ReceiveKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(p_send_array, CPU, ALL_LAYOUT, SendArrayKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(p_recv_array, CPU, ALL_LAYOUT, ReceiveArrayKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(all_reduce, ALL_BACKEND, ALL_LAYOUT, AllReduceKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(c_allreduce_sum, ALL_BACKEND, ALL_LAYOUT, AllReduceIfKernel) {
  kernel->InputAt(1).SetBackend(Backend::CPU);
}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(reduce, ALL_BACKEND, ALL_LAYOUT, ReduceKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(broadcast, ALL_BACKEND, ALL_LAYOUT, BroadcastKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(all_gather, ALL_BACKEND, ALL_LAYOUT, AllGatherKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(reduce_scatter, ALL_BACKEND, ALL_LAYOUT, ReduceScatterKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(all_to_all, ALL_BACKEND, ALL_LAYOUT, AllToAllKernel) {}

}  // namespace skiff::phi
