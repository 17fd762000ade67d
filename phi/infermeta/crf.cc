#include "skiff/phi/infermeta/sequence.h"

namespace skiff::phi {
namespace {

void CheckTransition(const MetaTensor& emission, const MetaTensor& transition, int extra_rows) {
  const int64_t tags = emission.dims().back();
  PADDLE_ENFORCE_NE(tags, 0, errors::InvalidArgument("there must be at least one tag"));
  CheckDims("Transition", transition, {AddDims(tags, extra_rows), tags});
  CheckDataType("Transition", transition, emission.dtype());
}

void CheckPadded(const char* name, const MetaTensor& emission, const MetaTensor& length) {
  CheckRank(name, emission, 3);
  CheckIsInteger("Length", length);
  CheckNumel("Length", length, emission.dims()[0]);
}

void CrfDecodingInferMeta(const MetaTensor& emission, const MetaTensor& transition,
                          const MetaTensor* label, const MetaTensor* length, MetaTensor* path,
                          MetaConfig config) {
  if (length != nullptr) {
    CheckPadded("Emission", emission, *length);
    SetMeta(path, DataType::INT64, emission.dims().Slice(0, 2));
  } else {
    CheckRank("Emission", emission, 2);
    CountSequences("Emission", emission, config);
    SetMeta(path, DataType::INT64, {emission.dims()[0], 1});
  }
  path->share_lod(emission);
  CheckTransition(emission, transition, 2);
  if (label != nullptr) {
    CheckIsInteger("Label", *label);
    CheckNumel("Label", *label, path->numel());
  }
}

void ViterbiDecodeInferMeta(const MetaTensor& input, const MetaTensor& transition,
                            const MetaTensor& length, bool include_bos_eos_tag, MetaTensor* scores,
                            MetaTensor* path) {
  CheckPadded("Input", input, length);
  CheckTransition(input, transition, 0);
  PADDLE_ENFORCE(!include_bos_eos_tag || input.dims()[2] != 1,
                 errors::InvalidArgument("include_bos_eos_tag needs at least two tags"));
  SetMeta(scores, input.dtype(), {input.dims()[0]});
  SetMeta(path, DataType::INT64, {input.dims()[0], kUnknownDim});
}

}  // namespace

PD_REGISTER_INFER_META_FN(crf_decoding, CrfDecodingInferMeta);
PD_REGISTER_INFER_META_FN(viterbi_decode, ViterbiDecodeInferMeta);

}  // namespace skiff::phi
