#include "skiff/framework/inference/c_api.h"

#include <atomic>
#include <new>
#include <span>

#include "skiff/framework/inference/predictor.h"
#include "skiff/phi/backends/plugin.h"
#include "skiff/phi/common/caught_error.h"
#include "skiff/phi/common/version.h"

namespace phi = skiff::phi;
namespace errors = skiff::phi::errors;

static_assert(SKIFF_CANCELLED == static_cast<int>(phi::ErrorCode::kCancelled) + 1);
#define SKIFF_SAME_NUMBER(type, tag, name) \
  static_assert(SKIFF_##tag == static_cast<int>(phi::DataType::tag));
SKIFF_FOR_EACH_DATA_TYPE(SKIFF_SAME_NUMBER)

struct SkiffStatus {
  phi::EnforceNotMet error;
};

struct SkiffConfig {
  skiff::Config config;
};

struct SkiffTensor {
  skiff::framework::VarDesc declared;  // Of an output, only the name.
  const phi::DenseTensor* value = nullptr;
};

struct SkiffPredictor {
  explicit SkiffPredictor(std::unique_ptr<skiff::Predictor> own) : predictor(std::move(own)) {
    for (const std::string& name : predictor->GetInputNames()) {
      inputs.push_back({predictor->GetInputDesc(name)});
    }
    for (const std::string& name : predictor->GetOutputNames()) {
      outputs.push_back({skiff::framework::VarDesc(name)});
      results.push_back(&predictor->GetOutputHandle(name)->dense());
    }
  }

  std::unique_ptr<skiff::Predictor> predictor;
  std::vector<SkiffTensor> inputs;
  std::vector<SkiffTensor> outputs;
  std::vector<const phi::DenseTensor*> results;  // The outputs' values after a run that succeeds.
  std::atomic<bool> is_busy = false;
};

namespace {

// For when there is no memory even for a status. It is never destroyed.
SkiffStatus* const kOutOfMemory = new SkiffStatus{errors::ResourceExhausted("out of memory")};

template <typename Action>
SkiffStatus* Guarded(const char* function, const Action& action) try {
  try {
    action();
    return nullptr;
  } catch (...) {
    return new SkiffStatus{phi::CaughtError(phi::Format("in %s", function))};
  }
} catch (const std::bad_alloc&) {
  return kOutOfMemory;
}

template <typename T>
T* NotNull(const char* name, T* pointer) {
  PADDLE_ENFORCE_NOT_NULL(pointer, errors::InvalidArgument("`%s` is NULL", name));
  return pointer;
}

template <typename T>
std::span<const T> Array(const char* name, const T* first, int64_t count) {
  PADDLE_ENFORCE_GE(count, 0, errors::InvalidArgument("`%s` cannot have the size %d", name, count));
  static constexpr T kNothing{};  // A tensor that is empty still needs an address.
  return {count == 0 ? &kNothing : NotNull(name, first), static_cast<size_t>(count)};
}

std::string_view Buffer(const char* name, const void* first, int64_t bytes) {
  const std::span all = Array(name, static_cast<const char*>(first), bytes);
  return {all.data(), all.size()};
}

// Refuses a second caller, who would otherwise change what a run is reading.
class Turn {
 public:
  explicit Turn(SkiffPredictor* predictor) : is_busy_(NotNull("predictor", predictor)->is_busy) {
    PADDLE_ENFORCE(!is_busy_.exchange(true),
                   errors::PreconditionNotMet("another thread is using the predictor; give each "
                                              "thread a clone"));
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() { is_busy_ = false; }

 private:
  std::atomic<bool>& is_busy_;
};

skiff::Config CopyOf(const SkiffConfig* config) {
  return config != nullptr ? config->config : skiff::Config();
}

const SkiffTensor* At(const std::vector<SkiffTensor>& tensors, int64_t index) {
  return index >= 0 && index < std::ssize(tensors) ? &tensors[index] : nullptr;
}

// A predictor that runs out of memory lets go of its outputs'.
const phi::DenseTensor* ValueOf(const SkiffTensor* tensor) {
  if (tensor == nullptr || tensor->value == nullptr) return nullptr;
  return tensor->value->HasMemoryForDims() ? tensor->value : nullptr;
}

const phi::DDim& DimsOf(const SkiffTensor& tensor) {
  return ValueOf(&tensor) != nullptr ? tensor.value->dims() : tensor.declared.GetShape();
}

std::span<const int64_t> LevelOf(const SkiffTensor* tensor, int64_t level) {
  const phi::DenseTensor* value = ValueOf(tensor);
  if (value == nullptr || level < 0 || level >= std::ssize(value->lod())) return {};
  return value->lod()[level];
}

}  // namespace

int32_t SkiffApiVersion() { return SKIFF_API_VERSION; }

const char* SkiffVersion() { return SKIFF_VERSION; }

int32_t SkiffStatusCode(const SkiffStatus* status) {
  return status != nullptr ? static_cast<int32_t>(status->error.code()) + 1 : SKIFF_OK;
}

const char* SkiffStatusMessage(const SkiffStatus* status) {
  return status != nullptr ? status->error.what() : "";
}

void SkiffStatusDestroy(SkiffStatus* status) {
  if (status != kOutOfMemory) delete status;
}

SkiffStatus* SkiffLoadPlugin(const char* path) {
  return Guarded(__func__, [&] { phi::LoadPlugin(NotNull("path", path)); });
}

SkiffStatus* SkiffConfigCreate(SkiffConfig** config) {
  return Guarded(__func__, [&] {
    *NotNull("config", config) = nullptr;
    *config = new SkiffConfig;
  });
}

void SkiffConfigDestroy(SkiffConfig* config) { delete config; }

SkiffStatus* SkiffConfigSetThreads(SkiffConfig* config, int32_t threads) {
  return Guarded(__func__, [&] {
    PADDLE_ENFORCE_GE(threads, 0, errors::InvalidArgument("cannot run on %d threads", threads));
    NotNull("config", config)->config.SetCpuMathLibraryNumThreads(threads);
  });
}

SkiffStatus* SkiffConfigSetDevice(SkiffConfig* config, const char* device) {
  return Guarded(__func__, [&] {
    NotNull("config", config)->config.SetPlace(phi::ParsePlace(NotNull("device", device)));
  });
}

SkiffStatus* SkiffConfigSetOptimize(SkiffConfig* config, int32_t optimize) {
  return Guarded(__func__, [&] { NotNull("config", config)->config.SwitchIrOptim(optimize != 0); });
}

SkiffStatus* SkiffConfigSetMemoryLimit(SkiffConfig* config, int64_t bytes) {
  return Guarded(__func__, [&] {
    PADDLE_ENFORCE_GE(bytes, 0, errors::InvalidArgument("a limit cannot be %d bytes", bytes));
    NotNull("config", config)->config.SetMemoryLimit(bytes);
  });
}

SkiffStatus* SkiffConfigSetTimeout(SkiffConfig* config, double seconds) {
  return Guarded(__func__, [&] {
    PADDLE_ENFORCE_GE(seconds, 0,
                      errors::InvalidArgument("a timeout cannot be %s seconds", seconds));
    NotNull("config", config)->config.SetTimeout(seconds);
  });
}

const char* SkiffTensorName(const SkiffTensor* tensor) {
  return tensor != nullptr ? tensor->declared.Name().c_str() : nullptr;
}

int32_t SkiffTensorDataType(const SkiffTensor* tensor) {
  if (tensor == nullptr) return SKIFF_UNDEFINED;
  return static_cast<int32_t>(ValueOf(tensor) != nullptr ? tensor->value->dtype()
                                                         : tensor->declared.GetDataType());
}

int64_t SkiffTensorRank(const SkiffTensor* tensor) {
  return tensor != nullptr ? DimsOf(*tensor).size() : 0;
}

const int64_t* SkiffTensorDims(const SkiffTensor* tensor) {
  return tensor != nullptr ? DimsOf(*tensor).begin() : nullptr;
}

const void* SkiffTensorData(const SkiffTensor* tensor) {
  return ValueOf(tensor) != nullptr ? tensor->value->bytes() : nullptr;
}

int64_t SkiffTensorBytes(const SkiffTensor* tensor) {
  return ValueOf(tensor) != nullptr ? static_cast<int64_t>(tensor->value->nbytes()) : 0;
}

int64_t SkiffTensorLoDLevels(const SkiffTensor* tensor) {
  if (tensor == nullptr) return 0;
  return ValueOf(tensor) != nullptr ? std::ssize(tensor->value->lod())
                                    : tensor->declared.GetLoDLevel();
}

const int64_t* SkiffTensorLoD(const SkiffTensor* tensor, int64_t level) {
  return LevelOf(tensor, level).data();
}

int64_t SkiffTensorLoDCount(const SkiffTensor* tensor, int64_t level) {
  return std::ssize(LevelOf(tensor, level));
}

SkiffStatus* SkiffPredictorLoad(const SkiffConfig* config, const char* path,
                                const char* params_path, SkiffPredictor** predictor) {
  return Guarded(__func__, [&] {
    *NotNull("predictor", predictor) = nullptr;
    skiff::Config own = CopyOf(config);
    own.SetModel(NotNull("path", path), params_path != nullptr ? params_path : "");
    *predictor = new SkiffPredictor(std::make_unique<skiff::Predictor>(own));
  });
}

SkiffStatus* SkiffPredictorLoadBuffers(const SkiffConfig* config, const void* program,
                                       int64_t program_bytes, const void* params,
                                       int64_t params_bytes, SkiffPredictor** predictor) {
  return Guarded(__func__, [&] {
    *NotNull("predictor", predictor) = nullptr;
    const std::string_view code = Buffer("program", program, program_bytes);
    const std::string_view weights = Buffer("params", params, params_bytes);
    skiff::Config own = CopyOf(config);
    own.SetModelBuffer(code.data(), code.size(), weights.data(), weights.size());
    *predictor = new SkiffPredictor(std::make_unique<skiff::Predictor>(own));
  });
}

SkiffStatus* SkiffPredictorClone(const SkiffPredictor* predictor, SkiffPredictor** clone) {
  return Guarded(__func__, [&] {
    *NotNull("clone", clone) = nullptr;
    *clone = new SkiffPredictor(NotNull("predictor", predictor)->predictor->Clone());
  });
}

void SkiffPredictorDestroy(SkiffPredictor* predictor) { delete predictor; }

int64_t SkiffPredictorInputCount(const SkiffPredictor* predictor) {
  return predictor != nullptr ? std::ssize(predictor->inputs) : 0;
}

const SkiffTensor* SkiffPredictorInput(const SkiffPredictor* predictor, int64_t index) {
  return predictor != nullptr ? At(predictor->inputs, index) : nullptr;
}

SkiffStatus* SkiffPredictorSetInput(SkiffPredictor* predictor, const char* name, int32_t dtype,
                                    const int64_t* dims, int64_t rank, const void* data,
                                    int64_t bytes) {
  return Guarded(__func__, [&] {
    const Turn turn(predictor);
    const auto input = predictor->predictor->GetInputHandle(NotNull("name", name));
    const std::span elements = Array("data", static_cast<const std::byte*>(data), bytes);
    phi::DenseTensor source;
    source.set_dtype(phi::DataTypeFromCode(dtype));
    source.Resize(phi::DDim(Array("dims", dims, rank)));
    PADDLE_ENFORCE(dtype != SKIFF_UNDEFINED && source.dims().IsKnown(),
                   errors::InvalidArgument("input %s cannot be %s", name, source));
    PADDLE_ENFORCE_EQ(source.nbytes(), elements.size(),
                      errors::InvalidArgument("input %s is %s, which needs %d bytes and not %d",
                                              name, source, source.nbytes(), bytes));
    source.Borrow(const_cast<std::byte*>(elements.data()), elements.size(), phi::CPUPlace());
    input->CopyFrom(source);
  });
}

SkiffStatus* SkiffPredictorAddInputLoD(SkiffPredictor* predictor, const char* name,
                                       const int64_t* offsets, int64_t count) {
  return Guarded(__func__, [&] {
    const Turn turn(predictor);
    const auto input = predictor->predictor->GetInputHandle(NotNull("name", name));
    PADDLE_ENFORCE(input->dense().initialized(),
                   errors::PreconditionNotMet("set input %s before its LoD", name));
    const std::span level = Array("offsets", offsets, count);
    std::vector<std::vector<size_t>> lod = input->lod();
    lod.emplace_back(level.begin(), level.end());
    input->SetLoD(lod);
  });
}

SkiffStatus* SkiffPredictorRun(SkiffPredictor* predictor) {
  return Guarded(__func__, [&] {
    const Turn turn(predictor);
    for (SkiffTensor& output : predictor->outputs) output.value = nullptr;
    predictor->predictor->Run();
    for (size_t i = 0; i < predictor->outputs.size(); ++i) {
      predictor->outputs[i].value = predictor->results[i];
    }
  });
}

int32_t SkiffPredictorCancel(SkiffPredictor* predictor) {
  return predictor != nullptr && predictor->predictor->Cancel() ? 1 : 0;
}

int64_t SkiffPredictorOutputCount(const SkiffPredictor* predictor) {
  return predictor != nullptr ? std::ssize(predictor->outputs) : 0;
}

const SkiffTensor* SkiffPredictorOutput(const SkiffPredictor* predictor, int64_t index) {
  return predictor != nullptr ? At(predictor->outputs, index) : nullptr;
}
