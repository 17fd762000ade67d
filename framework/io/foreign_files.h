// Files that people mistake for a Paddle model, known by their first bytes.
#pragma once

#include <cstddef>
#include <string_view>

namespace skiff::framework {

inline constexpr size_t kSignatureBytes = 512;

// Throws if `head`, the first kSignatureBytes of the file `name`, shows it to be empty or of some
// other kind. The message says what it is and what to do about it.
void RefuseForeignFile(std::string_view head, std::string_view name);

}  // namespace skiff::framework
