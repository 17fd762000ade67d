// Files that people mistake for a model or an array, and what to do about each.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace skiff::framework {

inline constexpr size_t kSignatureBytes = 512;

// These throw if `head`, the first kSignatureBytes of the file `name`, shows it to be empty or of
// some other kind. The message says what it is and what to do about it.
void RefuseForeignModel(std::string_view head, std::string_view name);
void RefuseForeignArray(std::string_view head, std::string_view name);

// The same advice, for a file that may have been meant as the model of its folder: "an ONNX model.
// Give...". Empty for any other, such as a picture or a page of notes.
std::string DescribeMistakenModel(std::string_view head, std::string_view extension);

}  // namespace skiff::framework
