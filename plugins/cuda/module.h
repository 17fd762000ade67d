// What the portable kernels need of this module; plugins/portable/launch.h has the contract.
#pragma once

#include <array>

#include "plugins/portable/items/prelude.h"
#include "skiff/phi/backends/custom/custom_context.h"

#define SKIFF_MODULE_BACKEND GPU

namespace skiff::cuda {

// The __global__ function that runs an item. It is defined in entry.cuh, which only nvcc sees.
template <typename Item>
const void* EntryOf();

// Starts one thread for each of `count`. `arguments` point to those of the entry.
void LaunchEntry(const phi::CustomContext& dev_ctx, const void* entry, int count, void** arguments);

}  // namespace skiff::cuda

namespace skiff::phi::portable {

template <typename Item, typename... Pointees>
void Enqueue(const CustomContext& dev_ctx, Index count, const typename Item::Params& params,
             Pointees*... pointers) {
  std::array<void*, 2 + sizeof...(Pointees)> arguments = {
      &count, const_cast<typename Item::Params*>(&params), &pointers...};
  cuda::LaunchEntry(dev_ctx, cuda::EntryOf<Item>(), count, arguments.data());
}

}  // namespace skiff::phi::portable
