#pragma once

#include <memory>
#include <vector>

#include "skiff/framework/executor/runner.h"
#include "skiff/framework/pipeline/link.h"
#include "skiff/framework/pipeline/model_outline.h"

namespace skiff::framework {

// One part of a model, with its own weights and no others. It is optimized as if it were a whole
// model. The first stage is fed the model's inputs, each further stage the fetches of the one
// before it, and the last one's fetches are the model's outputs.
class Stage {
 public:
  // Stage `index` runs from cuts[index] to cuts[index + 1], which are positions as in Dataflow.
  // `layouts` are the fetch_layouts of the stage before it.
  Stage(const ModelOutline& model, const std::vector<int>& cuts, int index,
        const std::vector<phi::DataLayout>& layouts);

  const std::vector<Port>& feeds() const { return feeds_; }
  const std::vector<Port>& fetches() const { return fetches_; }
  // What passes between stages stays as it was computed. The model's outputs are row-major.
  std::vector<phi::DataLayout> fetch_layouts() const;
  // Those of the whole model, with no tensors.
  const std::vector<Port>& model_outputs() const { return model_outputs_; }
  void Run() { runner_->Run(); }

  int operators() const { return operators_; }
  int64_t weight_bytes() const { return weight_bytes_; }

 private:
  void LoadWeights(const ModelOutline& model, Graph* graph);

  Scope states_;
  std::unique_ptr<Runner> runner_;
  std::vector<Port> feeds_;
  std::vector<Port> fetches_;
  std::vector<Port> model_outputs_;
  int operators_ = 0;
  int64_t weight_bytes_ = 0;
};

}  // namespace skiff::framework
