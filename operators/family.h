#pragma once

#include "skiff/operators/common.h"

// Registers an operator that differs from the rest of its family only in its names and its comment.
// `Family` is the base of their makers, and has `Declare(pir_name, comment)`. Other parts may
// follow.
#define REGISTER_IN_FAMILY(Family, type, pir_name, comment, ...) \
  namespace {                                                    \
  class type##_maker : public Family {                           \
    void Make() override { Declare(pir_name, comment); }         \
  };                                                             \
  }                                                              \
  REGISTER_OPERATOR(type, type##_maker __VA_OPT__(, ) __VA_ARGS__)
