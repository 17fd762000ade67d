// Runs a deployed model. The names are Paddle Inference's.
//
//   auto predictor = skiff::CreatePredictor(skiff::Config("ocr_det"));
//   auto input = predictor->GetInputHandle("x");
//   input->Reshape({1, 3, 640, 640});
//   input->CopyFromCpu(pixels.data());
//   predictor->Run();
//   predictor->GetOutputHandle(predictor->GetOutputNames()[0])->CopyToCpu(result.data());
#pragma once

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
  Tensor(std::string name, phi::DenseTensor* tensor, bool is_input)
      : name_(std::move(name)), tensor_(tensor), is_input_(is_input) {}

  const std::string& name() const { return name_; }
  std::vector<int> shape() const;
  phi::DataType type() const { return tensor_->dtype(); }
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
    CopyOut(tensor_->data<T>(), data);
  }
  // The tensor itself, row-major. An output's contents last until the next Run.
  const phi::DenseTensor& dense() const { return *tensor_; }

 private:
  phi::DenseTensor& Writable();
  void* Allocate(phi::DataType dtype);
  void CopyIn(phi::DataType dtype, const void* data);
  void CopyOut(const void* elements, void* data) const;

  std::string name_;
  phi::DenseTensor* tensor_;
  bool is_input_;
};

// A predictor serves one caller at a time, on any thread. For more, Clone it.
class Predictor {
 public:
  explicit Predictor(const Config& config);
  // A model that is already loaded, or was built in memory. The config's own model is ignored.
  Predictor(framework::Model model, const Config& config);
  ~Predictor();

  std::vector<std::string> GetInputNames() const;
  std::vector<std::string> GetOutputNames() const;
  // What the model declares of an input. Run insists on its dtype and rank; its sizes are hints.
  const framework::VarDesc& GetInputDesc(const std::string& name) const;
  std::unique_ptr<Tensor> GetInputHandle(const std::string& name);
  std::unique_ptr<Tensor> GetOutputHandle(const std::string& name);

  // Returns true or throws phi::EnforceNotMet, after which the predictor can still be used. Once it
  // is warmed up on inputs of some shapes, it allocates only for sizes that depend on data.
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
  static std::shared_ptr<const Shared> Prepare(framework::Model model, const Config& config);

  std::shared_ptr<const Shared> shared_;
  std::unique_ptr<Own> own_;
};

std::shared_ptr<Predictor> CreatePredictor(const Config& config);

}  // namespace skiff
#pragma GCC visibility pop
