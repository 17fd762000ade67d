#include "skiff/framework/testing/refusal.h"

#include <regex.h>

#include "skiff/phi/common/enforce.h"

namespace skiff::testing {
namespace {

// Not std::regex, which takes seconds to compile.
bool Occurs(const std::string& pattern, const char* text) {
  regex_t compiled;
  PADDLE_ENFORCE_EQ(regcomp(&compiled, pattern.c_str(), REG_EXTENDED | REG_NOSUB), 0,
                    phi::errors::InvalidArgument("/%s/ is no regular expression", pattern));
  const bool occurs = regexec(&compiled, text, 0, nullptr, 0) == 0;
  regfree(&compiled);
  return occurs;
}

}  // namespace

std::string MissingRefusal(const std::function<void()>& action, const std::string& pattern) {
  try {
    action();
  } catch (const phi::EnforceNotMet& error) {
    if (Occurs(pattern, error.what())) return "";
    return phi::Format("/%s/ is not in: %s", pattern, error.what());
  }
  return phi::Format("nothing was thrown; wanted /%s/", pattern);
}

}  // namespace skiff::testing
