// The Desc classes to and from protobuf. No other file sees the generated code.
#pragma once

#include <string>
#include <string_view>

#include "skiff/framework/io/model.h"

namespace skiff::framework {

// Of a declaration or a record. Real models have at most 2.
inline constexpr int kMaxLoDLevels = 64;

ProgramDesc ProgramFromProtobuf(std::string_view bytes, ProgramFormat format);
std::string ProgramToProtobuf(const ProgramDesc& program, ProgramFormat format);

// The dtype and dims that head a record of parameters.
phi::MetaTensor TensorDescFromProtobuf(std::string_view bytes);
std::string TensorDescToProtobuf(const phi::MetaTensor& tensor);

}  // namespace skiff::framework
