// What an operator assumes of an input's elements and cannot refuse, so that `skiff check-op` draws
// them accordingly.
#pragma once

#include <string>

#include "skiff/phi/core/dense_tensor.h"

namespace skiff::testing {

enum class Precondition {
  kDistinctIndices,
  kDistribution,  // Floats along the last axis are positive, and sum to 1.
};

struct PreconditionRegistrar {
  PreconditionRegistrar(const char* type, const char* slot, Precondition precondition);
};

// The tensor, changed to meet the precondition of that input if it has one.
phi::DenseTensor MeetingPrecondition(const std::string& type, const std::string& slot,
                                     const phi::DenseTensor& tensor);

}  // namespace skiff::testing

#define REGISTER_PRECONDITION(type, slot, precondition)                                 \
  static const ::skiff::testing::PreconditionRegistrar skiff_precondition_##type##slot( \
      #type, #slot, ::skiff::testing::Precondition::precondition)
