// What every file of operator definitions needs.
#pragma once

#include "skiff/framework/registry/op_registry.h"

namespace skiff::operators {

namespace errors = phi::errors;
using framework::Attribute;
using framework::EmptyGradOpMaker;
using framework::GradOpProtoMaker;
using framework::GradOpPtr;
using framework::GradVarName;
using framework::OpDesc;
using framework::OpProtoAndCheckerMaker;
using framework::SingleGradOpMaker;
using phi::DataType;
using phi::IntArray;
using phi::Scalar;

}  // namespace skiff::operators
