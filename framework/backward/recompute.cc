#include "skiff/framework/backward/recompute.h"

#include <algorithm>

#include "skiff/framework/backward/backward.h"
#include "skiff/framework/backward/forward_pass.h"
#include "skiff/framework/backward/segments.h"
#include "skiff/framework/program/op_variables.h"
#include "skiff/framework/registry/unknown_operators.h"

namespace skiff::framework {
namespace {

// memcpy's dst_place_type. The chosen device stands in for Paddle's GPU.
constexpr int kToDevice = 1;
constexpr int kToPinned = 2;

bool IsPlaceholder(const std::string& version) { return version.starts_with(kEmptyVarName); }

// Walks the backward pass, and gives each operator a way to the activations that it reads.
class Recomputer {
 public:
  Recomputer(ProgramDesc* program, const RecomputeOptions& options)
      : block_(program->MutableBlock(0)), pass_(program), ops_(pass_.ops()), options_(options) {}

  void Apply() {
    while (backward_ < std::ssize(ops_) && !Has(OpRole::kBackward, backward_)) ++backward_;
    PADDLE_ENFORCE_LT(backward_, std::ssize(ops_),
                      errors::PreconditionNotMet("recompute needs a program with a backward pass"));
    FindActivations();
    // On a device the plan is cut at the loss, so a last segment that was kept would take memory
    // beside the arena in which the others are repeated.
    const std::set<int> cuts =
        options_.checkpoints.empty()
            ? ChooseSegmentEnds(pass_, activations_, backward_, /*to_the_end=*/options_.offload)
            : NamedCuts();
    cuts_.assign(cuts.begin(), cuts.end());
    for (const auto& [version, activation] : activations_) {
      if (!activation.is_saved) continue;
      first_needed_ = std::max(first_needed_, SegmentOf(activation.last_reader));
    }
    for (now_ = backward_; now_ < std::ssize(ops_); ++now_) {
      // The operators of a block name what they read themselves.
      if (Has(OpRole::kBackward, now_) && ops_[now_].info->control_flow() == nullptr) Serve();
    }
    Insert();
  }

 private:
  using Insertions = std::map<int, std::deque<OpDesc>>;  // By position in the block.

  OpDesc& Original(int op) { return (*block_->MutableOps())[ops_[op].position]; }
  bool Has(OpRole role, int op) const { return RoleOf(ops_[op].desc) == role; }
  const std::string& VariableOf(const std::string& version) const {
    return pass_.Var(version).Name();
  }
  bool IsDense(const std::string& version) const {
    return IsPlaceholder(version) || pass_.Var(version).GetType() == VarType::DENSE_TENSOR;
  }

  void FindActivations() {
    std::map<std::string, std::string> latest;  // The version of each variable.
    for (int op = 0; op < std::ssize(ops_); ++op) {
      for (const std::string& version : InputNames(ops_[op].desc)) {
        if (!IsPlaceholder(version)) latest[VariableOf(version)] = version;
      }
      for (const std::string& version : ops_[op].reads) {
        const auto found = activations_.find(version);
        if (found == activations_.end()) continue;
        if (op < backward_) found->second.last_reader = op;
        if (Has(OpRole::kBackward, op)) found->second.is_saved = true;
      }
      for (const std::string& version : ops_[op].writes) {
        if (IsPlaceholder(version)) continue;
        overwritten_by_[std::exchange(latest[VariableOf(version)], version)] = op;
        if (op < backward_ && IsDense(version) && !pass_.Var(version).Persistable()) {
          activations_[version] = {.producer = op, .last_reader = op};
        }
      }
      if (op == backward_ - 1) after_forward_ = latest;
    }
  }

  std::set<int> NamedCuts() {
    std::set<int> cuts;
    for (const std::string& name : options_.checkpoints) {
      const auto version = after_forward_.find(name);
      PADDLE_ENFORCE(
          version != after_forward_.end(),
          errors::NotFound("the checkpoint %s is not a variable of the forward pass", name));
      const auto found = activations_.find(version->second);
      if (found == activations_.end()) continue;  // An input or a weight, which is kept anyway.
      Activation& checkpoint = found->second;
      cuts.insert(checkpoint.producer);
      // So that it crosses its cut even if nothing reads it there.
      checkpoint.last_reader = std::max(checkpoint.last_reader, checkpoint.producer + 1);
    }
    return cuts;
  }

  size_t SegmentOf(int op) const { return std::ranges::lower_bound(cuts_, op) - cuts_.begin(); }

  bool IsRepeatable(int op) const {
    const OpProto& proto = ops_[op].info->proto;
    const auto is_dense = std::bind_front(&Recomputer::IsDense, this);
    return Has(OpRole::kForward, op) && ops_[op].info->with_kernel() != nullptr &&
           !proto.is_random && !proto.has_side_effects && proto.copies_to == nullptr &&
           proto.communication == Communication::kNone &&
           std::ranges::all_of(InputNames(ops_[op].desc), is_dense) &&
           std::ranges::all_of(ops_[op].writes, is_dense);
  }

  // What a later segment reads is kept, so that no segment needs another to be repeated.
  bool IsRecomputed(const Activation& activation) const {
    const size_t segment = SegmentOf(activation.producer);
    return segment < cuts_.size() && segment == SegmentOf(activation.last_reader) &&
           IsRepeatable(activation.producer);
  }

  // Integers may be shapes, which the host needs early.
  bool IsOffloaded(const std::string& version, const Activation& activation) const {
    return options_.offload && SegmentOf(activation.last_reader) < first_needed_ &&
           phi::IsFloating(pass_.Var(version).GetDataType());
  }

