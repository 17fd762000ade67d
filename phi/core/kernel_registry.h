// The macros that register kernels and InferMeta functions. Use them at namespace scope.
#pragma once

#include "skiff/phi/common/version_note.h"
#include "skiff/phi/core/kernel.h"

#pragma GCC visibility push(default)
namespace skiff::phi {

class CPUContext;
class CustomContext;
class KernelFactory;

namespace detail {

template <bool kCpu, bool kAnyBackend>
using Context = std::conditional_t<kCpu, CPUContext,
                                   std::conditional_t<kAnyBackend, DeviceContext, CustomContext>>;

struct KernelRegistrar {
  explicit KernelRegistrar(void (*registration)(KernelFactory*),
                           const char* version = SKIFF_VERSION);
};

void AddKernel(KernelFactory* factory, const char* name, KernelKey key, Function function,
               void (*adjust)(const KernelKey&, Kernel*));
void AddInferMeta(KernelFactory* factory, const char* name, Function function);

template <typename... Types, typename Add>
void ForEachType(const Add& add) {
  (add.template operator()<Types>(), ...);
}

}  // namespace detail
}  // namespace skiff::phi
#pragma GCC visibility pop

// Registers `function<T, Context>` for each of the C++ types that follow. `backend` is CPU, GPU,
// XPU, ALL_BACKEND or the name of a plug-in's device. The body after the macro runs once for each
// type, and may adjust `kernel`; it also sees `kernel_key`.
//
//   PD_REGISTER_KERNEL(gather, CPU, ALL_LAYOUT, GatherKernel, float, double) {
//     kernel->InputAt(1).SetDataType(DataType::INT64);
//   }
#define PD_REGISTER_KERNEL(name, backend, layout, function, ...) \
  SKIFF_REGISTER_KERNEL(__COUNTER__, #name, backend, layout,     \
                        (function<T, SKIFF_CONTEXT_OF(backend)>), __VA_ARGS__)

// Registers a function that is no template, since it moves elements without reading them or looks
// at dtypes itself.
#define PD_REGISTER_KERNEL_FOR_ALL_DTYPE(name, backend, layout, function) \
  SKIFF_REGISTER_KERNEL(__COUNTER__, #name, backend, layout, function, void)

// Registers the InferMeta function of all kernels called `name`.
#define PD_REGISTER_INFER_META_FN(name, function)                                                 \
  static const ::skiff::phi::detail::KernelRegistrar skiff_infer_meta_##name(                     \
      [](::skiff::phi::KernelFactory* factory) {                                                  \
        ::skiff::phi::detail::AddInferMeta(factory, #name,                                        \
                                           ::skiff::phi::Function::OnMeta(function, SKIFF_HERE)); \
      })

#define SKIFF_CONTEXT_OF(backend)                                    \
  ::skiff::phi::detail::Context<std::string_view(#backend) == "CPU", \
                                std::string_view(#backend) == "ALL_BACKEND">

#define SKIFF_REGISTER_KERNEL(id, name, backend, layout, instance, ...)               \
  static void SKIFF_CONCAT(SkiffAdjustKernel, id)(const ::skiff::phi::KernelKey&,     \
                                                  ::skiff::phi::Kernel*);             \
  static const ::skiff::phi::detail::KernelRegistrar SKIFF_CONCAT(                    \
      skiff_kernel_, id)([](::skiff::phi::KernelFactory* factory) {                   \
    ::skiff::phi::detail::ForEachType<__VA_ARGS__>([factory]<typename T>() {          \
      ::skiff::phi::detail::AddKernel(                                                \
          factory, name,                                                              \
          {::skiff::phi::BackendFromName(#backend), ::skiff::phi::DataLayout::layout, \
           ::skiff::phi::kDataTypeOf<T>},                                             \
          ::skiff::phi::Function::OnDevice(instance, SKIFF_HERE),                     \
          SKIFF_CONCAT(SkiffAdjustKernel, id));                                       \
    });                                                                               \
  });                                                                                 \
  static void SKIFF_CONCAT(SkiffAdjustKernel, id)(                                    \
      [[maybe_unused]] const ::skiff::phi::KernelKey& kernel_key,                     \
      [[maybe_unused]] ::skiff::phi::Kernel* kernel)
