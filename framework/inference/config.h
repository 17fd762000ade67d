#pragma once

#include <string>
#include <utility>
#include <vector>

#include "skiff/framework/executor/prepare_options.h"

#pragma GCC visibility push(default)
namespace skiff {

// Which model a Predictor loads and how it runs it. The names are Paddle Inference's.
class Config {
 public:
  Config() = default;
  explicit Config(std::string model) { SetModel(std::move(model)); }
  Config(std::string prog_file, std::string params_file) {
    SetModel(std::move(prog_file), std::move(params_file));
  }

  // A folder, or a program file in any format. Without `params_file`, the weights are looked for
  // beside the program.
  void SetModel(std::string model, std::string params_file = "");
  // The contents of a program file and of a combined parameter file. Both are copied.
  void SetModelBuffer(const char* prog_buffer, size_t prog_size, const char* params_buffer,
                      size_t params_size);
  // Paths, or contents if model_from_memory().
  const std::string& prog_file() const { return prog_file_; }
  const std::string& params_file() const { return params_file_; }
  bool model_from_memory() const { return model_from_memory_; }

  // 0, the default, is one for each core that the process may use. That is also the most.
  void SetCpuMathLibraryNumThreads(int threads) { threads_ = threads; }
  int cpu_math_library_num_threads() const { return threads_; }

  // The device that runs every operator for which it has a kernel: phi::ParsePlace("opencl").
  // Inputs and outputs are on the host all the same.
  void SetPlace(phi::Place place) { options_.place = place; }
  phi::Place place() const { return options_.place; }
  // Paddle's ways to say that. Memory is taken as it is needed, so the pool's size is ignored.
  void EnableUseGpu(uint64_t /*memory_pool_init_size_mb*/, int device_id = 0) {
    SetPlace(phi::GPUPlace(device_id));
  }
  void DisableGpu() {
    if (use_gpu()) SetPlace(phi::CPUPlace());
  }
  bool use_gpu() const { return place().backend() == phi::Backend::GPU; }
  void EnableXpu() { SetPlace(phi::XPUPlace()); }
  void EnableCustomDevice(const std::string& name, int device_id = 0) {
    SetPlace(phi::CustomPlace(name, device_id));
  }
  // Off, a model with an operator that the device cannot run is refused, naming all such.
  void SwitchFallback(bool on = true) { options_.fallback = on; }

  void SwitchIrOptim(bool on = true) { options_.optimize = on; }
  bool ir_optim() const { return options_.optimize; }
  // Accepts names that it does not know.
  void DeletePass(std::string name) { options_.skipped_passes.push_back(std::move(name)); }
  // A run fails at the first step that writes a NaN or an infinity. This is slow.
  void EnableCheckNan(bool on = true) { options_.check_nan = on; }
  // Loading, and a run, fail with ResourceExhausted before the weights and one predictor's tensors
  // would exceed this many bytes. 0 is no limit.
  void SetMemoryLimit(size_t bytes) { options_.memory_limit = bytes; }
  // Loading, and each run, fail with ExecutionTimeout after this many seconds. 0 is no limit.
  void SetTimeout(double seconds) { options_.timeout = seconds; }
  // Any variable of block 0 becomes an output, after the model's own.
  void AddFetch(std::string name) { extra_fetches_.push_back(std::move(name)); }
  const std::vector<std::string>& extra_fetches() const { return extra_fetches_; }
  const framework::PrepareOptions& prepare_options() const { return options_; }

 private:
  std::string prog_file_;
  std::string params_file_;
  bool model_from_memory_ = false;
  int threads_ = 0;
  std::vector<std::string> extra_fetches_;
  framework::PrepareOptions options_;
};

}  // namespace skiff
#pragma GCC visibility pop
