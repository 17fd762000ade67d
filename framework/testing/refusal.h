#pragma once

#include <functional>
#include <string>

#pragma GCC visibility push(default)
namespace skiff::testing {

// Empty if `action` throws phi::EnforceNotMet and the POSIX extended regular expression occurs in
// its message. Otherwise, what happened instead.
std::string MissingRefusal(const std::function<void()>& action, const std::string& pattern);

}  // namespace skiff::testing
#pragma GCC visibility pop
