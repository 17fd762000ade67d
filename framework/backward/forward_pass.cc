#include "skiff/framework/backward/forward_pass.h"

#include <algorithm>

#include "skiff/framework/graph/decode_op.h"
#include "skiff/framework/graph/variable_uses.h"
#include "skiff/framework/program/op_variables.h"
#include "skiff/framework/registry/spell_out.h"

namespace skiff::framework {
namespace {

OpDesc InFull(OpDesc op, const OpProto& proto) {
  if (proto.upgrade != nullptr) proto.upgrade(&op);
  for (const auto* attrs : {&proto.attrs, &proto.unused_attrs}) {
    for (const AttrDef& def : *attrs) SpellOut(def, &op);
  }
  return op;
}

}  // namespace

ForwardPass::ForwardPass(ProgramDesc* program)
    : program_(program), block_(program->MutableBlock(0)) {
  for (int id = 0; id < program->Size(); ++id) {
    for (const auto& [name, var] : program->Block(id).AllVars()) taken_.insert(name);
  }
  for (const OpDesc& op : block_->AllOps()) {
    if (IsFeedOrFetch(op)) continue;
    for (const std::string& name : UsesOf(*program, op).writes) ++writes_left_[name];
  }
  int position = 0;
  for (const OpDesc& op : block_->AllOps()) {
    if (!IsFeedOrFetch(op)) Add(op, position);
    ++position;
  }
}

void ForwardPass::Add(const OpDesc& op, int position) {
  const OpInfo& info = OpInfoMap::Instance().Get(op.Type());
  const VariableUses uses = UsesOf(*program_, op);
  ForwardOp& added = ops_.emplace_back(ForwardOp{&info, position, InFull(op, info.proto), {}, {}});
  RenameInputs(std::bind_front(&ForwardPass::Read, this), &added.desc);
  if (info.control_flow() != nullptr) {
    for (const std::string& name : uses.reads) added.reads.push_back(Read(name));
    // The block may not run, and then these keep their values.
    for (const std::string& name : uses.writes) added.reads.push_back(Read(name));
  }
  for (const SlotDef& slot : info.proto.inputs) {
    const Names& names = added.desc.Input(slot.name);
    if (!slot.meta_only) added.reads.insert(added.reads.end(), names.begin(), names.end());
  }
  for (const std::string& name : uses.writes) added.writes.push_back(Write(name, position));
  for (const auto& [slot, names] : VariableNameMap(added.desc.Outputs())) {
    const bool is_written = !names.empty() && uses.writes.contains(names[0]);
    if (!is_written) added.desc.RemoveOutput(slot);
  }
  RenameOutputs(std::bind_front(&ForwardPass::Read, this), &added.desc);
}

std::string ForwardPass::Read(const std::string& name) {
  if (!latest_.contains(name)) {
    ++writes_left_[name];
    first_[name] = Write(name, -1);
  }
  return latest_[name];
}

std::string ForwardPass::Write(const std::string& name, int position) {
  if (--writes_left_[name] == 0) return latest_[name] = name;
  const std::string version = NewName(name + "@OLD");
  hidden_[version] = {name, position};
  return latest_[name] = version;
}

std::string ForwardPass::FirstVersion(const std::string& name) const {
  const auto first = first_.find(name);
  return first != first_.end() ? first->second : name;
}

const VarDesc& ForwardPass::Var(const std::string& version) const {
  const auto hidden = hidden_.find(version);
  return Declaration(*program_, hidden != hidden_.end() ? hidden->second.variable : version);
}

std::string ForwardPass::NewName(const std::string& stem) {
  std::string name = stem;
  for (int tries = 1; !taken_.insert(name).second; ++tries) {
    name = phi::Format("%s@%d", stem, taken_.size() + tries);
  }
  return name;
}

void ForwardPass::AddOutput(ForwardOp* op, const std::string& slot) {
  const std::string name = NewName(phi::Format("%s@%s", op->writes.at(0), slot));
  OpDesc& original = (*block_->MutableOps())[op->position];
  const Names before = original.Output(slot);
  original.SetOutput(slot, {name});
  if (std::ranges::count(WrittenNames(original), name) == 0) {  // An attribute turns it off.
    original.SetOutput(slot, before);
    return;
  }
  block_->Var(name)->SetDataType(Var(op->writes[0]).GetDataType());
  op->desc.SetOutput(slot, {name});
}

void ForwardPass::Keep(const std::set<std::string>& versions) {
  std::multimap<int, OpDesc> copies;
  for (const std::string& version : versions) {
    const auto hidden = hidden_.find(version);
    if (hidden == hidden_.end()) continue;
    const auto& [variable, written_at] = hidden->second;
    DeclareLike(Var(version), version, block_);
    // Prepare drops this copy, since it gives each write a value of its own anyway.
    copies.emplace(written_at, OpDesc("assign", {{"X", {variable}}}, {{"Out", {version}}}));
  }
  std::deque<OpDesc> ops;
  const auto add_copies = [&](int written_at) {
    while (!copies.empty() && copies.begin()->first == written_at) {
      ops.push_back(std::move(copies.extract(copies.begin()).mapped()));
    }
  };
  int position = 0;
  for (OpDesc& op : *block_->MutableOps()) {
    if (op.Type() != "feed") add_copies(-1);
    ops.push_back(std::move(op));
    add_copies(position++);
  }
  *block_->MutableOps() = std::move(ops);
}

}  // namespace skiff::framework
