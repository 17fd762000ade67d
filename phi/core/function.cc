#include "skiff/phi/core/function.h"

namespace skiff::phi {

std::string ToString(const Parameter& parameter) {
  switch (parameter.role) {
    case Parameter::Role::kInput:
      if (parameter.list) return "a list of inputs";
      return parameter.optional ? "an optional input" : "an input";
    case Parameter::Role::kOutput:
      return parameter.list ? "a list of outputs" : "an output";
    case Parameter::Role::kAttribute:
      return Format("an attribute of type %s", parameter.attribute);
    case Parameter::Role::kPlan:
      return "a plan";
    case Parameter::Role::kConfig:
      break;
  }
  return "a MetaConfig";
}

}  // namespace skiff::phi
