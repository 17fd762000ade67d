// What the portable kernels need of this module; plugins/portable/launch.h has the contract.
#pragma once

#include <initializer_list>
#include <memory>
#include <span>
#include <string_view>

#include "plugins/portable/items/prelude.h"
#include "skiff/phi/backends/custom/custom_context.h"

#define SKIFF_MODULE_BACKEND opencl

namespace skiff::opencl {

// The OpenCL C of a file in plugins/portable/items.
const char* SourceOf(std::string_view file);

// One item for one element type. It is compiled for a device when it first runs there, so a model
// waits only for the items that it uses. Safe to use from any thread.
class ItemKernel {
 public:
  ItemKernel(const char* file, const char* name, const char* element);
  ~ItemKernel();

  void Enqueue(const phi::CustomContext& dev_ctx, int count, std::span<const std::byte> params,
               std::initializer_list<const void*> pointers);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

template <typename T>
constexpr const char* TypeName() {
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? "float" : "double";
  if (std::is_signed_v<T>) return sizeof(T) == 4 ? "int" : "long";
  return sizeof(T) == 1 ? "uchar" : sizeof(T) == 2 ? "ushort" : sizeof(T) == 4 ? "uint" : "ulong";
}

}  // namespace skiff::opencl

namespace skiff::phi::portable {

// The loader merges static variables of the same name, also across modules.
inline namespace on_opencl {

template <typename Item, typename... Pointees>
void Enqueue(const CustomContext& dev_ctx, Index count, const typename Item::Params& params,
             Pointees*... pointers) {
  // Never destroyed: the driver may be gone by then.
  static auto* kernel =
      new opencl::ItemKernel(Item::kFile, Item::kName, opencl::TypeName<typename Item::Element>());
  kernel->Enqueue(dev_ctx, count, std::as_bytes(std::span(&params, 1)), {pointers...});
}

}  // namespace on_opencl
}  // namespace skiff::phi::portable
