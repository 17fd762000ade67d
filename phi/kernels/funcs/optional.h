// The elements of dispensable inputs and outputs, which are null where the tensor is absent.
#pragma once

#include "skiff/phi/core/device_context.h"

#pragma GCC visibility push(default)
namespace skiff::phi::funcs {

template <typename T>
const T* DataOrNull(const DenseTensor* x) {
  return x == nullptr ? nullptr : x->data<T>();
}

template <typename T>
T* AllocOrNull(const DeviceContext& dev_ctx, DenseTensor* out) {
  return out == nullptr ? nullptr : dev_ctx.Alloc<T>(out);
}

}  // namespace skiff::phi::funcs
#pragma GCC visibility pop
