#include "skiff/framework/io/paddle2/export.h"

#include "skiff/framework/io/paddle2/op_rewriter.h"
#include "skiff/framework/io/pir/translate.h"

namespace skiff::framework {

ProgramDesc ExportForPaddle2(const ProgramDesc& program) {
  constexpr int64_t kPaddle2Version = 2006000;
  const bool from_paddle3 = program.Version() >= pir::kVersion;
  ProgramDesc exported = program;
  if (from_paddle3) exported.SetVersion(kPaddle2Version);
  for (int id = 0; id < program.Size(); ++id) {
    BlockDesc* block = exported.MutableBlock(id);
    block->MutableOps()->clear();
    int position = 0;
    for (const OpDesc& op : program.Block(id).AllOps()) {
      try {
        OpRewriter(op, &exported, block, from_paddle3).Run();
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
