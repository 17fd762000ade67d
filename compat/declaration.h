// What a source has told an OpBuilder, and the checks that make an operator of it.
#pragma once

#include <utility>

#include "skiff/compat/custom_operator.h"

namespace skiff::compat {

inline constexpr std::string_view kVectorMark = "@VECTOR";
inline constexpr std::string_view kOptionalMark = "@OPTIONAL";

struct Declaration {
  std::string type;
  std::string forward_type;  // Of a gradient.
  std::string source;
  std::vector<std::string> inputs = {};
  std::vector<std::string> outputs = {};
  std::vector<std::string> attributes = {};
  std::vector<std::pair<std::string, std::string>> in_place = {};
  detail::Callback kernel = {};
  detail::Callback infer_shape = {};
  detail::Callback infer_dtype = {};
};

// Throws if it is malformed, or its functions disagree with it. The result points to its source.
CustomOperator ReadDeclaration(const Declaration& declaration);

// Throws unless the forward operator has all the slots and attributes that its gradient names.
void CheckGradient(const framework::OpProto& gradient, const framework::OpProto& forward);

}  // namespace skiff::compat
