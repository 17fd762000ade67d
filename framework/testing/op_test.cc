#include "skiff/framework/testing/op_test.h"

#include "skiff/framework/builder/program_builder.h"
#include "skiff/framework/executor/executor.h"
#include "skiff/framework/registry/op_info.h"
#include "skiff/framework/testing/coverage.h"
#include "skiff/framework/testing/eager_call.h"
#include "skiff/framework/testing/fault.h"
#include "skiff/phi/core/kernel_factory.h"
#include "skiff/phi/infermeta/common.h"

namespace skiff::testing {
namespace {

using Case = OpTest::Case;
using framework::ProgramBuilder;
using phi::DataLayout;

std::string InputName(size_t index) { return phi::Format("in%d", index); }
std::string OutputName(size_t index) { return phi::Format("out%d", index); }

void ExpectMatch(const DenseTensor& got, const DenseTensor& want, double tolerance,
                 const std::string& what) {
  const std::string mismatch = Mismatch(got, want, tolerance);
  PADDLE_ENFORCE(mismatch.empty(), phi::errors::PreconditionNotMet("%s: %s", what, mismatch));
}

// The case as a program. Input `blurred_input` is declared with `blurred_axis` unknown.
ProgramBuilder Build(const Case& test, size_t blurred_input = -1, int blurred_axis = 0) {
  framework::VariableNameMap inputs;
  framework::VariableNameMap outputs;
  ProgramBuilder builder;
  for (size_t i = 0; i < test.inputs.size(); ++i) {
    const auto& [slot, tensor] = test.inputs[i];
    DDim dims = tensor.dims();
    if (i == blurred_input) dims[blurred_axis] = phi::kUnknownDim;
    inputs[slot].push_back(builder.Data(InputName(i), dims, tensor.dtype()));
  }
  for (size_t i = 0; i < test.outputs.size(); ++i) {
    outputs[test.outputs[i].slot].push_back(OutputName(i));
    // As a model's file would, for when InferMeta cannot tell.
    builder.mutable_program()
        ->MutableBlock(0)
        ->Var(OutputName(i))
        ->SetDataType(test.outputs[i].tensor.dtype());
  }
  const auto& slots = framework::OpInfoMap::Instance().Get(test.type).proto.outputs;
  for (const framework::SlotDef& slot : slots) {
    if (!outputs.contains(slot.name) && (!slot.dispensable || test.outputs.empty())) {
      outputs[slot.name] = {"unchecked_" + slot.name};
    }
  }
  builder.AppendOp({test.type, inputs, outputs, test.attrs});
  for (size_t i = 0; i < test.outputs.size(); ++i) builder.Fetch(OutputName(i));
  return builder;
}

class Trial {
 public:
  Trial(const Case& test, DataLayout layout, phi::Place place = phi::CPUPlace())
      : test_(test), builder_(Build(test)) {
    std::vector<std::string> names;
    for (size_t i = 0; i < test.inputs.size(); ++i) {
      const DenseTensor& input = test.inputs[i].tensor;
      feeds_[names.emplace_back(InputName(i))] = Converted(input, input.dtype());
    }
    prepared_ =
        framework::Executor(place).Prepare(builder_.program(), builder_.parameters(), names, {},
                                           {.optimize = false, .preferred_layout = layout});
  }

  phi::KernelKey key() const {
    for (const framework::StepInfo& step : prepared_->Steps()) {
      if (step.type == test_.type) return step.key;
    }
    return {};
  }

  std::vector<DenseTensor> Run() {
    return framework::Executor::RunPreparedContext(prepared_.get(), feeds_);
  }

  void Check() {
    const std::string kernel = test_.type + " " + ToString(key());
    for (int run = 0; run < 2; ++run) {
      const std::vector<DenseTensor> results = Run();
      for (size_t i = 0; i < test_.outputs.size(); ++i) {
        ExpectMatch(results[i], test_.outputs[i].tensor, test_.tolerance,
                    phi::Format("output %s of %s, in run %d", test_.outputs[i].slot, kernel, run));
      }
    }
    for (size_t i = 0; i < test_.inputs.size(); ++i) {
      ExpectMatch(feeds_[InputName(i)], test_.inputs[i].tensor, 0,
                  phi::Format("%s changed its input %s", kernel, test_.inputs[i].slot));
    }
  }

