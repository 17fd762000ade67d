// OpTest::CheckGrad.

#include <algorithm>
#include <cmath>

#include "skiff/framework/backward/backward.h"
#include "skiff/framework/builder/program_builder.h"
#include "skiff/framework/executor/executor.h"
#include "skiff/framework/registry/op_info.h"
#include "skiff/framework/testing/coverage.h"
#include "skiff/framework/testing/fault.h"
#include "skiff/framework/testing/op_test.h"

namespace skiff::testing {
namespace {

using Case = OpTest::Case;
using Names = std::vector<std::string>;
using Tensors = std::vector<DenseTensor>;
using framework::Executor;
using framework::FeedMap;
using framework::Gradient;
using framework::OpInfoMap;
using framework::PrepareOptions;

constexpr double kStep = 1e-6;
constexpr double kDifferenceTolerance = 1e-5;
constexpr int64_t kMostSingleElements = 32;

Names DefaultOutputs(const std::string& type) {
  const auto& outputs = OpInfoMap::Instance().Get(type).proto.outputs;
  if (!OpInfoMap::Instance().Has(type + "_grad")) return {outputs[0].name};
  Names slots;
  for (const framework::SlotDef& output : outputs) {
    const auto& inputs = OpInfoMap::Instance().Get(type + "_grad").proto.inputs;
    if (framework::IndexByName(inputs, framework::GradVarName(output.name)) >= 0) {
      slots.push_back(output.name);
    }
  }
  return slots;
}

// The operator with all its floats in one dtype, and a loss that weights each element of its
// outputs at random.
class Problem {
 public:
  Problem(const Case& test, DataType dtype, const Names& input_slots, const Names& output_slots) {
    const framework::OpProto& proto = OpInfoMap::Instance().Get(test.type).proto;
    framework::OpDesc op(test.type, {}, {}, test.attrs);
    for (const auto& [slot, tensor] : test.inputs) {
      const bool is_real = phi::IsFloating(tensor.dtype()) && IndexByName(proto.inputs, slot) >= 0;
      Names names = op.Input(slot);
      const std::string name = names.emplace_back(phi::Format("%s.%d", slot, names.size()));
      op.SetInput(slot, names);
      Feed(name, Converted(tensor, is_real ? dtype : tensor.dtype()));
      if (input_slots.empty() ? is_real : std::ranges::count(input_slots, slot) != 0) {
        inputs_.push_back(name);
      }
    }
    for (const framework::SlotDef& slot : proto.outputs) {
      const bool is_target = std::ranges::count(output_slots, slot.name) != 0;
      if (slot.dispensable && !is_target) continue;
      Names names(std::max<size_t>(
          1, std::ranges::count(test.outputs, slot.name, &OpTest::Argument::slot)));
      for (size_t i = 0; i < names.size(); ++i) {
        names[i] = phi::Format("%s.out%d", slot.name, i);
        if (is_target) outputs_.push_back(names[i]);
        // As a model's file would, for when InferMeta cannot tell.
        builder_.mutable_program()->MutableBlock(0)->Var(names[i])->SetDataType(dtype);
      }
      op.SetOutput(slot.name, names);
    }
    builder_.AppendOp(op);
    forward_ = Prepare(builder_.program(), outputs_, {.optimize = false});
    for (const DenseTensor& output : Run(forward_.get())) {
      const std::string& name = outputs_[targets_.size()];
      const int seed = 1000 + static_cast<int>(targets_.size());
      Feed(targets_.emplace_back(Gradient{name, name + ".weight"}).grad,
           Converted(Random(output.dims(), seed), output.dtype()));
    }
  }

  const Names& inputs() const { return inputs_; }
  const DenseTensor& Value(const std::string& input) const { return feeds_.at(input); }

  // By the input's name. Those that get no gradient are left out.
  FeedMap Gradients(const Names& wanted, const PrepareOptions& options) {
    framework::ProgramDesc program = builder_.program();
    const std::vector<Gradient> gradients = AppendGradients(&program, targets_, {wanted});
    for (const framework::OpDesc& op : program.Block(0).AllOps()) NoteTested(op.Type());
    Names fetches;
    for (const Gradient& gradient : gradients) fetches.push_back(gradient.grad);
    if (fetches.empty()) return {};
    const auto prepared = Prepare(program, fetches, options);
    Run(prepared.get());  // So that the second run finds stale results in its outputs.
    const Tensors results = Run(prepared.get());
    FeedMap by_input;
    for (size_t i = 0; i < results.size(); ++i) by_input[gradients[i].var] = results[i];
    return by_input;
  }

