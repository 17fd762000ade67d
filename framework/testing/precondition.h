// What an operator assumes of an input's elements and cannot refuse, so that `skiff check-op` draws
// them accordingly.
#pragma once

namespace skiff::testing {

enum class Precondition {
  kDistinctIndices,
  kDistribution,  // Floats along the last axis are positive, and sum to 1.
};

struct PreconditionRegistrar {
  PreconditionRegistrar(const char* type, const char* slot, Precondition precondition);
};

}  // namespace skiff::testing

#define REGISTER_PRECONDITION(type, slot, precondition)                                 \
  static const ::skiff::testing::PreconditionRegistrar skiff_precondition_##type##slot( \
      #type, #slot, ::skiff::testing::Precondition::precondition)
