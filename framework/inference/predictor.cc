#include "skiff/framework/inference/predictor.h"

#include <thread>
#include <unordered_map>

#include "skiff/framework/executor/runner.h"
#include "skiff/framework/inference/adapt_program.h"
#include "skiff/framework/inference/port.h"
#include "skiff/framework/io/model.h"

namespace skiff {
namespace {

// Such a program may have no outputs, and give its results to other ranks.
bool Communicates(const framework::ProgramDesc& program) {
  const framework::OpInfoMap& registry = framework::OpInfoMap::Instance();
  for (int block = 0; block < program.Size(); ++block) {
    for (const framework::OpDesc& op : program.Block(block).AllOps()) {
      if (registry.Has(op.Type()) &&
          registry.Get(op.Type()).proto.communication != framework::Communication::kNone) {
        return true;
      }
    }
  }
  return false;
}

framework::Model Load(const Config& config) {
  return config.model_from_memory()
             ? framework::LoadModelFromBuffers(config.prog_file(), config.params_file())
             : framework::LoadModel(config.prog_file(), config.params_file());
}

// The names of a model's inputs or outputs. Of equal names, the first is found.
class NameList {
 public:
  explicit NameList(const char* kind) : kind_(kind) {}

  void Add(const std::string& name) {
    indices_.emplace(name, names_.size());
    names_.push_back(name);
  }
  const std::vector<std::string>& names() const { return names_; }
  size_t IndexOf(const std::string& name) const {
    const auto found = indices_.find(name);
    PADDLE_ENFORCE(found != indices_.end(),
                   phi::errors::NotFound("the model has no %s %s; it has %s", kind_, name, names_));
    return found->second;
  }

 private:
  const char* kind_;
  std::vector<std::string> names_;
  std::unordered_map<std::string, size_t> indices_;
};

// Handles are found by name, so each value of a variable needs a name of its own.
void NameOutputs(const std::vector<std::string>& variables, const framework::Values& fetches,
                 NameList* outputs) {
  std::unordered_map<std::string, const framework::Value*> named;
  for (size_t i = 0; i < variables.size(); ++i) named.emplace(variables[i], fetches[i]);
  for (size_t i = 0; i < variables.size(); ++i) {
    std::string name = named[variables[i]] == fetches[i] ? variables[i] : fetches[i]->name;
    while (named.emplace(name, fetches[i]).first->second != fetches[i]) name += "@";
    outputs->Add(name);
  }
}

}  // namespace

struct Predictor::Shared {
  // One deadline serves both loading and preparing.
  template <typename LoadModel>
  static std::shared_ptr<const Shared> Make(const LoadModel& load, const Config& config) {
    return phi::TranslateOutOfMemory([&] {
      const framework::PrepareOptions& options = config.prepare_options();
      const phi::ScopedLimits limits(options.memory_limit, options.timeout);
      return std::make_shared<const Shared>(load(), config);
    });
  }

  Shared(framework::Model model, const Config& config)
      : threads(config.cpu_math_library_num_threads()) {
    for (const std::string& name : model.program.GetFeedTargetNames()) inputs.Add(name);
    framework::AdaptForInference(config, &model.program);
    const std::vector<std::string> fetched = model.program.GetFetchTargetNames();
    PADDLE_ENFORCE(!fetched.empty() || Communicates(model.program),
                   phi::errors::InvalidArgument("the program has no fetch operator, and so no "
                                                "outputs: export it as an inference model"));
    plan = framework::PrepareGraph(
        [&](framework::Graph* graph) {
          framework::ImportWithinLimits(model.program, &model.parameters,
                                        {inputs.names(), {}, /*freeze_weights=*/true}, graph);
          NameOutputs(fetched, graph->fetches, &outputs);  // Before passes merge any values.
        },
        config.prepare_options());
    for (const std::string& name : inputs.names()) {
      input_descs.push_back(*model.program.Block(0).FindVar(name));
    }
    for (const framework::State& state : plan->graph.states) {
      if (state.initial == nullptr) continue;
      initial_state.SetTensor(state.name, model.parameters.GetTensor(state.name));
    }
  }

  int threads;
  std::shared_ptr<const framework::Plan> plan;
  NameList inputs{"input"};
  NameList outputs{"output"};
  std::vector<framework::VarDesc> input_descs;
  framework::Scope initial_state;
};

struct Predictor::Own {
  explicit Own(const Shared& shared)
      : state(CopyOf(shared.initial_state)), runner(shared.plan, &state, shared.threads) {
    for (const std::string& name : shared.inputs.names()) {
      inputs.push_back({name, &runner, runner.feed(inputs.size()), /*is_input=*/true});
    }
    for (const std::string& name : shared.outputs.names()) {
      outputs.push_back({name, &runner, runner.fetch(outputs.size()), /*is_input=*/false});
    }
  }

  static framework::Scope CopyOf(const framework::Scope& scope) {
    framework::Scope copy;
    for (const std::string& name : scope.LocalVarNames()) {
      const phi::DenseTensor& tensor = scope.GetTensor(name);
      copy.SetTensor(name, phi::CopyTo(tensor, tensor.place()));
    }
    return copy;
  }

  framework::Scope state;
  framework::Runner runner;
  std::vector<Tensor::Port> inputs;
  std::vector<Tensor::Port> outputs;
};

Predictor::Predictor(const Config& config)
    : Predictor(Shared::Make([&] { return Load(config); }, config)) {}

Predictor::Predictor(framework::Model model, const Config& config)
    : Predictor(Shared::Make([&] { return std::move(model); }, config)) {}

Predictor::Predictor(std::shared_ptr<const Shared> shared)
    : shared_(std::move(shared)),
      own_(phi::TranslateOutOfMemory([&] { return std::make_unique<Own>(*shared_); })) {}

Predictor::~Predictor() = default;

std::vector<std::string> Predictor::GetInputNames() const { return shared_->inputs.names(); }

std::vector<std::string> Predictor::GetOutputNames() const { return shared_->outputs.names(); }

const framework::VarDesc& Predictor::GetInputDesc(const std::string& name) const {
  return shared_->input_descs[shared_->inputs.IndexOf(name)];
}

std::unique_ptr<Tensor> Predictor::GetInputHandle(const std::string& name) {
  return std::unique_ptr<Tensor>(new Tensor(&own_->inputs[shared_->inputs.IndexOf(name)]));
}

std::unique_ptr<Tensor> Predictor::GetOutputHandle(const std::string& name) {
  return std::unique_ptr<Tensor>(new Tensor(&own_->outputs[shared_->outputs.IndexOf(name)]));
}

bool Predictor::Run() {
  const framework::Runner::Turn turn(own_->runner.turns());
  for (Tensor::Port& output : own_->outputs) output.sized_by = std::this_thread::get_id();
  own_->runner.Run(turn);
  return true;
}

bool Predictor::Cancel() { return own_->runner.Cancel(); }

std::unique_ptr<Predictor> Predictor::Clone() const {
  return phi::TranslateOutOfMemory(
      [&] { return std::unique_ptr<Predictor>(new Predictor(shared_)); });
}

std::vector<framework::StepInfo> Predictor::Steps() const {
  return framework::DescribeSteps(*shared_->plan);
}

void Predictor::SetObserver(framework::Observer observer) {
  own_->runner.SetObserver(std::move(observer));
}

void Predictor::SetProfiler(framework::Profiler profiler) {
  own_->runner.SetProfiler(std::move(profiler));
}

std::shared_ptr<Predictor> CreatePredictor(const Config& config) {
  return std::make_shared<Predictor>(config);
}

}  // namespace skiff
