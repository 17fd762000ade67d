// Block 0 as the backward pass needs to see it. Programs write a variable many times, so here each
// write has a name of its own: the last keeps the variable's, and the others get a suffix.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "skiff/framework/program/program_desc.h"
#include "skiff/framework/registry/op_info.h"

namespace skiff::framework {

using Names = std::vector<std::string>;

struct ForwardOp {
  const OpInfo* info;
  int position;  // In block 0.
  OpDesc desc;   // In its current spelling, with defaults filled in and the names of versions.
  Names reads;   // Those through whose elements a gradient could flow.
  Names writes;
};

class ForwardPass {
 public:
  explicit ForwardPass(ProgramDesc* program);

  std::vector<ForwardOp>& ops() { return ops_; }

  // The version of a variable that the block starts with, or else its last.
  std::string FirstVersion(const std::string& name) const;
  // The declaration of a version's variable. Throws NotFound.
  const VarDesc& Var(const std::string& version) const;

  // A name that no variable has, from `stem`. The caller declares it.
  std::string NewName(const std::string& stem);
  // Gives the operator a dispensable output that the program leaves out.
  void AddOutput(ForwardOp* op, const std::string& slot);
  // Makes each version that the backward pass reads, and that a later write hides, a variable.
  void Keep(const std::set<std::string>& versions);

 private:
  struct Hidden {
    std::string variable;
    int written_at;  // -1 if the block starts with it.
  };

  void Add(const OpDesc& op, int position);
  std::string Read(const std::string& name);
  std::string Write(const std::string& name, int position);

  ProgramDesc* program_;
  BlockDesc* block_;
  std::vector<ForwardOp> ops_;
  std::map<std::string, int> writes_left_;
  std::map<std::string, std::string> first_;
  std::map<std::string, std::string> latest_;
  std::map<std::string, Hidden> hidden_;
  std::set<std::string> taken_;
};

}  // namespace skiff::framework
