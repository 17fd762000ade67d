// Calls any registered kernel by its name, at once. docs/eager.md is the guide.
//
//   Tensor product = Call("matmul", x, y, false, false);
//
//   static const KernelHandle<Tensor, int, std::vector<Tensor>*> unstack("unstack");
//   std::vector<Tensor> rows(x.dims()[0]);
//   unstack(x, 0, &rows);
//
// The arguments are the kernel's, in its order:
//
//   Tensor                       an input; undefined if it is optional and absent
//   std::vector<Tensor>          a list of inputs
//   int, float, IntArray...      an attribute; a number may be of a narrower type, or stand for a
//                                Scalar, and an enum may be given by its name
//   Tensor*                      an output; null if it is unwanted
//   std::vector<Tensor>*         a list of outputs, already of the right length
//
// A call runs on the place with the highest backend among its inputs', and copies those on the host
// there. On a device it is only queued. Outputs are new tensors, and are untouched if it throws.
#pragma once

#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "skiff/phi/api/tensor.h"
#include "skiff/phi/core/function.h"

namespace skiff::phi::api {
class Signature;  // Outside the pragma, which would export it.
}  // namespace skiff::phi::api

#pragma GCC visibility push(default)
namespace skiff::phi::api {

namespace detail {

template <typename T>
using Passed = std::conditional_t<std::is_convertible_v<T, std::string_view>, std::string, T>;

template <typename T>
constexpr Parameter Describe() {
  using Value = std::remove_pointer_t<T>;
  if constexpr (std::is_same_v<Value, Tensor> || std::is_same_v<Value, std::vector<Tensor>>) {
    return {.role = std::is_pointer_v<T> ? Parameter::Role::kOutput : Parameter::Role::kInput,
            .list = !std::is_same_v<Value, Tensor>};
  } else {
    static_assert(kAttrTypeOf<T> != AttrType::kNone, "call.h lists the types of arguments");
    return phi::detail::Describe<T>();
  }
}

// A Function takes every enum as an int.
template <typename T>
decltype(auto) Encode(const T& argument) {
  if constexpr (std::is_enum_v<T>) {
    return static_cast<int>(argument);
  } else if constexpr (!std::is_same_v<Passed<T>, T>) {
    return std::string(argument);
  } else {
    return argument;
  }
}

template <typename T>
const void* AddressOf(const T& argument) {
  return &argument;
}

// The rest is not a template. Each of `arguments` points to a value of the type that was given.
std::shared_ptr<const Signature> Bind(std::string_view name, std::span<const Parameter> given);
void Invoke(const Signature& signature, std::optional<Place> place,
            const std::vector<const void*>& arguments);
Tensor InvokeOnce(std::string_view name, std::initializer_list<Parameter> given,
                  std::optional<Place> place, std::vector<const void*> arguments);

}  // namespace detail

// The kernels of one name, with their signature checked once. Any thread may call it.
template <typename... Params>
class KernelHandle {
 public:
  // Throws NotFound, or InvalidArgument with the first argument that the kernel does not take.
  explicit KernelHandle(std::string_view name)
      : signature_(detail::Bind(
            name, std::vector<Parameter>{detail::Describe<std::remove_cvref_t<Params>>()...})) {}

  // The same kernels, run on `place` wherever the inputs are on the host.
  KernelHandle On(Place place) const {
    KernelHandle placed = *this;
    placed.place_ = place;
    return placed;
  }

  void operator()(const Params&... arguments) const {
    detail::Invoke(*signature_, place_, {detail::AddressOf(detail::Encode(arguments))...});
  }

 private:
  std::shared_ptr<const Signature> signature_;
  std::optional<Place> place_;
};

// Takes the inputs and attributes, checks them on each call, and returns the first output.
template <typename... Args>
Tensor Call(std::string_view name, const Args&... arguments) {
  return detail::InvokeOnce(name, {detail::Describe<detail::Passed<Args>>()...}, std::nullopt,
                            {detail::AddressOf(detail::Encode(arguments))...});
}

template <typename... Args>
Tensor CallOn(Place place, std::string_view name, const Args&... arguments) {
  return detail::InvokeOnce(name, {detail::Describe<detail::Passed<Args>>()...}, place,
                            {detail::AddressOf(detail::Encode(arguments))...});
}

}  // namespace skiff::phi::api
#pragma GCC visibility pop
