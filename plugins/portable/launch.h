// The host's side of portable kernels: plain phi kernels that fill an item's parameters and launch
// it (see items/prelude.h). Each module compiles them anew, for its own backend.
//
// A module that calls skiff_add_portable_kernels supplies exactly this:
//
// 1. In the module.h of its folder, the backend that the kernels are registered for:
//
//      #define SKIFF_MODULE_BACKEND GPU
//
// 2. In the same header, in the namespace skiff::phi::portable, its half of Launch:
//
//      template <typename Item, typename... Pointees>
//      void Enqueue(const CustomContext& dev_ctx, Index count, const typename Item::Params& params,
//                   Pointees*... pointers);
//
//    It queues Item::Run(i, &params, pointers...) on the context's stream for each i in [0, count),
//    copies `params` before it returns, and throws if it cannot. `count` is never 0, and the
//    pointers have exactly the types that Run takes. For a module that finds device code by name,
//    an item also has kName, kFile and Element, which is float, double, int32_t, int64_t or an
//    unsigned integer of 1, 2, 4 or 8 bytes.
//
// 3. In any of its sources, the functions of gemm.h, with Gemm for float and for double.
#pragma once

#include <limits>
#include <type_traits>

#include "plugins/portable/items/prelude.h"
#include "skiff/phi/backends/custom/custom_context.h"
#include "skiff/phi/core/kernel_registry.h"
#include "skiff/phi/core/strides.h"

#include SKIFF_MODULE_HEADER

namespace skiff::phi::portable {

// Throws if a size, stride or offset is beyond what items can address.
inline Index ToIndex(int64_t value) {
  constexpr Index kLargest = std::numeric_limits<Index>::max();
  PADDLE_ENFORCE(value >= -kLargest && value <= kLargest,
                 errors::Unimplemented("device kernels count up to %d, and this one needs %d",
                                       kLargest, value));
  return static_cast<Index>(value);
}

namespace detail {

inline const void* AddressOf(const CustomContext& /*dev_ctx*/, const DenseTensor& input) {
  ToIndex(input.numel());
  return input.bytes();
}
inline const void* AddressOf(const CustomContext& dev_ctx, const DenseTensor* input) {
  return input == nullptr ? nullptr : AddressOf(dev_ctx, *input);
}
inline void* AddressOf(const CustomContext& dev_ctx, DenseTensor* output) {
  if (output == nullptr) return nullptr;
  ToIndex(output->numel());
  return dev_ctx.Alloc(output);
}
template <typename T>
T* AddressOf(const CustomContext& /*dev_ctx*/, T* memory) {
  return memory;
}

template <typename Item, typename Run = decltype(&Item::Run)>
struct Launcher;

template <typename Item, typename Params, typename... Pointees>
struct Launcher<Item, void (*)(Index, const Params*, Pointees*...)> {
  template <typename... Addresses>
  static void Launch(const CustomContext& dev_ctx, Index count, const Params& params,
                     Addresses... addresses) {
    if (count > 0) Enqueue<Item>(dev_ctx, count, params, static_cast<Pointees*>(addresses)...);
  }
};

}  // namespace detail

// Queues `count` items, which may be none. Each of the item's pointers is given as an input tensor,
// a pointer to a dispensable one, an output tensor, which this allocates, or a device address.
template <typename Item, typename... Arguments>
void Launch(const CustomContext& dev_ctx, int64_t count, const typename Item::Params& params,
            const Arguments&... arguments) {
  detail::Launcher<Item>::Launch(dev_ctx, ToIndex(count), params,
                                 detail::AddressOf(dev_ctx, arguments)...);
}

}  // namespace skiff::phi::portable

// PD_REGISTER_KERNEL and its kin for the module's backend, in row-major layout.
#define PD_REGISTER_PORTABLE_KERNEL(name, function, ...) \
  SKIFF_REGISTER_PORTABLE(name, (function<T, ::skiff::phi::CustomContext>), __VA_ARGS__)
#define PD_REGISTER_PORTABLE_KERNEL_FOR_ALL_DTYPE(name, function) \
  SKIFF_REGISTER_PORTABLE(name, function, void)

// `instance` is the kernel for the dtype `T`, in parentheses if it holds a comma.
#define SKIFF_REGISTER_PORTABLE(name, instance, ...) \
  SKIFF_REGISTER_FOR(SKIFF_MODULE_BACKEND, #name, instance, __VA_ARGS__)
// One more step, in which the backend's macro expands before it is quoted.
#define SKIFF_REGISTER_FOR(backend, name, instance, ...) \
  SKIFF_REGISTER_KERNEL(__COUNTER__, name, backend, ALL_LAYOUT, instance, __VA_ARGS__)
