#include "skiff/framework/executor/block_runner.h"

#include "skiff/framework/executor/actor_system.h"
#include "skiff/framework/executor/region_runner.h"
#include "skiff/phi/core/tensor_array.h"

namespace skiff::framework {

class BlockRunner::ControlFlow final : public BlockContext {
 public:
  ControlFlow(const Region& region, Workspace* workspace, ActorSystem* actors)
      : node_(*region.control),
        op_(*node_.op->control_flow()),
        workspace_(workspace),
        call_(node_.Bind(std::bind_front(&Workspace::Tensor, workspace))),
        body_(*node_.body, region.body, workspace, actors) {}

  void Run() {
    try {
      for (const Carried& carried : node_.body->carried) Assign(carried.initial, carried.current);
      op_.Run(this);
    } catch (phi::EnforceNotMet& error) {
      error.AddContext(phi::Format("in operator %s (%s)", node_.type(), node_.origin));
      throw;
    }
  }

  phi::MetaTensorList Inputs(std::string_view slot) const override {
    return phi::MetaTensorList(call_.inputs[node_.proto().InputIndex(slot)]);
  }

  const Attribute& Attr(std::string_view name) const override {
    return call_.attrs[node_.proto().AttrIndex(name)];
  }

  void RunBlock() override {
    phi::CheckInterruption();  // The block may have no steps.
    body_.Run();
    // No result is another variable's current value, so the order of these does not matter.
    for (const Carried& carried : node_.body->carried) Assign(carried.result, carried.current);
  }

 private:
  void Assign(const Value* from, const Value* to) {
    static const phi::DenseTensor unset;
    // No actor is at work, so the device's lane is free.
    phi::Copy(workspace_->dev_ctx(to->place.is_host() ? Lane::kHost : Lane::kDevice),
              from != nullptr ? *workspace_->Dense(from) : unset, to->place,
              /*blocking=*/true, workspace_->Dense(to));
    workspace_->ClaimLists(to);
  }

  const Node& node_;
  const ControlFlowOperator& op_;
  Workspace* workspace_;
  OperatorCall call_;
  BlockRunner body_;
};

// One of the two.
struct BlockRunner::Part {
  std::unique_ptr<RegionRunner> region;
  std::unique_ptr<ControlFlow> control_flow;

  void Run() const { region ? region->Run() : control_flow->Run(); }
};

BlockRunner::BlockRunner(const Block& block, const std::vector<Region>& regions,
                         Workspace* workspace, ActorSystem* actors)
    : block_(block), regions_(regions), workspace_(workspace), actors_(actors) {
  for (const Region& region : regions) {
    if (region.control != nullptr) {
      parts_.push_back({nullptr, std::make_unique<ControlFlow>(region, workspace, actors)});
    } else {
      parts_.push_back({std::make_unique<RegionRunner>(region, workspace), nullptr});
    }
  }
}

BlockRunner::~BlockRunner() = default;

void BlockRunner::Run() {
  for (const Value* array : block_.arrays) {
    static_cast<phi::TensorArray*>(workspace_->Tensor(array))->elements().clear();
  }
  if (actors_ != nullptr) return actors_->Run(regions_, [this](int part) { parts_[part].Run(); });
  for (const Part& part : parts_) part.Run();
}

}  // namespace skiff::framework
