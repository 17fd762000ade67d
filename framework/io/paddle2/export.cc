#include "skiff/framework/io/paddle2/export.h"

#include "skiff/framework/io/paddle2/op_rewriter.h"

namespace skiff::framework {

ProgramDesc ExportForPaddle2(const ProgramDesc& program) {
  ProgramDesc exported = program;
  for (int id = 0; id < program.Size(); ++id) {
    BlockDesc* block = exported.MutableBlock(id);
    block->MutableOps()->clear();
    int position = 0;
    for (const OpDesc& op : program.Block(id).AllOps()) {
      try {
        OpRewriter(op, &exported, block).Run();
      } catch (phi::EnforceNotMet& error) {
        error.AddContext(
            phi::Format("while saving %s, operator %d of block %d", op.Type(), position, id));
        throw;
      }
      ++position;
    }
  }
  return exported;
}

}  // namespace skiff::framework
