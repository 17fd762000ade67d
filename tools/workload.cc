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

Workload::Workload(Predictor* predictor, const Arguments& arguments) : predictor_(predictor) {
  ValuesByInput shapes = GroupByInput(arguments, kShape, InputsOf(*predictor));
  const framework::FeedMap given = ReadGivenInputs(arguments, InputsOf(*predictor));
  std::mt19937 engine(0);
  for (const std::string& name : predictor->GetInputNames()) {
    PADDLE_ENFORCE(!given.contains(name) || !shapes.contains(name),
                   errors::InvalidArgument("'%s' has both --input and --shape", name));
    const framework::VarDesc& input = predictor->GetInputDesc(name);
    feeds_.push_back({predictor->GetInputHandle(name),
                      given.contains(name)
                          ? std::vector{given.at(name)}
                          : MakeValues(input, ChooseShapes(input, shapes[name]), &engine)});
    turns_ = std::max(turns_, feeds_.back().values.size());
  }
  for (const Feed& feed : feeds_) {
    PADDLE_ENFORCE(feed.values.size() == 1 || feed.values.size() == turns_,
                   errors::InvalidArgument("'%s' has %d shapes, and another input has %d",
                                           feed.handle->name(), feed.values.size(), turns_));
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
  constexpr int kFewestRuns = 3;
  if (turns_ > 1) {
    for (size_t turn = 0; turn < turns_; ++turn) after_run(Time(turn));
    return;
  }
  const auto start = Clock::now();
  for (int64_t run = 0; run < kFewestRuns || Milliseconds(Clock::now() - start) < 1000 * seconds;
       ++run) {
    after_run(Time(0));
  }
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
