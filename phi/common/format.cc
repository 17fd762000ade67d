#include "skiff/phi/common/format.h"

#include "absl/strings/str_cat.h"

namespace skiff::phi {

std::string ToString(double value) { return absl::StrCat(value); }

std::string detail::Format(std::string_view format,
                           std::initializer_list<FormatArgument> arguments) {
  std::string text;
  const FormatArgument* next = arguments.begin();
  for (size_t i = 0; i < format.size(); ++i) {
    const bool is_directive = format[i] == '%' && i + 1 < format.size();
    if (is_directive && format[i + 1] == '%') {
      text += format[++i];
    } else if (is_directive && next != arguments.end()) {
      text += next->print(next->value);
      ++next;
      ++i;
    } else {
      text += format[i];
    }
  }
  return text;
}

}  // namespace skiff::phi
