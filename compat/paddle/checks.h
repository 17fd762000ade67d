// The macros that throw, and those that choose code by dtype.
#pragma once

#include <initializer_list>
#include <ostream>

#include "skiff/compat/paddle/values.h"

#pragma GCC visibility push(default)
namespace skiff::compat {

// For PADDLE_ENFORCE_EQ and its kin, which are Skiff's own.
namespace errors {
using namespace phi::errors;
inline constexpr Category<phi::ErrorCode::kExternal> Fatal;
}  // namespace errors

namespace detail {

// One part of a message. The parts are joined in the library, so a check compiles to one call.
struct MessagePart {
  // NOLINTBEGIN(google-explicit-constructor)
  MessagePart(const char* text);
  template <typename T>
  MessagePart(const T& printable)
      : value(&printable), print([](std::ostream& stream, const void* part) {
          stream << *static_cast<const T*>(part);
        }) {}
  // NOLINTEND(google-explicit-constructor)

  const void* value;
  void (*print)(std::ostream&, const void*);
};

// `condition` is null for PD_THROW.
[[noreturn]] void Fail(const char* file, int line, const char* condition,
                       std::initializer_list<MessagePart> message);
[[noreturn]] void FailToDispatch(const char* file, int line, MessagePart name, DataType dtype);

}  // namespace detail
}  // namespace skiff::compat
#pragma GCC visibility pop

// The message is anything that a stream can print.
#define PD_THROW(...) ::skiff::compat::detail::Fail(__FILE__, __LINE__, nullptr, {__VA_ARGS__})
#define PD_CHECK(condition, ...)                                                    \
  do {                                                                              \
    if (!(condition)) {                                                             \
      ::skiff::compat::detail::Fail(__FILE__, __LINE__, #condition, {__VA_ARGS__}); \
    }                                                                               \
  } while (false)

// Each of these takes a dtype, a name for its error, and a lambda. It gives what the lambda returns
// when `data_t` is the type of such elements. No tensor is complex, so those cases are left out.
#define PD_DISPATCH_FLOATING_TYPES(...) SKIFF_DISPATCH(SKIFF_FLOATING_CASES, __VA_ARGS__)
#define PD_DISPATCH_INTEGRAL_TYPES(...) SKIFF_DISPATCH(SKIFF_INTEGRAL_CASES, __VA_ARGS__)
#define PD_DISPATCH_COMPLEX_TYPES(...) SKIFF_DISPATCH(SKIFF_NO_CASES, __VA_ARGS__)
#define PD_DISPATCH_FLOATING_AND_HALF_TYPES(...) SKIFF_DISPATCH(SKIFF_HALF_UP_CASES, __VA_ARGS__)
#define PD_DISPATCH_FLOATING_AND_INTEGRAL_TYPES(...) SKIFF_DISPATCH(SKIFF_NUMBER_CASES, __VA_ARGS__)
#define PD_DISPATCH_FLOATING_AND_COMPLEX_TYPES PD_DISPATCH_FLOATING_TYPES
#define PD_DISPATCH_FLOATING_AND_INTEGRAL_AND_COMPLEX_TYPES PD_DISPATCH_FLOATING_AND_INTEGRAL_TYPES
#define PD_VISIT_FLOATING_TYPES PD_DISPATCH_FLOATING_TYPES
#define PD_VISIT_INTEGRAL_TYPES PD_DISPATCH_INTEGRAL_TYPES
#define PD_VISIT_FLOATING_AND_HALF_TYPES PD_DISPATCH_FLOATING_AND_HALF_TYPES
#define PD_VISIT_FLOATING_AND_INTEGRAL_TYPES PD_DISPATCH_FLOATING_AND_INTEGRAL_TYPES

#define SKIFF_DISPATCH(cases, dtype, name, ...)                                         \
  [&] {                                                                                 \
    switch (const ::skiff::compat::DataType skiff_dtype = (dtype); skiff_dtype) {       \
      default:                                                                          \
        ::skiff::compat::detail::FailToDispatch(__FILE__, __LINE__, name, skiff_dtype); \
        cases(__VA_ARGS__)                                                              \
    }                                                                                   \
  }()

#define SKIFF_CASE(type, ...)                \
  case ::skiff::compat::kDataTypeOf<type>: { \
    using data_t [[maybe_unused]] = type;    \
    return (__VA_ARGS__)();                  \
  }
#define SKIFF_NO_CASES(...)
#define SKIFF_FLOATING_CASES(...) \
  SKIFF_CASE(float, __VA_ARGS__)  \
  SKIFF_CASE(double, __VA_ARGS__)
#define SKIFF_HALF_UP_CASES(...)                    \
  SKIFF_CASE(::skiff::compat::float16, __VA_ARGS__) \
  SKIFF_FLOATING_CASES(__VA_ARGS__)
#define SKIFF_INTEGRAL_CASES(...)  \
  SKIFF_CASE(uint8_t, __VA_ARGS__) \
  SKIFF_CASE(int8_t, __VA_ARGS__)  \
  SKIFF_CASE(int16_t, __VA_ARGS__) \
  SKIFF_CASE(int32_t, __VA_ARGS__) \
  SKIFF_CASE(int64_t, __VA_ARGS__)
#define SKIFF_NUMBER_CASES(...)     \
  SKIFF_FLOATING_CASES(__VA_ARGS__) \
  SKIFF_INTEGRAL_CASES(__VA_ARGS__)
