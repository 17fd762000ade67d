#include "skiff/framework/training/trainer.h"

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "skiff/framework/executor/elements.h"
#include "skiff/framework/graph/variable_uses.h"
#include "skiff/framework/io/parameters.h"
#include "skiff/framework/program/limits.h"
#include "skiff/framework/program/op_variables.h"
#include "skiff/framework/training/data_parallel.h"
#include "skiff/framework/training/inputs.h"
#include "skiff/framework/training/modes.h"
#include "skiff/framework/training/training_program.h"
#include "skiff/phi/core/budget.h"
#include "skiff/phi/core/device_context.h"
#include "skiff/phi/distributed/comm_context.h"

namespace skiff::framework {
namespace {

using phi::DataType;
using phi::DenseTensor;

template <typename T>
std::vector<T> Elements(const DenseTensor& tensor) {
  return {tensor.data<T>(), tensor.data<T>() + tensor.numel()};
}

// A checkpoint is one of Paddle's combined files of parameters. Its records are these two lists,
// and then the training program's persistable variables.
constexpr const char* kNotes = "the notes";
constexpr const char* kLosses = "the losses";

ParameterList CheckpointRecords(const ProgramDesc& program) {
  const auto list = [](const char* name, DataType dtype) {
    VarDesc var(name);
    var.SetDataType(dtype);
    var.SetShape({phi::kUnknownDim});
    return var;
  };
  static const VarDesc notes = list(kNotes, DataType::INT64);
  static const VarDesc losses = list(kLosses, DataType::FLOAT32);
  ParameterList records = ListParameters(program);
  records.insert(records.begin(), {&notes, &losses});
  return records;
}

}  // namespace

struct Trainer::State {
  // Into the scope's own tensor, which the executor is bound to.
  void Assign(const std::string& name, const DenseTensor& value) {
    auto* tensor = model.parameters.Var(name)->GetMutable<DenseTensor>();
    *tensor = phi::CopyTo(value, tensor->place());
  }

  DenseTensor FromFirstRank(const DenseTensor& own) const {
    if (group == nullptr) return own;
    DenseTensor first;
    group->Broadcast(own, 0, &first);
    return first;
  }

  // Null if there is no such file. Only the first rank looks, since the others may be elsewhere.
  std::optional<std::string> ReadAtFirstRank(const std::string& path) const {
    std::optional<std::string> bytes;
    std::error_code unreadable;
    if ((group == nullptr || group->rank() == 0) && std::filesystem::exists(path, unreadable))
      bytes = ReadFile(path);
    if (group == nullptr) return bytes;
    const int64_t size =
        *FromFirstRank(phi::MakeTensor<int64_t>({}, {bytes ? std::ssize(*bytes) : -1}))
             .data<int64_t>();
    if (size < 0) return std::nullopt;
    DenseTensor own(DataType::UINT8, {size});
    if (bytes) std::ranges::copy(*bytes, own.data<uint8_t>());
    const DenseTensor first = FromFirstRank(own);
    return std::string(first.data<uint8_t>(), first.data<uint8_t>() + size);
  }

  Scope SoundCopyOf(const ParameterList& parameters) const {
    Scope copy;
    for (const VarDesc* var : parameters) {
      DenseTensor tensor = phi::CopyTo(model.parameters.GetTensor(var->Name()), phi::CPUPlace());
      PADDLE_ENFORCE(!written.contains(var->Name()) || FindNonFinite(tensor) < 0,
                     errors::OutOfRange("after step %d, %s holds a NaN or an infinity",
                                        losses.size(), var->Name()));
      copy.SetTensor(var->Name(), std::move(tensor));
    }
    return copy;
  }

  void NoteWhatStepsChange() {
    for (const OpDesc& op : model.program.Block(0).AllOps()) {
      written.merge(UsesOf(model.program, op).writes);
      if (!IsOptimizerOp(op)) continue;
      for (const std::string& name : op.Input("LearningRate")) {
        if (model.parameters.FindVar(name) != nullptr) learning_rates.insert(name);
      }
    }
  }

  // Each gets memory of its own, since updates are made in place. Integers are sizes and counters,
  // which the host reads.
  void PlaceParameters(phi::Place place) {
    for (const std::string& name : model.parameters.LocalVarNames()) {
      const DenseTensor tensor = FromFirstRank(model.parameters.GetTensor(name));
      model.parameters.SetTensor(
          name, phi::CopyTo(tensor, phi::IsFloating(tensor.dtype()) ? place : phi::CPUPlace()));
    }
  }

