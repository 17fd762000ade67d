#include "skiff/framework/testing/case_program.h"

#include <algorithm>

#include "skiff/framework/builder/program_builder.h"
#include "skiff/framework/graph/decode_op.h"
#include "skiff/framework/testing/fault.h"
#include "skiff/phi/core/kernel_factory.h"
#include "skiff/phi/infermeta/common.h"

namespace skiff::testing {
namespace {

using Arguments = std::vector<OpTest::Argument>;
using framework::ProgramBuilder;

Names NamesOf(const Arguments& arguments) {
  Names names;
  std::map<std::string, int> seen;
  for (const auto& [slot, tensor] : arguments) {
    const bool is_alone = std::ranges::count(arguments, slot, &OpTest::Argument::slot) == 1;
    names.push_back(is_alone ? slot : phi::Format("%s.%d", slot, seen[slot]++));
  }
  return names;
}

framework::OpDesc OpOf(const Case& test) {
  const auto by_slot = [](const Arguments& arguments, const Names& names) {
    framework::VariableNameMap slots;
    for (size_t i = 0; i < names.size(); ++i) slots[arguments[i].slot].push_back(names[i]);
    return slots;
  };
  framework::VariableNameMap outputs = by_slot(test.outputs, OutputNames(test));
  for (const framework::SlotDef& slot : ProtoOf(test.type).outputs) {
    if (!outputs.contains(slot.name) && (!slot.dispensable || test.outputs.empty())) {
      outputs[slot.name] = {slot.name + ".unchecked"};
    }
  }
  return {test.type, by_slot(test.inputs, InputNames(test)), outputs, test.attrs};
}

// Input `blurred_input` is declared with `blurred_axis` unknown.
ProgramBuilder Build(const Case& test, size_t blurred_input = -1, int blurred_axis = 0) {
  ProgramBuilder builder;
  const Names inputs = InputNames(test);
  for (size_t i = 0; i < inputs.size(); ++i) {
    DDim dims = test.inputs[i].tensor.dims();
    if (i == blurred_input) dims[blurred_axis] = phi::kUnknownDim;
    builder.Data(inputs[i], dims, test.inputs[i].tensor.dtype());
  }
  const Names outputs = OutputNames(test);
  for (size_t i = 0; i < outputs.size(); ++i) {
    // As a model's file would, for when InferMeta cannot tell.
    framework::VarDesc* var = builder.mutable_program()->MutableBlock(0)->Var(outputs[i]);
    var->SetDataType(test.outputs[i].tensor.dtype());
  }
  builder.AppendOp(OpOf(test));
  return builder;
}

}  // namespace

const framework::OpProto& ProtoOf(const std::string& type) {
  return framework::OpInfoMap::Instance().Get(type).proto;
}

Names InputNames(const Case& test) { return NamesOf(test.inputs); }

Names OutputNames(const Case& test) {
  const Names inputs = InputNames(test);
  Names names = NamesOf(test.outputs);
  for (std::string& name : names) {
    if (std::ranges::count(inputs, name) != 0) name += ".out";
  }
  return names;
}

CaseProgram::CaseProgram(const Case& test)
    : program(Build(test).TakeModel().program), fetches(OutputNames(test)) {
  const Names inputs = InputNames(test);
  for (size_t i = 0; i < inputs.size(); ++i) feeds[inputs[i]] = test.inputs[i].tensor;
}

void CaseProgram::Feed(const std::string& name, DenseTensor value) {
  framework::VarDesc* var = program.MutableBlock(0)->Var(name);
  var->SetDataType(value.dtype());
  var->SetShape(value.dims());
  program.AddFeedTarget(name);
  feeds[name] = std::move(value);
}

std::unique_ptr<framework::ExecutorPrepareContext> CaseProgram::Prepare(
    const framework::PrepareOptions& options, int threads) const {
  static framework::Scope no_weights;
  return framework::Executor(options.place, threads)
      .Prepare(program, &no_weights, program.GetFeedTargetNames(), fetches, options);
}

void RemoveDroppedOutputs(Case* test) {
  const Names written = framework::WrittenNames(OpOf(*test));
  const Names names = OutputNames(*test);
  for (size_t i = names.size(); i-- > 0;) {
    if (std::ranges::count(written, names[i]) != 0) continue;
    test->outputs.erase(test->outputs.begin() + static_cast<ptrdiff_t>(i));
  }
}

void CheckStaticShapes(const Case& test, const Tensors& outputs) {
  const Names names = OutputNames(test);
  const auto check = [&](size_t input, int axis) {
    const std::string condition =
        input >= test.inputs.size()
            ? ""
            : phi::Format(" when size %d of %s is unknown", axis, InputNames(test)[input]);
    ProgramBuilder builder;
    try {
      builder = Build(test, input, axis);
    } catch (const phi::EnforceNotMet& error) {
      PADDLE_THROW(Fault(Check::kInferMeta, "InferMeta fails%s: %s", condition, error.message()));
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
      const DDim& inferred = builder.Var(names[i]).GetShape();
      const bool only_a_guess = inferred == DDim::Filled(inferred.size(), phi::kUnknownDim);
      PADDLE_ENFORCE(
          only_a_guess || phi::MayEqual(inferred, outputs[i].dims()),
          Fault(Check::kInferMeta, "InferMeta gives %s of %s the shape %s%s, but it is %s",
                names[i], test.type, inferred, condition, outputs[i].dims()));
    }
  };
  check(-1, 0);
  for (size_t input = 0; input < test.inputs.size(); ++input) {
    for (int axis = 0; axis < test.inputs[input].tensor.rank(); ++axis) check(input, axis);
  }
}

std::vector<Target> TargetsOf(const std::string& type, const std::vector<phi::Place>& places) {
  using phi::DataLayout;
  std::vector<Target> targets;
  for (const auto* kernel : phi::KernelFactory::Instance().Kernels(ProtoOf(type).kernel_name)) {
    const phi::KernelKey key = kernel->key();
    for (const phi::Place place : places) {
      const Target target{place, key.layout() == DataLayout::NHWC ? key.layout() : DataLayout::NCHW,
                          key.dtype()};
      const bool serves =
          key.backend() == place.backend() || key.backend() == phi::Backend::ALL_BACKEND;
      if (serves && std::ranges::count(targets, target) == 0) targets.push_back(target);
    }
  }
  return targets;
}

}  // namespace skiff::testing
