#include "skiff/framework/inference/predictor.h"

#include <algorithm>

#include "skiff/framework/executor/runner.h"
#include "skiff/framework/inference/adapt_program.h"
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

size_t IndexOf(const std::vector<std::string>& names, const std::string& name, const char* kind) {
  const auto found = std::ranges::find(names, name);
  PADDLE_ENFORCE(found != names.end(),
                 phi::errors::NotFound("the model has no %s %s; it has %s", kind, name, names));
  return found - names.begin();
}

}  // namespace

struct Predictor::Shared {
  std::shared_ptr<const framework::Plan> plan;
  std::vector<std::string> input_names;
  std::vector<std::string> output_names;
  std::vector<framework::VarDesc> inputs;
  framework::Scope initial_state;
  int threads = 0;
};

struct Predictor::Own {
  explicit Own(const Shared& shared)
      : state(CopyOf(shared.initial_state)), runner(shared.plan, &state, shared.threads) {}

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
};

std::shared_ptr<const Predictor::Shared> Predictor::Prepare(framework::Model model,
                                                            const Config& config) {
  auto shared = std::make_shared<Shared>();
  shared->threads = config.cpu_math_library_num_threads();
  shared->input_names = model.program.GetFeedTargetNames();
  framework::AdaptForInference(config, &model.program);
  shared->output_names = model.program.GetFetchTargetNames();
  PADDLE_ENFORCE(!shared->output_names.empty() || Communicates(model.program),
                 phi::errors::InvalidArgument("the program has no fetch operator, and so no "
                                              "outputs: export it as an inference model"));
  shared->plan = framework::Prepare(model.program, &model.parameters,
                                    {shared->input_names, {}, /*freeze_weights=*/true},
                                    config.prepare_options());
  for (const std::string& name : shared->input_names) {
    shared->inputs.push_back(*model.program.Block(0).FindVar(name));
  }
  for (const framework::State& state : shared->plan->graph.states) {
    if (state.initial == nullptr) continue;
    shared->initial_state.SetTensor(state.name, model.parameters.GetTensor(state.name));
  }
  return shared;
}

Predictor::Predictor(const Config& config) : Predictor(Load(config), config) {}

Predictor::Predictor(framework::Model model, const Config& config)
    : Predictor(Prepare(std::move(model), config)) {}

Predictor::Predictor(std::shared_ptr<const Shared> shared)
    : shared_(std::move(shared)), own_(std::make_unique<Own>(*shared_)) {}

Predictor::~Predictor() = default;

std::vector<std::string> Predictor::GetInputNames() const { return shared_->input_names; }

std::vector<std::string> Predictor::GetOutputNames() const { return shared_->output_names; }

const framework::VarDesc& Predictor::GetInputDesc(const std::string& name) const {
  return shared_->inputs[IndexOf(shared_->input_names, name, "input")];
}

std::unique_ptr<Tensor> Predictor::GetInputHandle(const std::string& name) {
  const size_t index = IndexOf(shared_->input_names, name, "input");
  return std::make_unique<Tensor>(name, own_->runner.feed(index), /*is_input=*/true);
}

std::unique_ptr<Tensor> Predictor::GetOutputHandle(const std::string& name) {
  const size_t index = IndexOf(shared_->output_names, name, "output");
  return std::make_unique<Tensor>(name, own_->runner.fetch(index), /*is_input=*/false);
}

bool Predictor::Run() {
  own_->runner.Run();
  return true;
}

bool Predictor::Cancel() { return own_->runner.Cancel(); }

std::unique_ptr<Predictor> Predictor::Clone() const {
  return std::unique_ptr<Predictor>(new Predictor(shared_));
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