  // The slope of the loss when one input moves along `direction`.
  double Slope(const std::string& input, const DenseTensor& direction) {
    const DenseTensor original = feeds_[input];
    const auto outputs_at = [&](double step) {
      DenseTensor& moved = feeds_[input] = Converted(original, DataType::FLOAT64);
      for (int64_t i = 0; i < moved.numel(); ++i) {
        moved.data<double>()[i] += step * direction.data<double>()[i];
      }
      return Run(forward_.get());
    };
    const Tensors above = outputs_at(kStep);
    const Tensors below = outputs_at(-kStep);
    feeds_[input] = original;
    double change = 0;
    for (size_t i = 0; i < above.size(); ++i) {
      for (int64_t j = 0; j < above[i].numel(); ++j) {
        change += GetElement(feeds_[targets_[i].grad], j).to<double>() *
                  (GetElement(above[i], j).to<double>() - GetElement(below[i], j).to<double>());
      }
    }
    return change / (2 * kStep);
  }

 private:
  using Prepared = framework::ExecutorPrepareContext;

  void Feed(const std::string& name, DenseTensor value) {
    builder_.Data(name, value.dims(), value.dtype());
    feeds_[name] = std::move(value);
  }

  std::unique_ptr<Prepared> Prepare(const framework::ProgramDesc& program, const Names& fetches,
                                    const PrepareOptions& options) {
    return Executor(options.place)
        .Prepare(program, builder_.parameters(), program.GetFeedTargetNames(), fetches, options);
  }

  Tensors Run(Prepared* prepared) const {
    prepared->SetSeed(1);
    return Executor::RunPreparedContext(prepared, feeds_);
  }

  framework::ProgramBuilder builder_;
  FeedMap feeds_;
  Names inputs_;
  Names outputs_;
  std::vector<Gradient> targets_;
  std::unique_ptr<Prepared> forward_;
};

// Along some single elements, which show where a fault is, and along one direction through all.
void CheckAgainstDifferences(Problem* problem, const std::string& input, const DenseTensor& grad) {
  PADDLE_ENFORCE_EQ(
      grad.dims(), problem->Value(input).dims(),
      Fault(Check::kGradient, "the gradient of %s has the shape %s", input, grad.dims()));
  const int64_t count = grad.numel();
  if (count == 0) return;
  const double* slopes = grad.data<double>();
  DenseTensor direction = Converted(Random(grad.dims(), 7), DataType::FLOAT64);
  double* along = direction.data<double>();
  double largest = 1e-3;
  double expected = 0;
  for (int64_t i = 0; i < count; ++i) {
    largest = std::max(largest, std::abs(slopes[i]));
    expected += slopes[i] * along[i];
  }
  const double slope = problem->Slope(input, direction);
  PADDLE_ENFORCE_LE(
      std::abs(expected - slope), kDifferenceTolerance * largest * std::sqrt(count),
      Fault(Check::kGradient,
            "along a random direction, the gradient of %s is %f, and finite differences give %f",
            input, expected, slope));
  const int64_t tried = std::min(count, kMostSingleElements);
  for (int64_t turn = 0; turn < tried; ++turn) {
    const int64_t i = tried == 1 ? 0 : turn * (count - 1) / (tried - 1);
    std::fill_n(along, count, 0);
    along[i] = 1;
    const double partial = problem->Slope(input, direction);
    PADDLE_ENFORCE_LE(
        std::abs(slopes[i] - partial), kDifferenceTolerance * largest,
        Fault(Check::kGradient,
              "element %d of the gradient of %s is %f, and finite differences give %f", i, input,
              slopes[i], partial));
  }
}

}  // namespace

void OpTest::CheckGrad(const Names& inputs, const Names& outputs) {
  const Names targets = outputs.empty() ? DefaultOutputs(case_.type) : outputs;
  Problem exact(case_, DataType::FLOAT64, inputs, targets);
  const FeedMap reference = exact.Gradients(exact.inputs(), {.optimize = false});
  PADDLE_ENFORCE_GE(reference.size(), inputs.empty() ? 1 : exact.inputs().size(),
                    Fault(Check::kGradient, "an input of %s gets no gradient", case_.type));
  for (const auto& [input, grad] : reference) CheckAgainstDifferences(&exact, input, grad);

  Problem single(case_, DataType::FLOAT32, inputs, targets);
  const auto compare = [&](const Names& wanted, const PrepareOptions& options) {
    for (const auto& [input, grad] : single.Gradients(wanted, options)) {
      const std::string mismatch =
          Mismatch(grad, Converted(reference.at(input), grad.dtype()), case_.tolerance);
      PADDLE_ENFORCE(
          mismatch.empty(),
          Fault(Check::kGradient, "%s's gradient of %s, among %s, on %s in %s, with passes %s: %s",
                case_.type, input, wanted, options.place, options.preferred_layout,
                options.optimize ? "on" : "off", mismatch));
    }
  };
  for (const phi::Place place : TestedPlaces()) {
    for (const auto layout : {phi::DataLayout::NCHW, phi::DataLayout::NHWC}) {
      const PrepareOptions options{.optimize = false, .preferred_layout = layout, .place = place};
      const auto all = [&] { compare(single.inputs(), options); };
      place.is_host() ? ForEachSimdTarget(all) : all();
      if (reference.size() == 1) continue;
      for (const auto& [input, grad] : reference) compare({input}, options);
    }
    compare(single.inputs(), {.place = place});
  }
}

}  // namespace skiff::testing
