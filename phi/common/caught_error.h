// A plug-in's code may throw anything. Whatever calls it turns that into Skiff's one exception
// type.
#pragma once

#include <new>
#include <stdexcept>

#include "skiff/phi/common/enforce.h"

namespace skiff::phi {

// Only inside a catch block. What was caught, with one more line of context.
[[gnu::cold]] EnforceNotMet CaughtError(std::string_view context);

// Returns what `action` does, and turns the standard library's ways of running out of memory into
// ResourceExhausted. Any other exception passes, since it may be from the caller's own callback.
template <typename Action>
decltype(auto) TranslateOutOfMemory(const Action& action) {
  try {
    return action();
  } catch (const std::bad_alloc&) {
    PADDLE_THROW(errors::ResourceExhausted("out of memory"));
  } catch (const std::length_error&) {
    PADDLE_THROW(errors::ResourceExhausted("out of memory"));
  }
}

}  // namespace skiff::phi
