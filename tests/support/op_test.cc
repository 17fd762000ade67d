#include "tests/support/op_test.h"

#include <cmath>
#include <cstdlib>
#include <set>
#include <sstream>

#include "skiff/framework/builder/program_builder.h"
#include "skiff/framework/executor/executor.h"
#include "skiff/framework/registry/op_info.h"
#include "skiff/phi/core/kernel_factory.h"
#include "skiff/phi/infermeta/common.h"
#include "tests/support/eager_call.h"

namespace skiff::testing {
namespace {

using Case = OpTest::Case;
using framework::ProgramBuilder;
using phi::DataLayout;

std::string InputName(size_t index) { return phi::Format("in%d", index); }
std::string OutputName(size_t index) { return phi::Format("out%d", index); }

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
    SCOPED_TRACE(test_.type + " " + ToString(key()));
    for (int run = 0; run < 2; ++run) {
      const std::vector<DenseTensor> results = Run();
      for (size_t i = 0; i < test_.outputs.size(); ++i) {
        EXPECT_TRUE(TensorsMatch(results[i], test_.outputs[i].tensor, test_.tolerance))
            << "in output " << test_.outputs[i].slot << " of run " << run;
      }
      if (::testing::Test::HasFailure()) return;
    }
    for (size_t i = 0; i < test_.inputs.size(); ++i) {
      EXPECT_TRUE(TensorsMatch(feeds_[InputName(i)], test_.inputs[i].tensor, 0))
          << "input " << test_.inputs[i].slot << " was changed";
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
  return TensorsMatch(back, tensor, dtype == DataType::FLOAT32 ? 1e-7 : 0);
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
    EXPECT_TRUE(TensorsMatch(results[i], test.outputs[i].tensor, test.tolerance))
        << "in output " << test.outputs[i].slot << " of an eager call of " << test.type;
  }
}

void CheckStaticShapes(const Case& test) {
  const auto check = [&](size_t input, int axis) {
    const ProgramBuilder builder = Build(test, input, axis);
    for (size_t i = 0; i < test.outputs.size(); ++i) {
      const DDim& inferred = builder.Var(OutputName(i)).GetShape();
      const DDim& actual = test.outputs[i].tensor.dims();
      const bool only_a_guess = inferred == DDim::Filled(inferred.size(), phi::kUnknownDim);
      EXPECT_TRUE(only_a_guess || phi::MayEqual(inferred, actual))
          << phi::Format("before running, %s of %s seems to be %s, but it is %s",
                         test.outputs[i].slot, test.type, inferred, actual);
    }
  };
  check(-1, 0);
  for (size_t input = 0; input < test.inputs.size(); ++input) {
    for (int axis = 0; axis < test.inputs[input].tensor.rank(); ++axis) check(input, axis);
  }
}

}  // namespace

DenseTensor Converted(const DenseTensor& tensor, DataType dtype) {
  DenseTensor result(dtype, tensor.dims());
  result.set_lod(tensor.lod());
  for (int64_t i = 0; i < tensor.numel(); ++i) SetElement(GetElement(tensor, i), i, &result);
  return result;
}

const std::vector<phi::Place>& TestedPlaces() {
  static const std::vector<phi::Place> places = [] {
    std::vector<phi::Place> found = {phi::CPUPlace()};
    const char* devices = std::getenv("SKIFF_TEST_DEVICES");
    std::istringstream names(devices != nullptr ? devices : "");
    for (std::string name; std::getline(names, name, ',');) {
      found.push_back(phi::GetAllocator(phi::ParsePlace(name)).place());
    }
    return found;
  }();
  return places;
}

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
  ASSERT_FALSE(case_.outputs.empty()) << "the case expects nothing";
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
  EXPECT_TRUE(Refuses([&] { Trial(case_, DataLayout::NCHW).Run(); }, pattern)) << case_.type;
}

}  // namespace skiff::testing
