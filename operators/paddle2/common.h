// This folder holds the operators that Paddle 2.6 spells in a way that their makers do not imply.
// Its rewrites run when a model is saved, and never when one is prepared.
#pragma once

#include "skiff/framework/io/paddle2/op_rewriter.h"
#include "skiff/operators/common.h"

namespace skiff::operators {

using framework::OpRewriter;
using framework::Paddle2Rewrite;
using phi::AttrType;

// Ends a rewrite with an operator that has X and Out. It writes the old operator's `slot`.
inline void EndWith(const std::string& type, const std::string& x, framework::AttributeMap attrs,
                    OpRewriter* op, const char* slot = "Out") {
  op->desc() = OpDesc(type, {{"X", {x}}}, {{"Out", {op->Output(slot)}}}, std::move(attrs));
}

}  // namespace skiff::operators
