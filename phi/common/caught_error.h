// A plug-in's code may throw anything. Whatever calls it turns that into Skiff's one exception
// type.
#pragma once

#include "skiff/phi/common/enforce.h"

namespace skiff::phi {

// Only inside a catch block. What was caught, with one more line of context.
[[gnu::cold]] EnforceNotMet CaughtError(std::string_view context);

}  // namespace skiff::phi
