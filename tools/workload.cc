#include "tools/workload.h"

#include <algorithm>
#include <random>

namespace skiff::tools {
namespace {

std::vector<phi::DDim> ChooseShapes(const framework::VarDesc& input,
                                    const std::vector<std::string>& given) {
  std::vector<phi::DDim> shapes;
  shapes.reserve(given.size());
  for (const std::string& text : given) {
    shapes.push_back(FitToRank(phi::DDim(ParseSizes(kShape, text, 'x')), input));
  }
  if (!shapes.empty()) return shapes;
  phi::DDim declared = input.GetShape();
  if (!declared.empty() && declared[0] == phi::kUnknownDim) declared[0] = 1;
  PADDLE_ENFORCE(declared.IsKnown(), errors::InvalidArgument("--shape is missing for '%s' %s",
                                                             input.Name(), DeclaredType(input)));
  return {declared};
}

// Floats are normal. Anything else is 0 or 1, which is valid as an index, a mask or a label.
phi::DenseTensor RandomElements(phi::DataType dtype, int64_t count, std::mt19937* engine) {
  phi::DenseTensor tensor(dtype, {count});
  std::normal_distribution<float> normal;
  for (int64_t i = 0; i < count; ++i) {
    const float value = normal(*engine);
    phi::SetElement(phi::IsFloating(dtype) ? phi::Scalar(value) : phi::Scalar(value > 0), i,
                    &tensor);
  }
  return tensor;
}

// They share the elements of the largest. An input with a LoD is one sequence.
std::vector<phi::DenseTensor> MakeValues(const framework::VarDesc& input,
                                         const std::vector<phi::DDim>& shapes,
                                         std::mt19937* engine) {
  int64_t largest = 0;
  for (const phi::DDim& shape : shapes) largest = std::max(largest, shape.Product());
  std::vector values(shapes.size(), RandomElements(input.GetDataType(), largest, engine));
  for (size_t i = 0; i < shapes.size(); ++i) {
    values[i].Resize(shapes[i]);
    if (input.GetLoDLevel() <= 0 || shapes[i].empty()) continue;
    phi::LoD lod(input.GetLoDLevel(), {0, 1});
    lod.back().back() = shapes[i][0];
    values[i].set_lod(std::move(lod));
  }
  return values;
}

}  // namespace

std::vector<framework::FeedMap> MakeTurns(const Arguments& arguments, const InputDescs& inputs) {
  ValuesByInput shapes = GroupByInput(arguments, kShape, inputs);
  const framework::FeedMap given = ReadGivenInputs(arguments, inputs);
  std::mt19937 engine(0);
  std::map<std::string, std::vector<phi::DenseTensor>> values;
  size_t count = 1;
  for (const framework::VarDesc& input : inputs) {
    const std::string& name = input.Name();
    PADDLE_ENFORCE(!given.contains(name) || !shapes.contains(name),
                   errors::InvalidArgument("'%s' has both --input and --shape", name));
    values[name] = given.contains(name)
                       ? std::vector{given.at(name)}
                       : MakeValues(input, ChooseShapes(input, shapes[name]), &engine);
    count = std::max(count, values[name].size());
  }
  std::vector<framework::FeedMap> turns(count);
  for (const auto& [name, own] : values) {
    PADDLE_ENFORCE(own.size() == 1 || own.size() == count,
                   errors::InvalidArgument("'%s' has %d shapes, and another input has %d", name,
                                           own.size(), count));
    for (size_t turn = 0; turn < count; ++turn) turns[turn][name] = own[turn % own.size()];
  }
  return turns;
}

bool ShouldRepeat(size_t turns, size_t run, Clock::time_point start, double seconds) {
  constexpr size_t kFewestRuns = 3;
  if (turns > 1) return run < turns;
  return run < kFewestRuns || Milliseconds(Clock::now() - start) < 1000 * seconds;
}

Workload::Workload(Predictor* predictor, const Arguments& arguments) : predictor_(predictor) {
  const std::vector<framework::FeedMap> turns = MakeTurns(arguments, InputsOf(*predictor));
  turns_ = turns.size();
  for (const std::string& name : predictor->GetInputNames()) {
    Feed& feed = feeds_.emplace_back(Feed{predictor->GetInputHandle(name), {}});
    for (const framework::FeedMap& turn : turns) feed.values.push_back(turn.at(name));
  }
  for (const std::string& name : predictor->GetOutputNames()) {
    fetches_.push_back({predictor->GetOutputHandle(name), {}});
  }
}

double Workload::Time(size_t turn) {
  const auto start = Clock::now();
  for (Feed& feed : feeds_) feed.handle->CopyFrom(feed.values[turn % feed.values.size()]);
  predictor_->Run();
  for (Fetch& fetch : fetches_) {
    const phi::DenseTensor& output = fetch.handle->dense();
    fetch.copy.assign(output.bytes(), output.bytes() + output.nbytes());
  }
  return Milliseconds(Clock::now() - start);
}

void Workload::Repeat(double seconds, const std::function<void(double)>& after_run) {
  const auto start = Clock::now();
  for (size_t run = 0; ShouldRepeat(turns_, run, start, seconds); ++run) after_run(Time(run));
}

void Sample::Add(double figure) {
  minimum_ = runs_ == 0 ? figure : std::min(minimum_, figure);
  if (runs_++ % stride_ == 0) kept_.push_back(figure);
  if (kept_.size() < kCapacity) return;
  for (size_t i = 0; i < kCapacity / 2; ++i) kept_[i] = kept_[2 * i];
  kept_.resize(kCapacity / 2);
  stride_ *= 2;
}

double Sample::Median() const {
  std::vector<double> sorted = kept_;
  std::sort(sorted.begin(), sorted.end());
  return (sorted[(sorted.size() - 1) / 2] + sorted[sorted.size() / 2]) / 2;
}

}  // namespace skiff::tools
