// All of this module's own device code: the function that runs an item in each thread.
// list_entries.cmake instantiates it.
#pragma once

#include "plugins/portable/items/prelude.h"

namespace skiff::cuda {

using phi::portable::Index;

// Items take the address of their parameters. Without __grid_constant__, that would make each
// thread copy them.
template <typename Item, typename... Pointees>
__global__ void Entry(Index count, const __grid_constant__ typename Item::Params params,
                      Pointees*... pointers) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < static_cast<unsigned>(count)) Item::Run(static_cast<Index>(i), &params, pointers...);
}

template <typename Item, typename Run = decltype(&Item::Run)>
struct EntryFor;

template <typename Item, typename Params, typename... Pointees>
struct EntryFor<Item, void (*)(Index, const Params*, Pointees*...)> {
  static const void* Get() { return reinterpret_cast<const void*>(&Entry<Item, Pointees...>); }
};

template <typename Item>
const void* EntryOf() {
  return EntryFor<Item>::Get();
}

}  // namespace skiff::cuda
