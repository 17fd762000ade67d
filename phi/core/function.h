// The one calling convention of kernels, InferMeta functions, planners and packers.
//
// A plain function is called through an array with one pointer for each of its parameters. The
// parameter's C++ type says what that pointer is, and what the function expects there:
//
//   const DenseTensor&, const MetaTensor&...   an input
//   const DenseTensor*                         an input that may be absent
//   TensorList, MetaTensorList                 the inputs of a duplicable slot
//   int, float, const IntArray&, an enum...    an attribute
//   DenseTensor*, MetaTensor*...               an output; null if it is dispensable and unwanted
//   MutableTensorList, MutableMetaTensorList   the outputs of a duplicable slot
//   const P&, where P derives from KernelPlan  what the kernel's planner returned
//   MetaConfig                                 last, and only in InferMeta
#pragma once

#include <array>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <typeinfo>
#include <utility>
#include <vector>

#include "skiff/phi/common/attribute_type.h"
#include "skiff/phi/core/meta_tensor.h"

#define SKIFF_STRINGIFY_EXPANDED(text) #text
#define SKIFF_STRINGIFY(text) SKIFF_STRINGIFY_EXPANDED(text)
#define SKIFF_CONCAT_EXPANDED(a, b) a##b
#define SKIFF_CONCAT(a, b) SKIFF_CONCAT_EXPANDED(a, b)
#define SKIFF_HERE __FILE__ ":" SKIFF_STRINGIFY(__LINE__)

#pragma GCC visibility push(default)
namespace skiff::phi {

class DeviceContext;

// The base of what a planner returns.
struct KernelPlan {};

struct Parameter {
  enum class Role : uint8_t { kInput, kAttribute, kOutput, kPlan, kConfig };

  Role role;
  TensorType tensor = TensorType::kAny;
  bool list = false;
  bool optional = false;
  AttrType attribute = AttrType::kNone;
  const std::type_info* exact_type = nullptr;  // Of an enum or a plan.
};

// "an optional input", "an attribute of type int[]".
std::string ToString(const Parameter& parameter);

namespace detail {

template <typename T>
concept IsTensorSpan = std::is_same_v<T, TensorSpan<typename T::element_type>>;

template <typename Declared>
constexpr Parameter Describe() {
  using T = std::remove_cvref_t<Declared>;
  using Role = Parameter::Role;
  if constexpr (std::is_base_of_v<MetaTensor, T>) {
    return {.role = Role::kInput, .tensor = T::kType};
  } else if constexpr (std::is_pointer_v<T>) {
    constexpr bool kConst = std::is_const_v<std::remove_pointer_t<T>>;
    return {kConst ? Role::kInput : Role::kOutput, std::remove_pointer_t<T>::kType, false, kConst};
  } else if constexpr (IsTensorSpan<T>) {
    using Element = typename T::element_type;
    return {std::is_const_v<Element> ? Role::kInput : Role::kOutput, Element::kType, true};
  } else if constexpr (std::is_same_v<T, MetaConfig>) {
    return {.role = Role::kConfig};
  } else if constexpr (std::is_base_of_v<KernelPlan, T>) {
    return {.role = Role::kPlan, .exact_type = &typeid(T)};
  } else if constexpr (kAttrTypeOf<T> == AttrType::kEnum) {
    return {.role = Role::kAttribute, .attribute = AttrType::kEnum, .exact_type = &typeid(T)};
  } else {
    static_assert(kAttrTypeOf<T> != AttrType::kNone, "function.h lists the parameter types");
    return {.role = Role::kAttribute, .attribute = kAttrTypeOf<T>};
  }
}

template <typename Declared>
Declared Decode(void* argument) {
  using T = std::remove_cvref_t<Declared>;
  if constexpr (std::is_base_of_v<MetaTensor, T>) {
    return static_cast<const T&>(*static_cast<MetaTensor*>(argument));
  } else if constexpr (std::is_pointer_v<T>) {
    return static_cast<T>(static_cast<MetaTensor*>(argument));
  } else if constexpr (IsTensorSpan<T>) {
    static_assert(!std::is_reference_v<Declared>, "take a list of tensors by value");
    return T(*static_cast<std::vector<MetaTensor*>*>(argument));
  } else if constexpr (std::is_enum_v<T>) {
    static_assert(!std::is_reference_v<Declared>, "take an enum by value");
    return static_cast<T>(*static_cast<int*>(argument));
  } else {
    return *static_cast<T*>(argument);
  }
}

// This and Invoke are hidden, or a library would export them for each of its kernels' signatures.
template <typename... Params>
[[gnu::visibility("hidden")]] inline constexpr std::array<Parameter, sizeof...(Params)>
    kParameters = {Describe<Params>()...};

// Instantiated for each signature, not for each function: a kernel's dtypes all share one.
template <typename Result, typename Context, typename... Params>
[[gnu::visibility("hidden")]] void Invoke(void* erased, const DeviceContext* dev_ctx,
                                          void* const* arguments) {
  [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
    if constexpr (std::is_void_v<Context>) {
      reinterpret_cast<void (*)(Params...)>(erased)(Decode<Params>(arguments[kIndex])...);
    } else {
      const auto call = [&] {
        return reinterpret_cast<Result (*)(const Context&, Params...)>(erased)(
            static_cast<const Context&>(*dev_ctx), Decode<Params>(arguments[kIndex])...);
      };
      if constexpr (std::is_void_v<Result>) {
        call();
      } else {
        *static_cast<std::shared_ptr<void>*>(arguments[sizeof...(Params)]) =
            std::make_shared<Result>(call());
      }
    }
  }
  (std::index_sequence_for<Params...>());
}

}  // namespace detail

class Function {
 public:
  using Invoker = void (*)(void* target, const DeviceContext*, void* const* arguments);

  Function() = default;
  // For a function whose parameters are known only at run time. What the arguments point to must
  // last as long as the process.
  Function(void* target, Invoker invoke, std::span<const Parameter> parameters,
           const std::type_info* result_type, const char* source)
      : target_(target),
        invoke_(invoke),
        parameters_(parameters),
        result_type_(result_type),
        source_(source) {}

  // A function with no context: InferMeta.
  template <typename... Params>
  static Function OnMeta(void (*function)(Params...), const char* source) {
    return {reinterpret_cast<void*>(function), detail::Invoke<void, void, Params...>,
            detail::kParameters<Params...>, nullptr, source};
  }

  // A function whose first parameter is a context. A result is stored through one more argument,
  // which points to a std::shared_ptr<void>.
  template <typename Result, typename Context, typename... Params>
  static Function OnDevice(Result (*function)(const Context&, Params...), const char* source) {
    return {reinterpret_cast<void*>(function), detail::Invoke<Result, Context, Params...>,
            detail::kParameters<Params...>, &typeid(Result), source};
  }

  explicit operator bool() const { return target_ != nullptr; }
  // Without the context.
  std::span<const Parameter> parameters() const { return parameters_; }
  const std::type_info* result_type() const { return result_type_; }
  // "file:line" of its registration.
  const char* source() const { return source_; }

  void operator()(const DeviceContext* dev_ctx, void* const* arguments) const {
    invoke_(target_, dev_ctx, arguments);
  }

 private:
  void* target_ = nullptr;
  Invoker invoke_ = nullptr;
  std::span<const Parameter> parameters_;
  const std::type_info* result_type_ = nullptr;
  const char* source_ = "";
};

}  // namespace skiff::phi
#pragma GCC visibility pop
