// What every file of operator definitions needs.
#pragma once

#include "skiff/framework/registry/op_registry.h"

namespace skiff::operators {

namespace errors = phi::errors;
using framework::Attribute;
using framework::OpDesc;
using framework::OpProtoAndCheckerMaker;
using phi::DataType;
using phi::IntArray;
using phi::Scalar;

}  // namespace skiff::operators
