// Pairs a function's parameters with the declaration's inputs, attributes and outputs. Each kind is
// in the declared order, but as in Paddle the kinds may be mixed.
#pragma once

#include <string_view>
#include <utility>

#include "skiff/compat/custom_operator.h"

namespace skiff::compat {

// As a declaration spells them.
inline constexpr std::pair<phi::AttrType, std::string_view> kAttributeTypes[] = {
    {phi::AttrType::kBool, "bool"},
    {phi::AttrType::kInt, "int"},
    {phi::AttrType::kLong, "int64_t"},
    {phi::AttrType::kFloat, "float"},
    {phi::AttrType::kDouble, "double"},
    {phi::AttrType::kString, "std::string"},
    {phi::AttrType::kBools, "std::vector<bool>"},
    {phi::AttrType::kInts, "std::vector<int>"},
    {phi::AttrType::kLongs, "std::vector<int64_t>"},
    {phi::AttrType::kFloats, "std::vector<float>"},
    {phi::AttrType::kDoubles, "std::vector<double>"},
    {phi::AttrType::kStrings, "std::vector<std::string>"},
};

// These throw if the two disagree, and name the parameter.
BoundCallback BindKernel(const CustomOperator& op, const detail::Callback& callback);
// Unlike a kernel, it may leave out the last inputs or attributes.
BoundCallback BindInference(const framework::OpProto& proto, const char* kind,
                            const detail::Callback& callback);

}  // namespace skiff::compat
