#include "skiff/framework/testing/op_test.h"

#include <algorithm>

#include "skiff/framework/testing/coverage.h"
#include "skiff/framework/testing/eager_call.h"
#include "skiff/framework/testing/fault.h"
#include "skiff/framework/testing/gradient_check.h"
#include "skiff/framework/testing/refusal.h"

namespace skiff::testing {
namespace {

using framework::Executor;
namespace errors = phi::errors;

void ExpectOutputs(const Case& test, const Tensors& results, const std::string& source) {
  for (size_t i = 0; i < results.size(); ++i) {
    const std::string mismatch = Mismatch(results[i], test.outputs[i].tensor, test.tolerance);
    PADDLE_ENFORCE(mismatch.empty(),
                   errors::PreconditionNotMet("%s of %s, from %s: %s", OutputNames(test)[i],
                                              test.type, source, mismatch));
  }
}

DataType KeyDtype(const Case& test, const Target& target) {
  const auto steps = CaseProgram(test).Prepare(target.options())->Steps();
  return std::ranges::find(steps, test.type, &framework::StepInfo::type)->key.dtype();
}

void CheckOn(const Target& target, const Case& test) {
  const CaseProgram program(test);
  const auto guarded = [&] {
    const GuardedResult result = RunGuarded(program, target.options());
    ExpectOutputs(test, result.fetches, DescribeKernel(*result.kernel));
  };
  const bool has_simd = target.dtype == DataType::FLOAT32 || target.dtype == DataType::ALL_DTYPE;
  has_simd&& target.place.is_host() ? ForEachSimdTarget(guarded) : guarded();

  const auto prepared = program.Prepare(target.options());
  for (const char* run : {"first", "second"}) {
    prepared->SetSeed(kTestSeed);
    ExpectOutputs(
        test, Executor::RunPreparedContext(prepared.get(), program.feeds),
        phi::Format("the executor's %s run on %s in %s", run, target.place, target.layout));
  }
}

bool CanHold(const DenseTensor& tensor, DataType dtype) {
  if (tensor.dtype() == DataType::BOOL || dtype == DataType::BOOL) return false;
  if (phi::IsInteger(tensor.dtype()) && !phi::IsInteger(dtype)) return false;
  const DenseTensor back = Converted(Converted(tensor, dtype), tensor.dtype());
  return Mismatch(back, tensor, dtype == DataType::FLOAT32 ? 1e-7 : 0).empty();
}

// The case with every tensor of dtype `from` converted, unless that would change a value.
std::optional<Case> InDtype(Case test, DataType from, DataType to) {
  for (auto* arguments : {&test.inputs, &test.outputs}) {
    for (auto& [slot, tensor] : *arguments) {
      const bool overrides_attribute =
          arguments == &test.inputs && framework::IndexByName(ProtoOf(test.type).inputs, slot) < 0;
      if (tensor.dtype() != from || overrides_attribute) continue;
      if (!CanHold(tensor, to)) return std::nullopt;
      tensor = Converted(tensor, to);
    }
  }
  if (to == DataType::FLOAT32) test.tolerance = std::max(test.tolerance, 1e-5);
  return test;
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
  PADDLE_ENFORCE(!case_.outputs.empty(), errors::InvalidArgument("the case expects nothing"));
  const DataType given = KeyDtype(case_, {});
  for (const Target& target : TargetsOf(case_.type, TestedPlaces())) {
    if (target.dtype == given) {
      CheckOn(target, case_);
    } else if (other_dtypes_ && target.dtype != DataType::ALL_DTYPE &&
               given != DataType::ALL_DTYPE) {
      const std::optional<Case> test = InDtype(case_, given, target.dtype);
      // An operator may take its dtype from an attribute, which the conversion does not touch.
      if (test && KeyDtype(*test, {.layout = target.layout}) == target.dtype)
        CheckOn(target, *test);
    }
  }
  // Only now, since nothing guards the memory of an eager call.
  const Tensors eager = RunEagerly(case_);
  ExpectOutputs(case_, eager, "an eager call");
  CheckStaticShapes(case_, eager);
}

void OpTest::CheckGrad(const Names& inputs, const Names& outputs) {
  const GradientFindings findings = CheckGradient(
      case_, {.inputs = inputs, .outputs = outputs, .places = TestedPlaces(), .is_smooth = true});
  const size_t missing = findings.without_gradient.size();
  PADDLE_ENFORCE(missing < findings.inputs && (missing == 0 || inputs.empty()),
                 Fault(Check::kGradient, "%s gives no gradient for %s", case_.type,
                       findings.without_gradient));
  PADDLE_ENFORCE(
      findings.confirmed > 0 || findings.unsure == 0,
      Fault(Check::kGradient, "finite differences tell nothing of %s at these values", case_.type));
}

void OpTest::ExpectRefusal(const std::string& pattern) {
  const auto run = [&] {
    const CaseProgram program(case_);
    Executor::RunPreparedContext(program.Prepare(Target().options()).get(), program.feeds);
  };
  const std::string missing = MissingRefusal(run, pattern);
  PADDLE_ENFORCE(missing.empty(), errors::PreconditionNotMet("%s: %s", case_.type, missing));
}

}  // namespace skiff::testing
