// Shorthand for families of CPU kernels whose registrations need no body. `instance` is the kernel
// for the dtype `T`, in parentheses if it holds a comma.
#pragma once

#include "skiff/phi/kernels/cpu/common.h"

#define SKIFF_REGISTER_ROW_MAJOR(name, instance, ...) \
  SKIFF_REGISTER_KERNEL(__COUNTER__, #name, CPU, ALL_LAYOUT, instance, __VA_ARGS__) {}

// Float in both layouts, and the types that follow in row-major order.
#define SKIFF_REGISTER_IN_BOTH_LAYOUTS(name, instance, ...)    \
  SKIFF_REGISTER_ROW_MAJOR(name, instance, float, __VA_ARGS__) \
  SKIFF_REGISTER_KERNEL(__COUNTER__, #name, CPU, NHWC, instance, float) {}
