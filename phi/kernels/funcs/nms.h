// Non-maximum suppression.
#pragma once

#include <algorithm>
#include <cstdint>

#include "skiff/phi/core/budget.h"
#include "skiff/phi/core/memory_account.h"

namespace skiff::phi::funcs {

// Keeps the first `count` items. A negative count keeps all.
template <typename Item>
void KeepFirst(int64_t count, CountedVector<Item>* items) {
  if (count >= 0 && count < std::ssize(*items)) items->resize(count);
}

// `candidates` come best first. Removes each whose `iou` with one already kept exceeds `threshold`,
// and stops once `limit` are kept, unless that is negative. With `eta` below 1, each one kept
// multiplies a threshold that is still above 0.5 by it.
template <typename T, typename Candidate, typename IoU>
void Suppress(T threshold, T eta, int64_t limit, const IoU& iou,
              CountedVector<Candidate>* candidates) {
  const auto first = candidates->begin();
  auto kept = first;
  InterruptionPoll poll;
  for (auto next = first; next != candidates->end() && kept - first != limit; ++next) {
    poll.Count(kept - first);
    const auto allows = [&](const Candidate& better) { return iou(*next, better) <= threshold; };
    if (!std::all_of(first, kept, allows)) continue;
    *kept++ = *next;
    if (eta < 1 && threshold > T{0.5}) threshold *= eta;
  }
  candidates->erase(kept, candidates->end());
}

}  // namespace skiff::phi::funcs
