#include "skiff/phi/infermeta/sequence.h"

#include <algorithm>

#include "skiff/phi/common/sequence.h"

namespace skiff::phi {

void CheckSequenceCount(int64_t count) {
  constexpr int64_t kMostSequences = 1 << 20;
  PADDLE_ENFORCE_LE(count, kMostSequences,
                    errors::ResourceExhausted("a LoD of %d sequences is beyond the limit of %d",
                                              count, kMostSequences));
}

int64_t CountSequences(const char* name, const MetaTensor& x, MetaConfig config) {
  CheckMinRank(name, x, 1);
  if (!config.is_runtime) return kUnknownDim;
  PADDLE_ENFORCE(
      !x.lod().empty(),
      errors::InvalidArgument("%s needs a LoD: the offsets at which its sequences start", name));
  CheckLoD(x.lod(), x.dims()[0]);
  return std::ssize(x.lod().back()) - 1;
}

namespace {

DDim RowDims(const MetaTensor& x) { return x.dims().Slice(1, x.rank()); }

// `rows` rows like those of `x`.
void SetRows(const MetaTensor& x, int64_t rows, MetaTensor* out) {
  DDim dims = x.dims();
  dims[0] = rows;
  SetMeta(out, x.dtype(), dims);
}

void SequenceConcatInferMeta(MetaTensorList xs, MetaTensor* out, MetaConfig config) {
  PADDLE_ENFORCE(!xs.empty(), errors::InvalidArgument("X must have at least one tensor"));
  const MetaTensor& first = *xs[0];
  const int64_t sequences = CountSequences("X", first, config);
  std::vector<int64_t> offsets(sequences + 1);
  int64_t rows = 0;
  for (const MetaTensor* x : xs) {
    const int64_t count = CountSequences("X", *x, config);
    PADDLE_ENFORCE_EQ(
        count, sequences,
        errors::InvalidArgument("one X has %d sequences, and another %d", sequences, count));
    PADDLE_ENFORCE(
        MayEqual(RowDims(*x), RowDims(first)),
        errors::InvalidArgument("the rows of %s and %s differ", first.dims(), x->dims()));
    CheckDataType("X", *x, first.dtype());
    rows = AddDims(rows, x->dims()[0]);
    for (size_t i = 0; i < offsets.size(); ++i) offsets[i] += x->lod().back()[i];
  }
  SetRows(first, rows, out);
  if (config.is_runtime) out->set_lod({offsets});
}

void SequenceConvInferMeta(const MetaTensor& x, const MetaTensor* padding, const MetaTensor& filter,
                           bool padding_trainable, int length, int start, MetaTensor* out,
                           MetaConfig config) {
  CheckRank("X", x, 2);
  CountSequences("X", x, config);
  CheckDims("Filter", filter, {MultiplyDims(length, x.dims()[1]), kUnknownDim});
  CheckDataType("Filter", filter, x.dtype());
  if (padding_trainable) {
    PADDLE_ENFORCE_NOT_NULL(padding, errors::InvalidArgument("paddingTrainable needs PaddingData"));
    const int64_t before = std::max<int64_t>(-int64_t{start}, 0);
    const int64_t after = std::max<int64_t>(int64_t{start} + length - 1, 0);
    CheckDims("PaddingData", *padding, {before + after, x.dims()[1]});
    CheckDataType("PaddingData", *padding, x.dtype());
  }
  SetMeta(out, x.dtype(), {x.dims()[0], filter.dims()[1]});
  out->share_lod(x);
}

void SequenceExpandInferMeta(const MetaTensor& x, const MetaTensor& y, int ref_level,
                             MetaTensor* out, MetaConfig config) {
  CheckMinRank("X", x, 1);
  CountSequences("Y", y, config);
  if (!config.is_runtime) return SetRows(x, kUnknownDim, out);

  PADDLE_ENFORCE_LT(ref_level, std::ssize(y.lod()),
                    errors::InvalidArgument("ref_level is %d, but Y's LoD has %d level(s)",
                                            ref_level, y.lod().size()));
  const std::vector<int64_t>& repeats = ref_level < 0 ? y.lod().back() : y.lod()[ref_level];
  if (repeats.size() == 1) return out->share_meta(x);

  const int64_t sequences = x.lod().empty() ? x.dims()[0] : CountSequences("X", x, config);
  PADDLE_ENFORCE_EQ(
      sequences + 1, std::ssize(repeats),
      errors::InvalidArgument("X has %d sequences, but Y has %d", sequences, repeats.size() - 1));
  if (x.lod().empty()) return SetRows(x, repeats.back(), out);

  CheckSequenceCount(repeats.back());
  std::vector<int64_t> offsets = {0};
  for (int64_t i = 0; i < sequences; ++i) {
    const int64_t length = x.lod().back()[i + 1] - x.lod().back()[i];
    for (int64_t copy = repeats[i]; copy < repeats[i + 1]; ++copy) {
      offsets.push_back(AddDims(offsets.back(), length));
    }
  }
  SetRows(x, offsets.back(), out);
  out->set_lod({offsets});
}

void SequenceMaskInferMeta(const MetaTensor& x, int maxlen, DataType dtype, MetaTensor* y) {
  PADDLE_ENFORCE_NE(dtype, DataType::UNDEFINED, errors::InvalidArgument("out_dtype is undefined"));
  DDim dims = x.dims();
  dims.push_back(maxlen < 0 ? kUnknownDim : maxlen);
  SetMeta(y, dtype, dims);
}

void SequencePadInferMeta(const MetaTensor& x, const MetaTensor& pad_value, int padded_length,
                          MetaTensor* out, MetaTensor* length, MetaConfig config) {
  const int64_t sequences = CountSequences("X", x, config);
  CheckDataType("PadValue", pad_value, x.dtype());
  if (!MayEqual(pad_value.numel(), 1)) CheckDims("PadValue", pad_value, RowDims(x));
  int64_t longest = kUnknownDim;
  if (config.is_runtime) {
    const std::vector<int64_t>& offsets = x.lod().back();
    longest = 0;
    for (int64_t i = 0; i < sequences; ++i)
      longest = std::max(longest, offsets[i + 1] - offsets[i]);
  }
  PADDLE_ENFORCE(padded_length < 0 || padded_length >= longest,
                 errors::InvalidArgument("padded_length is %d, but a sequence has %d rows",
                                         padded_length, longest));
  DDim dims{sequences, padded_length < 0 ? longest : padded_length};
  dims.Append(RowDims(x));
  SetMeta(out, x.dtype(), dims);
  SetMeta(length, DataType::INT64, {sequences});
}

void SequenceUnpadInferMeta(const MetaTensor& x, const MetaTensor& length, MetaTensor* out) {
  CheckMinRank("X", x, 2);
  CheckIsInteger("Length", length);
  CheckNumel("Length", length, x.dims()[0]);
  DDim dims{kUnknownDim};
  dims.Append(x.rank() == 2 ? DDim{1} : x.dims().Slice(2, x.rank()));
  SetMeta(out, x.dtype(), dims);
}

void SequencePoolInferMeta(const MetaTensor& x, SequencePoolType /*type*/, float /*pad_value*/,
                           MetaTensor* out, MetaConfig config) {
  SetRows(x, CountSequences("X", x, config), out);
  if (config.is_runtime) out->set_lod({x.lod().begin(), x.lod().end() - 1});
}

void SequenceReverseInferMeta(const MetaTensor& x, MetaTensor* y, MetaConfig config) {
  CountSequences("X", x, config);
  y->share_meta(x);
}

void SequenceSoftmaxInferMeta(const MetaTensor& x, MetaTensor* out, MetaConfig config) {
  CountSequences("X", x, config);
  PADDLE_ENFORCE(
      MayEqual(RowDims(x).Product(), 1),
      errors::InvalidArgument("X must have one number in each row, but has shape %s", x.dims()));
  out->share_meta(x);
}

}  // namespace

PD_REGISTER_INFER_META_FN(sequence_concat, SequenceConcatInferMeta);
PD_REGISTER_INFER_META_FN(sequence_conv, SequenceConvInferMeta);
PD_REGISTER_INFER_META_FN(sequence_expand, SequenceExpandInferMeta);
PD_REGISTER_INFER_META_FN(sequence_mask, SequenceMaskInferMeta);
PD_REGISTER_INFER_META_FN(sequence_pad, SequencePadInferMeta);
PD_REGISTER_INFER_META_FN(sequence_unpad, SequenceUnpadInferMeta);
PD_REGISTER_INFER_META_FN(sequence_pool, SequencePoolInferMeta);
PD_REGISTER_INFER_META_FN(sequence_reverse, SequenceReverseInferMeta);
PD_REGISTER_INFER_META_FN(sequence_softmax, SequenceSoftmaxInferMeta);

}  // namespace skiff::phi
