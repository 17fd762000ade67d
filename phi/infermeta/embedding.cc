#include "skiff/phi/infermeta/common.h"

namespace skiff::phi {
namespace {

void EmbeddingInferMeta(const MetaTensor& ids, const MetaTensor& table, int64_t /*padding_idx*/,
                        bool /*is_sparse*/, MetaTensor* out) {
  CheckIsInteger("Ids", ids);
  CheckRank("W", table, 2);
  DDim dims = ids.dims();
  dims.push_back(table.dims()[1]);
  SetMeta(out, table.dtype(), dims);
  out->share_lod(ids);
}

void LookupTableInferMeta(const MetaTensor& ids, const MetaTensor& table, int64_t padding_idx,
                          bool is_sparse, MetaTensor* out) {
  PADDLE_ENFORCE(
      ids.rank() > 0 && MayEqual(ids.dims().back(), 1),
      errors::InvalidArgument("the last size of Ids must be 1, but its shape is %s", ids.dims()));
  EmbeddingInferMeta(MetaTensor(ids.dtype(), ids.dims().Slice(0, ids.rank() - 1)), table,
                     padding_idx, is_sparse, out);
  out->share_lod(ids);
}

}  // namespace

PD_REGISTER_INFER_META_FN(embedding, EmbeddingInferMeta);
PD_REGISTER_INFER_META_FN(lookup_table, LookupTableInferMeta);

}  // namespace skiff::phi
