// Runs a deployed model. The names are Paddle Inference's.
//
//   auto predictor = skiff::CreatePredictor(skiff::Config("ocr_det"));
//   auto input = predictor->GetInputHandle("x");
//   input->Reshape({1, 3, 640, 640});
//   input->CopyFromCpu(pixels.data());
//   predictor->Run();
//   predictor->GetOutputHandle(predictor->GetOutputNames()[0])->CopyToCpu(result.data());
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "skiff/framework/executor/step_info.h"
#include "skiff/framework/inference/config.h"
#include "skiff/framework/program/var_desc.h"

#pragma GCC visibility push(default)
namespace skiff {

namespace framework {
struct Model;
}

// One input or output of a predictor. It stays valid, across runs and shapes, while that lives.
class Tensor {
 public:
  const std::string& name() const;
  // Throws OutOfRange for a size that is beyond int.
  std::vector<int> shape() const;
  phi::DataType type() const;
  std::vector<std::vector<size_t>> lod() const;

  // For inputs. Reshape comes first; the dtype is T's, and Run checks it.
  void Reshape(const std::vector<int>& shape);
  void SetLoD(const std::vector<std::vector<size_t>>& lod);
  template <typename T>
  void CopyFromCpu(const T* data) {
    CopyIn(phi::kDataTypeOf<T>, data);
  }
  // In place of CopyFromCpu: memory for the shape, for the caller to fill.
  template <typename T>
  T* mutable_data() {
    return static_cast<T*>(Allocate(phi::kDataTypeOf<T>));
  }
  // Shape, dtype, LoD and elements at once.
  void CopyFrom(const phi::DenseTensor& source);

  template <typename T>
  void CopyToCpu(T* data) const {
    CopyOut(phi::kDataTypeOf<T>, data);
  }
  // The tensor itself, row-major. An output's contents last until the next Run, which nothing
  // keeps from starting while they are read through this.
  const phi::DenseTensor& dense() const;

 private:
  friend class Predictor;
  struct Port;
  explicit Tensor(Port* port) : port_(port) {}

  template <typename Change>
  void Write(const Change& change);
  void CheckFitsCallersBuffer() const;
  void* Allocate(phi::DataType dtype);
  std::byte* Reserve(phi::DataType dtype, const void* source);
  void CopyIn(phi::DataType dtype, const void* data);
  void CopyOut(phi::DataType dtype, void* data) const;

  Port* port_;
  mutable int64_t expected_numel_ = INT64_MAX;  // As this handle last set or told it.
};

// A predictor serves one caller at a time, on any thread. For more, Clone it. A call that overlaps
// another thread's Run, or its write to an input, throws PreconditionNotMet.
class Predictor {
 public:
  explicit Predictor(const Config& config);
  // A model that is already loaded, or was built in memory. The config's own model is ignored.
  Predictor(framework::Model model, const Config& config);
  ~Predictor();

  std::vector<std::string> GetInputNames() const;
  // A variable that is fetched again after a write has a suffix there, such as "@1".
  std::vector<std::string> GetOutputNames() const;
  // What the model declares of an input. Run insists on its dtype and rank; its sizes are hints.
  const framework::VarDesc& GetInputDesc(const std::string& name) const;
  std::unique_ptr<Tensor> GetInputHandle(const std::string& name);
  std::unique_ptr<Tensor> GetOutputHandle(const std::string& name);

  // Returns true or throws phi::EnforceNotMet. A run that fails midway gives back its memory, that
  // of the outputs too, and the predictor can still be used. Once it is warmed up on inputs of some
  // shapes, it allocates only for sizes that depend on data.
  bool Run();
  // From any thread. If a run is in progress, this returns true at once, and that run soon throws
  // Cancelled, unless it fails otherwise first. If none is, this returns false and is forgotten: it
  // never ends a later run. To end a run that may not have begun, call it until it returns true or
  // the run has returned.
  bool Cancel();

  // Shares the prepared model and its weights, and has its own inputs, outputs and working memory.
  // State that the model writes starts afresh.
  std::unique_ptr<Predictor> Clone() const;

  std::vector<framework::StepInfo> Steps() const;
  // For finding where an answer goes wrong. An empty observer ends the watching.
  void SetObserver(framework::Observer observer);
  // For finding where the time goes. An empty profiler ends that; a clone starts without one.
  void SetProfiler(framework::Profiler profiler);

 private:
  struct Shared;
  struct Own;
  explicit Predictor(std::shared_ptr<const Shared> shared);

  std::shared_ptr<const Shared> shared_;
  std::unique_ptr<Own> own_;
};

std::shared_ptr<Predictor> CreatePredictor(const Config& config);

}  // namespace skiff
#pragma GCC visibility pop
