#include "skiff/phi/common/printable.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <utility>

namespace skiff::phi {
namespace {

constexpr std::pair<char32_t, char32_t> kUnprintable[] = {
    {0x00, 0x1F},          // Controls.
    {0x7F, 0x9F},          // More controls.
    {0x2028, 0x202E},      // Line breaks, and changes of direction.
    {0x2066, 0x2069},      // More changes of direction.
    {0xD800, 0xDFFF},      // Surrogates.
    {0xFFFE, 0xFFFF},      // XML forbids these.
    {0x110000, 0x1FFFFF},  // Beyond Unicode.
};

// The length of the printable character that starts `text`, or 0 if none does.
size_t PrintableLength(std::string_view text) {
  constexpr char32_t kLeastOfLength[] = {0, 0, 0x80, 0x800, 0x10000};
  const auto first = static_cast<uint8_t>(text[0]);
  const int ones = std::countl_one(first);
  const size_t length = std::max(ones, 1);
  if (ones == 1 || ones > 4 || length > text.size()) return 0;
  char32_t code = first & (0x7FU >> ones);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xC0) != 0x80) return 0;
    code = code << 6 | (next & 0x3F);
  }
  for (const auto& [low, high] : kUnprintable) {
    if (code >= low && code <= high) return 0;
  }
  return code >= kLeastOfLength[length] ? length : 0;
}

std::string Escape(std::string_view text, size_t longest, std::string_view kept) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string shown;
  for (size_t at = 0; at < text.size();) {
    if (at >= longest) return shown + "...";
    const size_t length = kept.find(text[at]) != kept.npos ? 1 : PrintableLength(text.substr(at));
    if (length > 0) {
      shown += text.substr(at, length);
      at += length;
    } else {
      const auto byte = static_cast<uint8_t>(text[at++]);
      shown += {'\\', 'x', kDigits[byte >> 4], kDigits[byte & 0xF]};
    }
  }
  return shown;
}

}  // namespace

std::string Printable(std::string_view text, size_t longest) { return Escape(text, longest, ""); }

std::string PrintableLines(std::string_view text, size_t longest) {
  return Escape(text, longest, "\n\t");
}

}  // namespace skiff::phi
