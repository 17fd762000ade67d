#pragma once

#include "skiff/operators/family.h"

namespace skiff::operators {

// The base of makers whose operator maps each element of X to one of Out.
class UnaryOpMaker : public OpProtoAndCheckerMaker {
 protected:
  framework::PirForm& Declare(const char* pir_name, const char* comment) {
    AddInput("X", "Of any shape.");
    AddOutput("Out", "Of the shape of X.").MayOverwrite("X");
    AddComment(comment);
    return AddPirForm(pir_name);
  }
};

}  // namespace skiff::operators

// All that such an operator needs if it has no attributes.
#define REGISTER_UNARY_OPERATOR(...) REGISTER_IN_FAMILY(UnaryOpMaker, __VA_ARGS__)
