#include "tests/support/programs.h"

#include "skiff/phi/core/device_context.h"
#include "tests/support/allocations.h"

namespace skiff::testing {

std::string TestProgram::Input(const std::string& name, int rank, DataType dtype) {
  return Data(name, DDim::Filled(rank, phi::kUnknownDim), dtype);
}

std::string TestProgram::Weight(const DDim& dims, float low, float high) {
  return Constant(Random(dims, 1000 + constants_, low, high));
}

std::string TestProgram::Constant(DenseTensor value) {
  return Parameter(phi::Format("w%d", constants_++), std::move(value));
}

std::string TestProgram::Unary(const std::string& type, const std::string& x, AttributeMap attrs) {
  return Op(type, {{"X", {x}}}, std::move(attrs));
}

std::string TestProgram::Binary(const std::string& type, const std::string& x, const std::string& y,
                                AttributeMap attrs) {
  return Op(type, {{"X", {x}}, {"Y", {y}}}, std::move(attrs));
}

std::string TestProgram::Conv(const std::string& x, const DDim& filter, AttributeMap attrs,
                              const std::string& type) {
  return Op(type, {{"Input", {x}}, {"Filter", {Weight(filter)}}}, std::move(attrs));
}

std::string TestProgram::BatchNorm(const std::string& x, int64_t channels, AttributeMap attrs) {
  attrs.emplace("is_test", true);
  return Op("batch_norm",
            {{"X", {x}},
             {"Scale", {Weight({channels})}},
             {"Bias", {Weight({channels})}},
             {"Mean", {Weight({channels})}},
             {"Variance", {Weight({channels}, 0.5, 2)}}},
            std::move(attrs));
}

void TestProgram::Assign(const std::string& from, const std::string& to) {
  AppendOp({"assign", {{"X", {from}}}, {{"Out", {to}}}});
}

std::shared_ptr<Predictor> TestProgram::Deploy(bool optimize, int threads) {
  Config config;
  config.SwitchIrOptim(optimize);
  config.SetCpuMathLibraryNumThreads(threads);
  return Deploy(config);
}

std::shared_ptr<Predictor> TestProgram::DeployOn(phi::Place place, bool optimize) {
  Config config;
  config.SwitchIrOptim(optimize);
  config.SetCpuMathLibraryNumThreads(1);
  config.SetPlace(place);
  return Deploy(config);
}

framework::Model TestProgram::ToModel() {
  framework::Model model{program(), {}};
  for (const std::string& name : parameters()->LocalVarNames()) {
    model.parameters.SetTensor(name, parameters()->GetTensor(name));
  }
  return model;
}

std::shared_ptr<Predictor> TestProgram::Deploy(const Config& config) {
  return std::make_shared<Predictor>(ToModel(), config);
}

std::vector<DenseTensor> Predict(Predictor* predictor, const FeedMap& feeds) {
  for (const auto& [name, tensor] : feeds) predictor->GetInputHandle(name)->CopyFrom(tensor);
  predictor->Run();
  std::vector<DenseTensor> outputs;
  for (const std::string& name : predictor->GetOutputNames()) {
    outputs.push_back(phi::CopyTo(predictor->GetOutputHandle(name)->dense(), phi::CPUPlace()));
  }
  return outputs;
}

Names StepTypes(const Predictor& predictor) {
  Names types;
  for (const framework::StepInfo& step : predictor.Steps())
    NoteTested(types.emplace_back(step.type));
  return types;
}

int64_t CountAllocations(const std::function<void()>& action) {
  const int64_t before = AllocationsSoFar();
  action();
  return AllocationsSoFar() - before;
}

}  // namespace skiff::testing
