#include "skiff/framework/inference/verify.h"

#include <algorithm>
#include <utility>

#include "skiff/framework/executor/elements.h"
#include "skiff/framework/inference/predictor.h"

namespace skiff::framework {
namespace {

using phi::DenseTensor;

DenseTensor Snapshot(const DenseTensor& tensor) {
  if (tensor.dtype() == phi::DataType::UNDEFINED) return {};
  DenseTensor copy(tensor.dtype(), tensor.dims());
  copy.set_layout(tensor.layout());
  copy.share_lod(tensor);
  std::copy_n(tensor.bytes(), tensor.nbytes(), copy.bytes());
  return copy;
}

std::string WriterOf(const std::string& name, const Predictor& predictor) {
  for (const StepInfo& step : predictor.Steps()) {
    if (std::count(step.outputs.begin(), step.outputs.end(), name) > 0) return step.type;
  }
  return "";
}

// All that one run wrote.
struct Recording {
  std::map<std::string, std::vector<DenseTensor>> writes;
  std::vector<DenseTensor> outputs;
  std::string failure;
};

class Verifier {
 public:
  Verifier(const std::function<Model()>& load, Config config, const FeedMap& feeds,
           double tolerance)
      : load_(load), reference_(std::move(config)), feeds_(feeds), tolerance_(tolerance) {
    reference_.SwitchIrOptim(false);
  }

  // It is the candidate that is recorded: it writes fewer tensors, and so takes less memory.
  Verification Compare(const Config& candidate) const {
    const Recording recording = Record(candidate);
    Verification result;
    const auto check = [&](Divergence place, const DenseTensor& got, const DenseTensor& want) {
      if (result.divergence) return;
      ++result.tensors_compared;
      place.difference = Difference(got, want, tolerance_);
      if (!place.difference.empty()) result.divergence = std::move(place);
    };

    Predictor reference(load_(), reference_);
    std::map<std::string, int64_t> writes;
    Run(&reference, [&](const std::string& name, const DenseTensor& want) {
      const int64_t earlier = writes[name]++;
      const auto got = recording.writes.find(name);
      if (got == recording.writes.end() || earlier >= std::ssize(got->second)) return;
      check({name, earlier}, got->second[earlier], want);
    });
    // No observer sees an output that has become a constant, or one fetched from the wrong place.
    const std::vector<std::string> names = reference.GetOutputNames();
    for (size_t i = 0; i < recording.outputs.size(); ++i) {
      check({names[i]}, recording.outputs[i], reference.GetOutputHandle(names[i])->dense());
    }

    if (result.divergence) {
      result.divergence->op_type = WriterOf(result.divergence->tensor, reference);
    } else if (!recording.failure.empty()) {
      result.divergence = {.tensor = "", .difference = "it fails: " + recording.failure};
    }
    return result;
  }

  // Adds the passes back one at a time. `found` is how the run with all of them parts.
  Divergence Blame(const Config& optimized, Divergence found) const {
    std::vector<std::string> left_out = PassNames();
    std::string added;
    while (!left_out.empty()) {
      Config partial = optimized;
      for (const std::string& name : left_out) partial.DeletePass(name);
      if (std::optional<Divergence> divergence = Compare(partial).divergence) {
        found = std::move(*divergence);
        break;
      }
      added = left_out.front();
      std::erase(left_out, added);
    }
    found.pass = added;
    return found;
  }

 private:
  void Run(Predictor* predictor, const Observer& observer) const {
    predictor->SetObserver([&observer](const std::string& name, const DenseTensor& tensor) {
      if (tensor.layout() != phi::DataLayout::PACKED) observer(name, tensor);
    });
    for (const auto& [name, tensor] : feeds_) predictor->GetInputHandle(name)->CopyFrom(tensor);
    predictor->Run();
    predictor->SetObserver({});
  }

  Recording Record(const Config& config) const {
    Recording recording;
    try {
      Predictor predictor(load_(), config);
      Run(&predictor, [&](const std::string& name, const DenseTensor& tensor) {
        recording.writes[name].push_back(Snapshot(tensor));
      });
      for (const std::string& name : predictor.GetOutputNames()) {
        recording.outputs.push_back(Snapshot(predictor.GetOutputHandle(name)->dense()));
      }
    } catch (const phi::EnforceNotMet& error) {
      if (error.code() == phi::ErrorCode::kExecutionTimeout ||
          error.code() == phi::ErrorCode::kResourceExhausted) {
        throw;  // That is no fault of a pass.
      }
      recording.failure = error.what();
    }
    return recording;
  }

  const std::function<Model()>& load_;
  Config reference_;
  const FeedMap& feeds_;
  double tolerance_;
};

}  // namespace

Verification VerifyOptimization(const std::function<Model()>& load, const Config& config,
                                const FeedMap& feeds, double tolerance) {
  Config optimized = config;
  optimized.SwitchIrOptim(true);
  const Verifier verifier(load, config, feeds, tolerance);
  Verification result = verifier.Compare(optimized);
  if (result.divergence) result.divergence = verifier.Blame(optimized, *result.divergence);
  return result;
}

}  // namespace skiff::framework
