#include "skiff/phi/common/attribute_type.h"

namespace skiff::phi {

std::string ToString(AttrType type) {
  constexpr const char* kNames[] = {
      "nothing",  "bool",   "int",   "int64",   "float",   "double",   "scalar",
      "string",   "bool[]", "int[]", "int64[]", "float[]", "double[]", "scalar[]",
      "string[]", "dtype",  "enum",  "block",   "block[]", "variable", "variable[]"};
  return kNames[static_cast<int>(type)];
}

}  // namespace skiff::phi