  Model model;
  TrainerOptions options;
  ProgramDesc inference = {};
  std::vector<VarDesc> inputs = {};
  std::vector<std::string> trained = {};
  std::set<std::string> written = {};
  std::set<std::string> learning_rates = {};
  std::optional<double> learning_rate = {};  // As last set.
  phi::CommContext* group = nullptr;         // Both only with other ranks.
  std::optional<DataParallel> parallel = {};
  std::unique_ptr<ExecutorPrepareContext> prepared = {};
  std::vector<float> losses = {};
};

Trainer::Trainer(Model model, const TrainerOptions& options)
    : state_(std::make_unique<State>(State{std::move(model), options})) {
  const phi::ScopedLimits limits(options.prepare.memory_limit, options.prepare.timeout);
  ProgramDesc& program = state_->model.program;
  MeasureProgram(program).CheckLimits();
  state_->inputs = InputsOf(program);
  const VarDesc& loss = Declaration(program, options.loss);
  PADDLE_ENFORCE(phi::IsFloating(loss.GetDataType()) &&
                     std::ranges::all_of(loss.GetShape(), [](int64_t size) { return size <= 1; }),
                 errors::InvalidArgument("the loss must be one float, but %s is %s%s", options.loss,
                                         loss.GetDataType(), loss.GetShape()));
  std::vector<std::string> outputs =
      options.outputs.empty() ? program.GetFetchTargetNames() : options.outputs;
  if (outputs.empty()) outputs = {options.loss};
  state_->inference = PruneForInference(program, inputs(), outputs);
  std::vector<std::string> feeds;
  for (const VarDesc& input : inputs()) feeds.push_back(input.Name());

  const std::vector<Gradient> gradients = MakeTrainingProgram(options, &state_->model);
  for (const Gradient& gradient : gradients) state_->trained.push_back(gradient.var);
  std::string fetch = options.loss;
  if (options.ring_id && phi::CommContext::Get(*options.ring_id).size() > 1) {
    state_->group = &phi::CommContext::Get(*options.ring_id);
    const DataParallel& parallel =
        state_->parallel.emplace(&program, options.loss, gradients, *options.ring_id);
    feeds.push_back(parallel.share());
    fetch = parallel.loss();
  }
  state_->NoteWhatStepsChange();
  state_->PlaceParameters(options.prepare.place);
  state_->prepared =
      Executor(options.prepare.place, options.threads)
          .Prepare(program, &state_->model.parameters, feeds, {fetch}, options.prepare);
}

Trainer::~Trainer() = default;

const std::vector<VarDesc>& Trainer::inputs() const { return state_->inputs; }
const std::vector<std::string>& Trainer::trained_parameters() const { return state_->trained; }
const ProgramDesc& Trainer::program() const { return state_->model.program; }
ExecutorPrepareContext& Trainer::prepared() { return *state_->prepared; }
const std::vector<float>& Trainer::losses() const { return state_->losses; }

float Trainer::Step(const FeedMap& batch) {
  const int rank = state_->group != nullptr ? state_->group->rank() : 0;
  state_->prepared->SetSeed(phi::RandomBits(phi::RandomBits(state_->options.seed, steps()), rank));
  const DenseTensor result = Executor::RunPreparedContext(
      state_->prepared.get(), state_->parallel ? state_->parallel->PartOf(batch) : batch)[0];
  PADDLE_ENFORCE_EQ(result.numel(), 1,
                    errors::InvalidArgument("the loss must be one float, but %s is %s",
                                            state_->options.loss, result));
  const auto loss = phi::GetElement(result, 0).to<float>();
  PADDLE_ENFORCE(
      std::isfinite(loss),
      errors::OutOfRange("the loss of step %d is %s", steps() + 1,
                         std::isnan(loss) ? "NaN" : "infinite, and would turn into NaN"));
  return state_->losses.emplace_back(loss);
}

bool Trainer::Cancel() { return state_->prepared->Cancel(); }

void Trainer::SetLearningRate(double rate) {
  PADDLE_ENFORCE(rate >= 0 && std::isfinite(rate),
                 errors::InvalidArgument("the learning rate cannot be %s", rate));
  PADDLE_ENFORCE(!state_->learning_rates.empty(),
                 errors::PreconditionNotMet("the program computes its own learning rate"));
  if (std::exchange(state_->learning_rate, rate) == rate) return;
  for (const std::string& name : state_->learning_rates) {
    DenseTensor value = Parameter(name);
    for (int64_t i = 0; i < value.numel(); ++i) phi::SetElement(rate, i, &value);
    state_->Assign(name, value);
  }
}

DenseTensor Trainer::Parameter(const std::string& name) const {
  return phi::CopyTo(state_->model.parameters.GetTensor(name), phi::CPUPlace());
}

void Trainer::SaveCheckpoint(const std::string& path, const std::vector<int64_t>& notes) const {
  Scope values = state_->SoundCopyOf(ListParameters(program()));
  values.SetTensor(kNotes, phi::MakeTensor({std::ssize(notes)}, notes));
  values.SetTensor(kLosses, phi::MakeTensor({steps()}, losses()));
  AtomicFileWriter writer(path);
  WriteCombinedParameters(CheckpointRecords(program()), values, &writer);
  writer.Sync();
  writer.Commit();
}

std::optional<std::vector<int64_t>> Trainer::LoadCheckpoint(const std::string& path) {
  const std::optional<std::string> bytes = state_->ReadAtFirstRank(path);
  if (!bytes) return std::nullopt;
  Scope values;
  ByteReader reader(*bytes, path);
  try {
    ReadCombinedParameters(CheckpointRecords(program()), &reader, &values);
  } catch (phi::EnforceNotMet& error) {
    error.AddContext(
        "a checkpoint fits only the model, optimizer and frozen parameters that it was made with");
    throw;
  }
  for (const VarDesc* var : ListParameters(program()))
    state_->Assign(var->Name(), values.GetTensor(var->Name()));
  state_->losses = Elements<float>(values.GetTensor(kLosses));
  state_->learning_rate.reset();
  return Elements<int64_t>(values.GetTensor(kNotes));
}

Model Trainer::InferenceModel() const {
  return {state_->inference, state_->SoundCopyOf(ListParameters(state_->inference))};
}

void Trainer::SaveInferenceModel(const std::string& folder) const {
  const Model model = InferenceModel();
  SaveModel(model.program, model.parameters, folder);
}

}  // namespace skiff::framework
