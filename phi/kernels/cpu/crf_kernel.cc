#include <algorithm>

#include "skiff/phi/core/budget.h"
#include "skiff/phi/kernels/cpu/common.h"
#include "skiff/phi/kernels/funcs/sequences.h"

namespace skiff::phi {
namespace {

// The scores that do not depend on the input.
template <typename T>
struct Chain {
  int64_t tags;
  const T* transitions;      // [from, to].
  const T* start = nullptr;  // For each tag, as the first. Zeros if null.
  const T* stop = nullptr;   // The same, as the last.
};

// Writes the best path through `length` steps, at least one, and returns its score. Among equals,
// the lowest tag wins.
//
// The way forward keeps only the best score that reaches each tag, which vectorises. The way back
// then finds the predecessor of the one tag in each step that needs it.
template <typename T>
T Viterbi(const CPUContext& dev_ctx, const Chain<T>& chain, const T* emissions, int64_t length,
          int64_t* path) {
  const int64_t tags = chain.tags;
  ScratchGuard scratch(dev_ctx);
  T* scores = scratch.Alloc<T>(length * tags);
  for (int64_t tag = 0; tag < tags; ++tag) {
    scores[tag] = emissions[tag] + (chain.start ? chain.start[tag] : 0);
  }
  for (int64_t step = 1; step < length; ++step) {
    CheckInterruption();
    const T* before = scores + (step - 1) * tags;
    T* now = scores + step * tags;
    std::fill_n(now, tags, -std::numeric_limits<T>::infinity());
    for (int64_t from = 0; from < tags; ++from) {
      const T score = before[from];
      const T* row = chain.transitions + from * tags;
      for (int64_t to = 0; to < tags; ++to) now[to] = std::max(now[to], score + row[to]);
    }
    for (int64_t tag = 0; tag < tags; ++tag) now[tag] += emissions[step * tags + tag];
  }

  for (int64_t step = length - 1; step >= 0; --step) {
    T* now = scores + step * tags;
    if (step < length - 1) {
      for (int64_t tag = 0; tag < tags; ++tag) {
        now[tag] += chain.transitions[tag * tags + path[step + 1]];
      }
    } else if (chain.stop != nullptr) {
      for (int64_t tag = 0; tag < tags; ++tag) now[tag] += chain.stop[tag];
    }
    path[step] = std::max_element(now, now + tags) - now;
  }
  return scores[(length - 1) * tags + path[length - 1]];
}

template <typename T, typename Context>
void CrfDecodingKernel(const Context& dev_ctx, const DenseTensor& emission,
                       const DenseTensor& transition, const DenseTensor* label,
                       const DenseTensor* length, DenseTensor* out) {
  const int64_t tags = emission.dims().back();
  const T* weights = transition.data<T>();
  const Chain<T> chain{tags, weights + 2 * tags, weights, weights + tags};
  auto* path = dev_ctx.template Alloc<int64_t>(out);
  std::fill_n(path, out->numel(), 0);

  const auto decode = [&](int64_t first, int64_t steps) {
    if (steps == 0) return;
    Viterbi(dev_ctx, chain, emission.data<T>() + first * tags, steps, path + first);
    if (label == nullptr) return;
    const auto* truth = label->data<int64_t>();
    for (int64_t i = first; i < first + steps; ++i) path[i] = path[i] == truth[i] ? 1 : 0;
  };
  if (length != nullptr) {
    const int64_t padded_length = emission.dims()[1];
    const int64_t* lengths = funcs::CheckedLengths(*length, padded_length);
    for (int64_t i = 0; i < length->numel(); ++i) decode(i * padded_length, lengths[i]);
  } else {
    const funcs::Sequences sequences(emission);
    for (int64_t i = 0; i < sequences.count(); ++i) decode(sequences.first(i), sequences.length(i));
  }
}

template <typename T, typename Context>
void ViterbiDecodeKernel(const Context& dev_ctx, const DenseTensor& input,
                         const DenseTensor& transition, const DenseTensor& length,
                         bool include_bos_eos_tag, DenseTensor* scores, DenseTensor* out) {
  const int64_t batch = input.dims()[0];
  const int64_t padded_length = input.dims()[1];
  const int64_t tags = input.dims()[2];
  const int64_t* lengths = funcs::CheckedLengths(length, padded_length);
  const int64_t longest = batch == 0 ? 0 : *std::max_element(lengths, lengths + batch);
  out->Resize({batch, longest});
  auto* paths = dev_ctx.template Alloc<int64_t>(out);
  std::fill_n(paths, out->numel(), 0);
  T* best = dev_ctx.template Alloc<T>(scores);

  Chain<T> chain{tags, transition.data<T>()};
  if (include_bos_eos_tag) {
    chain.start = chain.transitions + (tags - 1) * tags;
    chain.stop = chain.transitions + (tags - 2) * tags;
  }
  for (int64_t i = 0; i < batch; ++i) {
    const T* emissions = input.data<T>() + i * padded_length * tags;
    if (lengths[i] > 0) {
      best[i] = Viterbi(dev_ctx, chain, emissions, lengths[i], paths + i * longest);
    } else if (padded_length > 0) {
      // Paddle scores an empty sequence by a first step that never ends.
      int64_t tag = 0;
      best[i] =
          Viterbi(dev_ctx, Chain<T>{tags, chain.transitions, chain.start}, emissions, 1, &tag);
    } else {
      best[i] = 0;
    }
  }
}

}  // namespace

PD_REGISTER_KERNEL(crf_decoding, CPU, ALL_LAYOUT, CrfDecodingKernel, float, double) {
  kernel->InputAt(2).SetDataType(DataType::INT64);
  kernel->InputAt(3).SetDataType(DataType::INT64);
}
PD_REGISTER_KERNEL(viterbi_decode, CPU, ALL_LAYOUT, ViterbiDecodeKernel, float, double) {
  kernel->InputAt(2).SetDataType(DataType::INT64);
}

}  // namespace skiff::phi
