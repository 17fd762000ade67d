// The steps of OpRewriter that follow from an operator's maker.
#pragma once

#include "skiff/framework/io/paddle2/op_rewriter.h"
#include "skiff/framework/registry/op_proto.h"

namespace skiff::framework {

// Paddle's passes read attributes without falling back on defaults. This also undoes old spellings,
// and turns enums into strings.
void AddDefaults(const OpProto& proto, OpDesc* op);

// Paddle takes a VAR attribute only where the operator has no slot for the tensor.
void MoveComputedAttrsToSlots(const OpProto& proto, const FileTypes& file_types, OpRewriter* op);

// Paddle's numbers have 32 bits, except those in `file_types`. An attribute that the maker does
// not declare keeps the type that its file gave it.
void NarrowAttrs(const OpProto& proto, const FileTypes& file_types, OpRewriter* op);

// Paddle's kernels write the outputs that only training reads, such as XShape. A slot that is
// present and empty stays so.
void AddMissingOutputs(const OpProto& proto, OpRewriter* op);

}  // namespace skiff::framework
