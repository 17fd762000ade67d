#include "skiff/framework/program/limits.h"

namespace skiff::framework {

void Limit::Check(size_t count) const {
  PADDLE_ENFORCE_LE(count, most,
                    errors::InvalidArgument("the program is too large: it has %d %s, and the limit "
                                            "is %d",
                                            count, unit, most));
}

void ProgramSize::AddBlock(size_t its_operators, size_t its_variables) {
  ++blocks;
  operators += its_operators;
  variables += its_variables;
}

void ProgramSize::CheckLimits() const {
  kMaxBlocks.Check(blocks);
  kMaxOperators.Check(operators);
  kMaxVariables.Check(variables);
}

ProgramSize MeasureProgram(const ProgramDesc& program) {
  ProgramSize size;
  for (int id = 0; id < program.Size(); ++id) {
    size.AddBlock(program.Block(id).AllOps().size(), program.Block(id).AllVars().size());
  }
  return size;
}

}  // namespace skiff::framework
