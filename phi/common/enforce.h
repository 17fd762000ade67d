// Skiff's one exception type, and the macros that throw it.
#pragma once

#include <exception>
#include <string>
#include <string_view>
#include <utility>

#include "skiff/phi/common/format.h"

#pragma GCC visibility push(default)
namespace skiff::phi {

// New codes go at the end, since the C API gives their numbers.
enum class ErrorCode {
  kInvalidArgument,
  kNotFound,
  kOutOfRange,
  kAlreadyExists,
  kResourceExhausted,
  kPreconditionNotMet,
  kUnimplemented,
  kUnavailable,
  kExternal,
  kExecutionTimeout,
  kCancelled,
};

// "InvalidArgument".
std::string ToString(ErrorCode code);

class EnforceNotMet : public std::exception {
 public:
  EnforceNotMet(ErrorCode code, std::string_view message);

  ErrorCode code() const { return code_; }
  // "(InvalidArgument) the cause", then one line for each AddContext.
  const char* what() const noexcept override { return what_.c_str(); }
  // The same without the category.
  std::string_view message() const;
  // Says where the error happened, as it passes a layer that knows.
  void AddContext(std::string_view line);

 private:
  ErrorCode code_;
  std::string what_;
};

namespace errors {

template <ErrorCode kCode>
struct Category {
  // Out of line and cold, so that a check costs its caller one branch.
  template <typename... Args>
  [[gnu::cold, gnu::noinline]] EnforceNotMet operator()(std::string_view format,
                                                        const Args&... args) const {
    return {kCode, Format(format, args...)};
  }
};

// Called like functions: errors::InvalidArgument("X has shape %s", x.dims()).
inline constexpr Category<ErrorCode::kInvalidArgument> InvalidArgument;
inline constexpr Category<ErrorCode::kNotFound> NotFound;
inline constexpr Category<ErrorCode::kOutOfRange> OutOfRange;
inline constexpr Category<ErrorCode::kAlreadyExists> AlreadyExists;
inline constexpr Category<ErrorCode::kResourceExhausted> ResourceExhausted;
inline constexpr Category<ErrorCode::kPreconditionNotMet> PreconditionNotMet;
inline constexpr Category<ErrorCode::kUnimplemented> Unimplemented;
inline constexpr Category<ErrorCode::kUnavailable> Unavailable;
inline constexpr Category<ErrorCode::kExternal> External;
inline constexpr Category<ErrorCode::kExecutionTimeout> ExecutionTimeout;
inline constexpr Category<ErrorCode::kCancelled> Cancelled;

}  // namespace errors
}  // namespace skiff::phi
#pragma GCC visibility pop

#define PADDLE_THROW(error) throw error

// `error` is evaluated only on failure.
#define PADDLE_ENFORCE(condition, error) \
  (__builtin_expect(static_cast<bool>(condition), true) ? void() : PADDLE_THROW(error))

#define PADDLE_ENFORCE_EQ(a, b, error) PADDLE_ENFORCE((a) == (b), error)
#define PADDLE_ENFORCE_NE(a, b, error) PADDLE_ENFORCE((a) != (b), error)
#define PADDLE_ENFORCE_GT(a, b, error) PADDLE_ENFORCE((a) > (b), error)
#define PADDLE_ENFORCE_GE(a, b, error) PADDLE_ENFORCE((a) >= (b), error)
#define PADDLE_ENFORCE_LT(a, b, error) PADDLE_ENFORCE((a) < (b), error)
#define PADDLE_ENFORCE_LE(a, b, error) PADDLE_ENFORCE((a) <= (b), error)
#define PADDLE_ENFORCE_NOT_NULL(pointer, error) PADDLE_ENFORCE((pointer) != nullptr, error)
