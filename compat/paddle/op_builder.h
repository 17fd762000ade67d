// PD_BUILD_OP and its kin. The templates here only note a function's parameters and call it through
// an array of pointers; the library compares them with the declaration when the operator is loaded.
#pragma once

#include <array>
#include <initializer_list>
#include <span>
#include <string_view>
#include <utility>

#include "skiff/compat/paddle/tensor.h"
#include "skiff/phi/common/attribute_type.h"
#include "skiff/phi/common/version_note.h"

#pragma GCC visibility push(default)
namespace skiff::phi {
class KernelFactory;
}  // namespace skiff::phi
namespace skiff::framework {
class OpInfoMap;
}  // namespace skiff::framework

namespace skiff::compat {

// These mark a slot's name, and may be nested.
std::string Grad(std::string_view slot);
std::string Vec(std::string_view slot);
std::string Optional(std::string_view slot);

namespace detail {

using Shape = std::vector<int64_t>;

// A shape is both an input and an attribute: its position tells which.
struct Parameter {
  bool input = false;
  bool list = false;
  bool optional = false;
  bool output = false;
  phi::AttrType attribute = phi::AttrType::kNone;
};

// `Element` is what the function takes of each tensor: a Tensor, a Shape or a DataType.
template <typename Element, typename T>
inline constexpr Parameter kParameter = {
    .input = std::is_same_v<T, Element> || std::is_same_v<T, std::vector<Element>>,
    .list = std::is_same_v<T, std::vector<Element>>,
    .output = std::is_same_v<T, Element*>,
    .attribute = std::is_enum_v<T> ? phi::AttrType::kNone : phi::kAttrTypeOf<T>};
template <typename Element, typename T>
inline constexpr Parameter kParameter<Element, optional<T>> = {
    .input = kParameter<Element, T>.input && !kParameter<Element, T>.optional,
    .list = kParameter<Element, T>.list,
    .optional = true};

template <typename Element, typename... Params>
inline constexpr std::array<Parameter, sizeof...(Params)> kParameters = {
    kParameter<Element, std::remove_cvref_t<Params>>...};

struct Callback {
  void* target = nullptr;
  // `results` is a vector of elements.
  void (*invoke)(void* target, void* const* arguments, void* results) = nullptr;
  std::span<const Parameter> parameters = {};
  bool returns = false;
  const char* file = "";
  int line = 0;
};

template <typename Element>
struct CallbackOn : Callback {};

// Attributes are shared by all runs, and so are const.
template <typename Param, typename T = std::remove_cvref_t<Param>>
using Argument = std::conditional_t<phi::kAttrTypeOf<T> == phi::AttrType::kNone, T, const T>;

template <typename Result, typename... Params, size_t... kIndex>
constexpr auto Invoker(std::index_sequence<kIndex...> /*unused*/) {
  return [](void* target, [[maybe_unused]] void* const* arguments, [[maybe_unused]] void* results) {
    const auto function = reinterpret_cast<Result (*)(Params...)>(target);
    if constexpr (std::is_void_v<Result>) {
      function(*static_cast<Argument<Params>*>(arguments[kIndex])...);
    } else {
      function(*static_cast<Argument<Params>*>(arguments[kIndex])...)
          .swap(*static_cast<Result*>(results));
    }
  };
}

template <typename Element, typename Result, typename... Params>
CallbackOn<Element> Wrap(const char* file, int line, Result (*function)(Params...)) {
  static_assert(std::is_same_v<Result, std::vector<Element>> ||
                    (std::is_void_v<Result> && std::is_same_v<Element, Tensor>),
                "return a vector of tensors, shapes or dtypes; only a kernel may return void");
  return {{reinterpret_cast<void*>(function),
           Invoker<Result, Params...>(std::index_sequence_for<Params...>()),
           kParameters<Element, Params...>, !std::is_void_v<Result>, file, line}};
}

}  // namespace detail

// Only records, since it runs during static initialisation. Its calls chain in any order.
class OpBuilder {
 public:
  using Names = std::initializer_list<std::string_view>;

  struct Registration {
    void (*add_operator)(framework::OpInfoMap*);
    void (*add_kernel)(phi::KernelFactory*);
    const char* version = SKIFF_VERSION;
  };

  // `order` is 0 for an operator, 1 for its gradient, and 2 for the gradient of that.
  OpBuilder(const char* name, int order, const char* file, int line, Registration registration);

  OpBuilder& Inputs(Names slots);
  OpBuilder& Inputs(const std::vector<std::string>& slots);
  OpBuilder& Outputs(Names slots);
  OpBuilder& Outputs(const std::vector<std::string>& slots);
  // Each is "name: type".
  OpBuilder& Attrs(Names attributes);
  OpBuilder& Attrs(const std::vector<std::string>& attributes);
  // Each pair is an input, and the output that it is once the kernel has changed it.
  OpBuilder& SetInplaceMap(
      std::initializer_list<std::pair<std::string_view, std::string_view>> pairs);
  OpBuilder& SetKernelFn(const detail::CallbackOn<Tensor>& kernel);
  OpBuilder& SetInferShapeFn(const detail::CallbackOn<detail::Shape>& infer_shape);
  OpBuilder& SetInferDtypeFn(const detail::CallbackOn<DataType>& infer_dtype);

  // What the two registries run when they take their queues.
  void AddTo(framework::OpInfoMap* map) const;
  void AddTo(phi::KernelFactory* factory) const;

 private:
  struct State;
  State* state_;  // It lasts as long as the process, as registries do.
};

namespace detail {

// A queue holds plain functions, so each operator needs an instance of its own.
template <int kUnique>
static OpBuilder& Declare(const char* name, int order, const char* file, int line) {
  static OpBuilder builder(name, order, file, line,
                           {[](framework::OpInfoMap* map) { builder.AddTo(map); },
                            [](phi::KernelFactory* factory) { builder.AddTo(factory); }});
  return builder;
}

}  // namespace detail
}  // namespace skiff::compat
#pragma GCC visibility pop

// Use these at namespace scope, an operator before its gradient.
#define PD_BUILD_OP(name) SKIFF_BUILD_OP(name, 0, __COUNTER__)
#define PD_BUILD_GRAD_OP(name) SKIFF_BUILD_OP(name, 1, __COUNTER__)
#define PD_BUILD_DOUBLE_GRAD_OP(name) SKIFF_BUILD_OP(name, 2, __COUNTER__)

#define PD_KERNEL(...) SKIFF_WRAP(Tensor, __VA_ARGS__)
#define PD_INFER_SHAPE(...) SKIFF_WRAP(detail::Shape, __VA_ARGS__)
#define PD_INFER_DTYPE(...) SKIFF_WRAP(DataType, __VA_ARGS__)

#define SKIFF_BUILD_OP(name, order, unique)                                          \
  [[maybe_unused]] static const ::skiff::compat::OpBuilder& skiff_op_##order##name = \
      ::skiff::compat::detail::Declare<unique>(#name, order, __FILE__, __LINE__)
#define SKIFF_WRAP(element, ...) \
  ::skiff::compat::detail::Wrap<::skiff::compat::element>(__FILE__, __LINE__, __VA_ARGS__)
