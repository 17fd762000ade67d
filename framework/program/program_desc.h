// A program: blocks of variables and operators. These are plain values, and copy deeply.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "skiff/framework/program/op_desc.h"
#include "skiff/framework/program/var_desc.h"

#pragma GCC visibility push(default)
namespace skiff::framework {

// Code that walks a program recurses into its blocks, so a file must not choose how deep.
inline constexpr int kMaxBlockDepth = 64;

// Adding a block, variable or operator leaves pointers to the others valid.
class BlockDesc {
 public:
  static constexpr int kNoParent = -1;

  BlockDesc(int id, int parent) : id_(id), parent_(parent) {}

  int ID() const { return id_; }
  int Parent() const { return parent_; }

  // Finds the variable, or declares it.
  VarDesc* Var(const std::string& name);
  // In this block alone. Null if there is none.
  const VarDesc* FindVar(std::string_view name) const;
  void RemoveVar(const std::string& name) { vars_.erase(name); }
  const std::map<std::string, VarDesc, std::less<>>& AllVars() const { return vars_; }

  OpDesc* AppendOp(OpDesc op = {}) { return &ops_.emplace_back(std::move(op)); }
  const std::deque<OpDesc>& AllOps() const { return ops_; }
  std::deque<OpDesc>* MutableOps() { return &ops_; }

 private:
  int id_;
  int parent_;
  std::map<std::string, VarDesc, std::less<>> vars_;
  std::deque<OpDesc> ops_;
};

class ProgramDesc {
 public:
  // With an empty block 0.
  ProgramDesc() { blocks_.emplace_back(0, BlockDesc::kNoParent); }

  int Size() const { return static_cast<int>(blocks_.size()); }
  // These throw for a block that does not exist, so a parent always comes before its children.
  const BlockDesc& Block(int id) const;
  BlockDesc* MutableBlock(int id);
  BlockDesc* AppendBlock(int parent);

  // The declaration that `block` sees: its own, or its nearest ancestor's. Null if there is none.
  const VarDesc* FindVarRecursive(int block, std::string_view name) const;

  // The model's inputs and outputs: the variables of its feed and fetch operators, by their `col`.
  std::vector<std::string> GetFeedTargetNames() const;
  std::vector<std::string> GetFetchTargetNames() const;
  // Declare the next input or output, by adding a feed operator at the start of block 0 or a fetch
  // operator at its end.
  void AddFeedTarget(const std::string& name);
  void AddFetchTarget(const std::string& name);

  // The version of Paddle that wrote it: 2004001 is 2.4.1, and 0 is unknown.
  int64_t Version() const { return version_; }
  void SetVersion(int64_t version) { version_ = version; }

 private:
  std::deque<BlockDesc> blocks_;
  int64_t version_ = 0;
};

}  // namespace skiff::framework
#pragma GCC visibility pop
