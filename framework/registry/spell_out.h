#pragma once

#include "skiff/framework/program/op_desc.h"
#include "skiff/framework/registry/op_proto.h"

namespace skiff::framework {

// Leaves an attribute of `op` as a file would have it: with its default if it is absent and has
// one, and an enum by its name.
void SpellOut(const AttrDef& def, OpDesc* op);

}  // namespace skiff::framework
