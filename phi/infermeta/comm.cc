#include "skiff/phi/infermeta/comm.h"

#include <algorithm>

#include "skiff/phi/distributed/comm_context.h"
#include "skiff/phi/infermeta/common.h"

namespace skiff::phi {
namespace {

// Peers and roots are checked by the group, whose errors can name this rank too.
template <typename... Attributes>
void NoOutputInferMeta(const MetaTensor& /*x*/, Attributes... /*unused*/) {}

void ReceiveInferMeta(int /*ring_id*/, int /*peer*/, DataType dtype, const IntArray& out_shape,
                      bool dynamic_shape, int out_rank, MetaTensor* out) {
  PADDLE_ENFORCE_NE(dtype, DataType::UNDEFINED, errors::InvalidArgument("dtype is undefined"));
  if (dynamic_shape) {
    SetMeta(out, dtype, DDim::Filled(std::max(out_rank, 0), kUnknownDim));
    out->set_rank_known(out_rank >= 0);
    return;
  }
  PADDLE_ENFORCE(
      !out_shape.empty() && std::ranges::min(out_shape) >= 1,
      errors::InvalidArgument("without dynamic_shape, out_shape must be a non-empty list "
                              "of sizes of at least 1, not %s",
                              out_shape));
  SetMeta(out, dtype, DDim(out_shape));
}

void ReceiveArrayInferMeta(int /*ring_id*/, int /*peer*/, DataType dtype, MetaTensor* out) {
  out->set_dtype(dtype);
}

void AllReduceIfInferMeta(const MetaTensor& x, const MetaTensor* condition, int /*ring_id*/,
                          MetaTensor* out) {
  if (condition != nullptr) {
    CheckDataType("Cond", *condition, DataType::BOOL);
    CheckNumel("Cond", *condition, 1);
  }
  UnchangedInferMeta(x, out);
}

void AllGatherInferMeta(const MetaTensor& x, int /*ring_id*/, int nranks, MetaTensor* out) {
  SetMeta(out, x.dtype(), GatheredDims(x.dims(), nranks));
}

void ReduceScatterInferMeta(const MetaTensor& x, int /*ring_id*/, int nranks, MetaTensor* out) {
  SetMeta(out, x.dtype(), ScatteredDims(x.dims(), nranks));
}

void AllToAllInferMeta(const MetaTensor& x, int /*ring_id*/, MetaTensor* out) {
  CheckMinRank("x", x, 1);
  SetMeta(out, x.dtype(), x.dims());
}

void CheckRankCount(int ranks) {
  PADDLE_ENFORCE_GE(ranks, 1,
                    errors::InvalidArgument("nranks must be the group's size, not %d", ranks));
}

}  // namespace

void CheckReduceType(int reduce_type) {
  PADDLE_ENFORCE(reduce_type >= 0 && reduce_type <= static_cast<int>(ReduceType::kAll),
                 errors::InvalidArgument("reduce_type must be 0 to 6, not %d", reduce_type));
}

DDim GatheredDims(const DDim& dims, int ranks) {
  CheckRankCount(ranks);
  DDim gathered = dims.empty() ? DDim{1} : dims;
  gathered[0] = MultiplyDims(gathered[0], ranks);
  return gathered;
}

DDim ScatteredDims(const DDim& dims, int ranks) {
  CheckRankCount(ranks);
  PADDLE_ENFORCE(!dims.empty() && (dims[0] == kUnknownDim || dims[0] % ranks == 0),
                 errors::InvalidArgument("dim 0 of %s cannot be cut into %d equal blocks, one for "
                                         "each rank",
                                         dims, ranks));
  DDim block = dims;
  if (dims[0] != kUnknownDim) block[0] /= ranks;
  return block;
}

PD_REGISTER_INFER_META_FN(p_send, (NoOutputInferMeta<int, int, bool>));
PD_REGISTER_INFER_META_FN(p_send_array, (NoOutputInferMeta<int, int>));
PD_REGISTER_INFER_META_FN(p_recv, ReceiveInferMeta);
PD_REGISTER_INFER_META_FN(p_recv_array, ReceiveArrayInferMeta);
PD_REGISTER_INFER_META_FN(all_reduce, (UnchangedWithAttributes<int, int>));
PD_REGISTER_INFER_META_FN(c_allreduce_sum, AllReduceIfInferMeta);
PD_REGISTER_INFER_META_FN(reduce, (UnchangedWithAttributes<int, int, int>));
PD_REGISTER_INFER_META_FN(broadcast, (UnchangedWithAttributes<int, int>));
PD_REGISTER_INFER_META_FN(all_gather, AllGatherInferMeta);
PD_REGISTER_INFER_META_FN(reduce_scatter, ReduceScatterInferMeta);
PD_REGISTER_INFER_META_FN(all_to_all, AllToAllInferMeta);

}  // namespace skiff::phi
