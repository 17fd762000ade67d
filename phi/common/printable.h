// A model's names may hold any bytes. This makes them safe to show.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace skiff::phi {

// `text` as one line of valid UTF-8 that cannot steer a terminal: each byte of a control character,
// of one that reorders text, or of no character at all, is spelled \xNN. Whatever follows the first
// `longest` bytes becomes "...".
std::string Printable(std::string_view text, size_t longest = std::string_view::npos);

// The same, but line feeds and tabs are kept.
std::string PrintableLines(std::string_view text, size_t longest = std::string_view::npos);

}  // namespace skiff::phi