  void Serve() {
    std::set<int> missing;  // In the program's order.
    for (Names wanted = ops_[now_].reads; !wanted.empty();) {
      const auto found = activations_.find(wanted.back());
      wanted.pop_back();
      if (found == activations_.end()) continue;
      const auto& [version, activation] = *found;
      reached_at_.try_emplace(SegmentOf(activation.last_reader), now_);
      if (!stand_ins_.contains(version) && IsRecomputed(activation) &&
          missing.insert(activation.producer).second) {
        const Names& reads = ops_[activation.producer].reads;
        wanted.insert(wanted.end(), reads.begin(), reads.end());
      }
    }
    for (int op : missing) Repeat(op);
    Redirect(now_, &Original(now_));
  }

  // Every output gets a new variable, so running statistics and other state stay as they are.
  void Repeat(int op) {
    OpDesc copy = Original(op);
    Redirect(op, &copy);
    std::map<std::string, std::string> renamed;
    RenameOutputs(
        [&](const std::string& name) {
          return block_->FindVar(name) == nullptr ? name
                                                  : renamed[name] = NewVariable(name, "@RECOMPUTE");
        },
        &copy);
    for (const std::string& version : ops_[op].writes) {
      const auto found = activations_.find(version);
      if (found == activations_.end() || !IsRecomputed(found->second)) continue;
      stand_ins_[version] = renamed.at(VariableOf(version));
    }
    SetRole(OpRole::kBackward, &copy);
    before_[ops_[now_].position].push_back(std::move(copy));
  }

  // Makes `desc`, which stands at the operator in hand, read what `op` does. Metadata outlasts a
  // tensor's memory, so what is read only for its dims needs no stand-in.
  void Redirect(int op, OpDesc* desc) {
    std::map<std::string, std::string> sources;
    for (const std::string& version : InputNames(ops_[op].desc)) {
      if (IsPlaceholder(version)) continue;
      const bool reads_elements = std::ranges::count(ops_[op].reads, version) != 0;
      sources[VariableOf(version)] = reads_elements ? ElementsOf(version) : Kept(version);
    }
    RenameInputs([&](const std::string& name) { return sources.emplace(name, name).first->second; },
                 desc);
  }

  std::string ElementsOf(const std::string& version) {
    if (const auto found = stand_ins_.find(version); found != stand_ins_.end())
      return found->second;
    const auto found = activations_.find(version);
    if (found == activations_.end() || !IsOffloaded(version, found->second)) return Kept(version);
    return stand_ins_[version] = Offload(VariableOf(version), found->second);
  }

  // The version's own variable, or a copy if that has been overwritten by now.
  std::string Kept(const std::string& version) {
    const std::string& name = VariableOf(version);
    const auto overwriter = overwritten_by_.find(version);
    if (overwriter == overwritten_by_.end() || overwriter->second >= now_) return name;
    std::string& copy = copies_[version];
    if (copy.empty()) {
      copy = NewVariable(name, "@KEPT");
      OpDesc assign("assign", {{"X", {name}}}, {{"Out", {copy}}});
      SetRole(RoleOf(ops_[overwriter->second].desc), &assign);
      before_[ops_[overwriter->second].position].push_back(std::move(assign));
    }
    return copy;
  }

  // It comes back as the backward pass reaches the segment after the one that needs it.
  std::string Offload(const std::string& name, const Activation& activation) {
    const std::string pinned = NewVariable(name, "@Pinned");
    std::string fetched = NewVariable(name, "@Fetch");
    after_[ops_[activation.producer].position].push_back(
        {"memcpy", {{"X", {name}}}, {{"Out", {pinned}}}, {{"dst_place_type", kToPinned}}});
    OpDesc fetch("memcpy", {{"X", {pinned}}}, {{"Out", {fetched}}},
                 {{"dst_place_type", kToDevice}});
    SetRole(OpRole::kBackward, &fetch);
    const auto ahead = reached_at_.upper_bound(SegmentOf(activation.last_reader));
    const int start = ahead != reached_at_.end() ? ahead->second : backward_;
    before_[ops_[start].position].push_front(std::move(fetch));
    return fetched;
  }

  std::string NewVariable(const std::string& like, const char* suffix) {
    return DeclareLike(*block_->FindVar(like), pass_.NewName(like + suffix), block_)->Name();
  }

  void Insert() {
    std::deque<OpDesc> ops;
    for (int position = 0; OpDesc & op : *block_->MutableOps()) {
      std::ranges::move(before_[position], std::back_inserter(ops));
      ops.push_back(std::move(op));
      std::ranges::move(after_[position++], std::back_inserter(ops));
    }
    *block_->MutableOps() = std::move(ops);
  }

  BlockDesc* block_;
  ForwardPass pass_;  // Of the whole block, for its versions.
  const std::vector<ForwardOp>& ops_;
  const RecomputeOptions& options_;
  int backward_ = 0;  // Its first operator.
  Activations activations_;
  std::map<std::string, int> overwritten_by_;         // By version.
  std::map<std::string, std::string> after_forward_;  // The version of each variable.
  std::vector<int> cuts_;
  size_t first_needed_ = 0;  // The segment in which the backward pass starts.

  int now_ = 0;
  std::map<size_t, int> reached_at_;              // The first operator that needs each segment.
  std::map<std::string, std::string> stand_ins_;  // For a version: recomputed, or fetched.
  std::map<std::string, std::string> copies_;     // Of a version that is overwritten.
  Insertions before_;
  Insertions after_;
};

}  // namespace

void ApplyRecompute(ProgramDesc* program, const RecomputeOptions& options) {
  CheckOperatorsAreKnown(*program);
  ProgramDesc result = *program;
  Recomputer(&result, options).Apply();
  *program = std::move(result);
}

}  // namespace skiff::framework
