#include "skiff/framework/program/program_desc.h"

#include <algorithm>
#include <utility>

#include "skiff/framework/program/feed_fetch.h"

namespace skiff::framework {
namespace {

std::vector<std::string> Targets(const BlockDesc& block, const std::string& type) {
  std::map<int, std::string> by_column;
  for (const OpDesc& op : block.AllOps()) {
    if (op.Type() != type) continue;
    const auto& names = type == "feed" ? op.Output("Out") : op.Input("X");
    PADDLE_ENFORCE(names.size() == 1,
                   errors::InvalidArgument("a %s operator names %d variables", type, names.size()));
    const int column = op.GetAttr("col").As<int>();
    PADDLE_ENFORCE(by_column.emplace(column, names[0]).second,
                   errors::InvalidArgument("two %s operators have col %d", type, column));
  }
  std::vector<std::string> names;
  names.reserve(by_column.size());
  for (auto& [column, name] : by_column) names.push_back(std::move(name));
  return names;
}

int CountOps(const BlockDesc& block, const std::string& type) {
  return static_cast<int>(std::ranges::count(block.AllOps(), type, &OpDesc::Type));
}

}  // namespace

VarDesc* BlockDesc::Var(const std::string& name) {
  return &vars_.try_emplace(name, name).first->second;
}

const VarDesc* BlockDesc::FindVar(std::string_view name) const {
  const auto found = vars_.find(name);
  return found == vars_.end() ? nullptr : &found->second;
}

const BlockDesc& ProgramDesc::Block(int id) const {
  PADDLE_ENFORCE(id >= 0 && id < Size(), errors::OutOfRange("the program has no block %d", id));
  return blocks_[id];
}

BlockDesc* ProgramDesc::MutableBlock(int id) { return &blocks_[Block(id).ID()]; }

BlockDesc* ProgramDesc::AppendBlock(int parent) {
  return &blocks_.emplace_back(Size(), Block(parent).ID());
}

const VarDesc* ProgramDesc::FindVarRecursive(int block, std::string_view name) const {
  for (; block != BlockDesc::kNoParent; block = Block(block).Parent()) {
    if (const VarDesc* var = Block(block).FindVar(name)) return var;
  }
  return nullptr;
}

std::vector<std::string> ProgramDesc::GetFeedTargetNames() const {
  return Targets(Block(0), "feed");
}

std::vector<std::string> ProgramDesc::GetFetchTargetNames() const {
  return Targets(Block(0), "fetch");
}

void ProgramDesc::AddFeedTarget(const std::string& name) {
  PrependFeed(name, CountOps(Block(0), "feed"), MutableBlock(0));
}

void ProgramDesc::AddFetchTarget(const std::string& name) {
  AppendFetch(name, CountOps(Block(0), "fetch"), MutableBlock(0));
}

}  // namespace skiff::framework
