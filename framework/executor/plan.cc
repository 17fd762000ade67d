#include "skiff/framework/executor/plan.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "skiff/framework/passes/kernel_selector.h"
#include "skiff/framework/passes/pass.h"

namespace skiff::framework {
namespace {

// `inputs`, and then the tensors that override the node's attributes.
Values WithAttrTensors(const Node& node, Values inputs = {}) {
  for (const Values& tensors : node.attr_tensors) {
    inputs.insert(inputs.end(), tensors.begin(), tensors.end());
  }
  return inputs;
}

// The values whose elements a node looks at.
Values ElementReads(const Node& node) {
  Values inputs;
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (node.proto().inputs[i].meta_only) continue;
    inputs.insert(inputs.end(), node.inputs[i].begin(), node.inputs[i].end());
  }
  return WithAttrTensors(node, std::move(inputs));
}

// The values whose elements must be there when the node reshapes.
Values ReshapeReads(const PlannedStep& step) {
  return step.at_reshape ? ElementReads(*step.node) : WithAttrTensors(*step.node);
}

class RegionCutter {
 public:
  explicit RegionCutter(Plan* plan) : plan_(plan), from_shapes_(plan->graph.num_values()) {
    plan->last_use.assign(plan->graph.num_values(), Plan::kOwnMemory);
  }

  std::vector<Region> Cut(const Block& block) {
    std::vector<Region> regions;
    absl::flat_hash_set<const Value*> computed;  // By the open region, when it runs.
    bool open = false;
    for (const PlannedStep& step : FindShapeArithmetic(block)) {
      const Node& node = *step.node;
      if (node.body) {
        regions.push_back({{}, {}, {}, &node, Cut(*node.body)});
        open = false;
        continue;
      }
      for (const Value* value : ReshapeReads(step)) open = open && !computed.contains(value);
      if (!open) {
        regions.emplace_back();
        computed.clear();
      }
      regions.back().steps.push_back(step);
      if (!step.at_reshape) {
        for (const Value* value : node.Writes()) computed.insert(value);
      }
      open = !node.HasDataDependentShape();
    }
    for (Region& region : regions) {
      FindInputs(&region);
      FindLifetimes(region);
    }
    return regions;
  }

 private:
  bool FromShapes(const Value* value) const {
    return value->is_constant() || from_shapes_[value->id];
  }

  std::vector<PlannedStep> FindShapeArithmetic(const Block& block) {
    std::vector<PlannedStep> steps;
    for (const Node& node : block.nodes) {
      const bool from_shapes =
          node.IsPure() && !node.HasDataDependentShape() &&
          std::ranges::all_of(node.Reads(), &Value::is_dense) &&
          std::ranges::all_of(ElementReads(node), std::bind_front(&RegionCutter::FromShapes, this));
      for (const Value* value : node.Writes()) from_shapes_[value->id] = from_shapes;
      steps.push_back({&node, false});
    }
    absl::flat_hash_set<const Value*> needed;
    for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
      step->at_reshape = std::ranges::any_of(step->node->Writes(), [&](const Value* value) {
        return FromShapes(value) && needed.contains(value);
      });
      for (const Value* value : ReshapeReads(*step)) needed.insert(value);
    }
    return steps;
  }

  static void FindInputs(Region* region) {
    absl::flat_hash_set<const Value*> seen;
    absl::flat_hash_set<const Value*> seen_for_shape;
    for (const PlannedStep& step : region->steps) {
      for (const Value* value : step.node->Reads()) {
        if (value->is_dense() && !value->is_constant() && seen.insert(value).second) {
          region->inputs.push_back(value);
        }
      }
      for (const Value* value : ReshapeReads(step)) {
        if (!value->is_constant() && seen_for_shape.insert(value).second) {
          region->shape_inputs.push_back(value);
        }
      }
      for (const Value* value : step.node->Writes()) {
        seen.insert(value);
        seen_for_shape.insert(value);
      }
    }
  }

  void FindLifetimes(const Region& region) {
    absl::flat_hash_map<const Node*, int> index_of;
    for (const PlannedStep& step : region.steps) {
      index_of.emplace(step.node, static_cast<int>(index_of.size()));
    }
    for (const PlannedStep& step : region.steps) {
      if (step.at_reshape || step.node->HasDataDependentShape()) continue;
      for (const Value* value : step.node->Writes()) {
        bool local = value->is_dense() && value->exports == 0 &&
                     value->meta.layout() != phi::DataLayout::PACKED;
        int last = index_of[step.node];
        for (const Node* reader : value->readers) {
          const auto found = index_of.find(reader);
          local = local && found != index_of.end();
          if (local) last = std::max(last, found->second);
        }
        if (local) plan_->last_use[value->id] = last;
      }
    }
  }

  Plan* plan_;
  std::vector<bool> from_shapes_;  // By value id: it depends on nothing but constants and dims.
};

void DescribeBlock(const Block& block, int depth, std::vector<StepInfo>* steps) {
  for (const Node& node : block.nodes) {
    StepInfo step{node.type(), node.kernel ? node.kernel->key() : phi::KernelKey(), {}, {}, depth};
    for (const Value* value : node.Reads()) step.inputs.push_back(value->name);
    for (const Value* value : node.Writes()) step.outputs.push_back(value->name);
    steps->push_back(std::move(step));
    if (node.body) DescribeBlock(*node.body, depth + 1, steps);
  }
}

}  // namespace

std::shared_ptr<const Plan> Prepare(const ProgramDesc& program, Scope* scope,
                                    const ImportOptions& import, const PrepareOptions& options) {
  auto plan = std::make_shared<Plan>();
  ImportProgram(program, scope, import, &plan->graph);
  RunPasses(options, &plan->graph);
  KernelSelector(&plan->graph, options.preferred_layout).SelectAll();
  plan->regions = RegionCutter(plan.get()).Cut(plan->graph.main);
  return plan;
}

std::vector<StepInfo> DescribeSteps(const Plan& plan) {
  std::vector<StepInfo> steps;
  DescribeBlock(plan.graph.main, 0, &steps);
  return steps;
}

}  // namespace skiff::framework