 private:
  const Case& test_;
  ProgramBuilder builder_;
  framework::FeedMap feeds_;
  std::unique_ptr<framework::ExecutorPrepareContext> prepared_;
};

bool CanHold(const DenseTensor& tensor, DataType dtype) {
  if (tensor.dtype() == DataType::BOOL || dtype == DataType::BOOL) return false;
  if (phi::IsInteger(tensor.dtype()) && !phi::IsInteger(dtype)) return false;
  const DenseTensor back = Converted(Converted(tensor, dtype), tensor.dtype());
  return Mismatch(back, tensor, dtype == DataType::FLOAT32 ? 1e-7 : 0).empty();
}

// The case with every tensor of dtype `from` converted, unless that would change a value.
std::optional<Case> InDtype(Case test, DataType from, DataType to) {
  const auto& proto = framework::OpInfoMap::Instance().Get(test.type).proto;
  for (auto* arguments : {&test.inputs, &test.outputs}) {
    for (auto& [slot, tensor] : *arguments) {
      const bool overrides_attribute =
          arguments == &test.inputs && framework::IndexByName(proto.inputs, slot) < 0;
      if (tensor.dtype() != from || overrides_attribute) continue;
      if (!CanHold(tensor, to)) return std::nullopt;
      tensor = Converted(tensor, to);
    }
  }
  if (to == DataType::FLOAT32) test.tolerance = std::max(test.tolerance, 1e-5);
  return test;
}

void CheckEagerCall(const Case& test) {
  const std::vector<DenseTensor> results = RunEagerly(test);
  for (size_t i = 0; i < results.size(); ++i) {
    ExpectMatch(results[i], test.outputs[i].tensor, test.tolerance,
                phi::Format("output %s of an eager call of %s", test.outputs[i].slot, test.type));
  }
}

void CheckStaticShapes(const Case& test) {
  const auto check = [&](size_t input, int axis) {
    const ProgramBuilder builder = Build(test, input, axis);
    for (size_t i = 0; i < test.outputs.size(); ++i) {
      const DDim& inferred = builder.Var(OutputName(i)).GetShape();
      const DDim& actual = test.outputs[i].tensor.dims();
      const bool only_a_guess = inferred == DDim::Filled(inferred.size(), phi::kUnknownDim);
      PADDLE_ENFORCE(
          only_a_guess || phi::MayEqual(inferred, actual),
          Fault(Check::kInferMeta, "before running, %s of %s seems to be %s, but it is %s",
                test.outputs[i].slot, test.type, inferred, actual));
    }
  };
  check(-1, 0);
  for (size_t input = 0; input < test.inputs.size(); ++input) {
    for (int axis = 0; axis < test.inputs[input].tensor.rank(); ++axis) check(input, axis);
  }
}

}  // namespace

OpTest::OpTest(std::string type) { case_.type = std::move(type); }

OpTest::~OpTest() = default;

OpTest& OpTest::Input(const std::string& slot, DenseTensor tensor) {
  case_.inputs.push_back({slot, std::move(tensor)});
  return *this;
}

OpTest& OpTest::Expect(const std::string& slot, DenseTensor tensor) {
  case_.outputs.push_back({slot, std::move(tensor)});
  return *this;
}

OpTest& OpTest::Attr(const std::string& name, framework::Attribute value) {
  case_.attrs[name] = std::move(value);
  return *this;
}

OpTest& OpTest::Tolerance(double tolerance) {
  case_.tolerance = tolerance;
  return *this;
}

OpTest& OpTest::OnlyTheseDtypes() {
  other_dtypes_ = false;
  return *this;
}

void OpTest::Run() {
  PADDLE_ENFORCE(!case_.outputs.empty(), phi::errors::InvalidArgument("the case expects nothing"));
  NoteTested(case_.type);
  CheckStaticShapes(case_);
  CheckEagerCall(case_);
  const DataType given = Trial(case_, DataLayout::NCHW).key().dtype();
  const auto& proto = framework::OpInfoMap::Instance().Get(case_.type).proto;
  for (const phi::Kernel* kernel : phi::KernelFactory::Instance().Kernels(proto.kernel_name)) {
    const DataType dtype = kernel->key().dtype();
    const DataLayout layout =
        kernel->key().layout() == DataLayout::NHWC ? DataLayout::NHWC : DataLayout::NCHW;
    std::optional<Case> test = case_;
    if (dtype != given) {
      if (!other_dtypes_ || dtype == DataType::ALL_DTYPE || given == DataType::ALL_DTYPE) continue;
      test = InDtype(case_, given, dtype);
      // An operator may take its dtype from an attribute, which the conversion does not touch.
      if (!test || Trial(*test, layout).key().dtype() != dtype) continue;
    }
    const bool has_simd = dtype == DataType::FLOAT32 || dtype == DataType::ALL_DTYPE;
    for (phi::Place place : TestedPlaces()) {
      const phi::Backend backend = kernel->key().backend();
      if (backend != place.backend() && backend != phi::Backend::ALL_BACKEND) continue;
      const auto check = [&] { Trial(*test, layout, place).Check(); };
      has_simd&& place.is_host() ? ForEachSimdTarget(check) : check();
    }
  }
}

void OpTest::ExpectRefusal(const std::string& pattern) {
  const std::string missing =
      MissingRefusal([&] { Trial(case_, DataLayout::NCHW).Run(); }, pattern);
  PADDLE_ENFORCE(missing.empty(), phi::errors::PreconditionNotMet("%s: %s", case_.type, missing));
}

}  // namespace skiff::testing
