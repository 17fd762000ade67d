/* Loads and runs models from C, and from any language that can call C. docs/embedding.md is the
 * guide. Later versions only add to this file, so a program keeps working with a newer library.
 *
 * Strings are UTF-8 and end in a zero. Whatever is passed in is copied before the call returns. A
 * pointer may be NULL only where its comment says so, or where its count is 0. Any other NULL is an
 * error, or, in a function that returns no status, gives 0 or NULL. Nothing belongs to a thread. */
#ifndef SKIFF_FRAMEWORK_INFERENCE_C_API_H_
#define SKIFF_FRAMEWORK_INFERENCE_C_API_H_

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Rises whenever this file gains something. A program needs a library whose SkiffApiVersion() is at
 * least the number that it was built with. */
#define SKIFF_API_VERSION 1
int32_t SkiffApiVersion(void);
/* The release, such as "0.1.0". */
const char* SkiffVersion(void);

/* A failure. Functions return NULL for success; the caller destroys anything else. */
typedef struct SkiffStatus SkiffStatus;

/* Later versions may add codes. */
enum SkiffCode {
  SKIFF_OK = 0,
  SKIFF_INVALID_ARGUMENT = 1,
  SKIFF_NOT_FOUND = 2,
  SKIFF_OUT_OF_RANGE = 3,
  SKIFF_ALREADY_EXISTS = 4,
  SKIFF_RESOURCE_EXHAUSTED = 5,
  SKIFF_PRECONDITION_NOT_MET = 6,
  SKIFF_UNIMPLEMENTED = 7,
  SKIFF_UNAVAILABLE = 8,
  SKIFF_EXTERNAL = 9,
  SKIFF_EXECUTION_TIMEOUT = 10,
  SKIFF_CANCELLED = 11
};

/* For NULL, these give SKIFF_OK and "". The message lasts as long as the status. */
int32_t SkiffStatusCode(const SkiffStatus* status);
const char* SkiffStatusMessage(const SkiffStatus* status);
void SkiffStatusDestroy(SkiffStatus* status);

/* Adds a shared library's operators, kernels and device to the process, for good. */
SkiffStatus* SkiffLoadPlugin(const char* path);

/* How a model is to run. It is read only while one loads, and may serve many. */
typedef struct SkiffConfig SkiffConfig;

SkiffStatus* SkiffConfigCreate(SkiffConfig** config);
void SkiffConfigDestroy(SkiffConfig* config);
/* 0, the default, is one for each core that the process may use. That is also the most. */
SkiffStatus* SkiffConfigSetThreads(SkiffConfig* config, int32_t threads);
/* "cpu", the default, "opencl" or "gpu:0". Inputs and outputs are on the host all the same. */
SkiffStatus* SkiffConfigSetDevice(SkiffConfig* config, const char* device);
/* With 0, every operator runs as written. The default is 1. */
SkiffStatus* SkiffConfigSetOptimize(SkiffConfig* config, int32_t optimize);
/* For the weights and one predictor's tensors together. 0, the default, is no limit. */
SkiffStatus* SkiffConfigSetMemoryLimit(SkiffConfig* config, int64_t bytes);
/* For loading, and then for each run. 0, the default, is no limit. */
SkiffStatus* SkiffConfigSetTimeout(SkiffConfig* config, double seconds);

/* An input's declaration, or an output. It belongs to its predictor. */
typedef struct SkiffTensor SkiffTensor;

/* The numbers are those of Paddle's files. A bool is one byte, 0 or 1. */
enum SkiffDataType {
  SKIFF_UNDEFINED = -1,
  SKIFF_BOOL = 0,
  SKIFF_INT16 = 1,
  SKIFF_INT32 = 2,
  SKIFF_INT64 = 3,
  SKIFF_FLOAT16 = 4,
  SKIFF_FLOAT32 = 5,
  SKIFF_FLOAT64 = 6,
  SKIFF_UINT8 = 20,
  SKIFF_INT8 = 21,
  SKIFF_BFLOAT16 = 22
};

const char* SkiffTensorName(const SkiffTensor* tensor);
/* SKIFF_UNDEFINED for NULL, and for an output that has no value. */
int32_t SkiffTensorDataType(const SkiffTensor* tensor);
int64_t SkiffTensorRank(const SkiffTensor* tensor);
const int64_t* SkiffTensorDims(const SkiffTensor* tensor);
/* Row-major. A declaration has none. */
const void* SkiffTensorData(const SkiffTensor* tensor);
int64_t SkiffTensorBytes(const SkiffTensor* tensor);
int64_t SkiffTensorLoDLevels(const SkiffTensor* tensor);
/* The offsets of one level of an output, and how many they are. Level 0 is the outermost. */
const int64_t* SkiffTensorLoD(const SkiffTensor* tensor, int64_t level);
int64_t SkiffTensorLoDCount(const SkiffTensor* tensor, int64_t level);

/* A model that is ready to run. It serves one caller at a time; for more, clone it. */
typedef struct SkiffPredictor SkiffPredictor;

/* `path` is a folder, or a program file in any format. With a NULL `params_path`, the weights are
 * looked for beside the program. A NULL `config` has the defaults. After a failure of these three,
 * the result is NULL. */
SkiffStatus* SkiffPredictorLoad(const SkiffConfig* config, const char* path,
                                const char* params_path, SkiffPredictor** predictor);
/* From the contents of a program file and of a combined parameter file. */
SkiffStatus* SkiffPredictorLoadBuffers(const SkiffConfig* config, const void* program,
                                       int64_t program_bytes, const void* params,
                                       int64_t params_bytes, SkiffPredictor** predictor);
/* Shares the weights, and may outlive the original. Any thread may call it, even during a run. */
SkiffStatus* SkiffPredictorClone(const SkiffPredictor* predictor, SkiffPredictor** clone);
void SkiffPredictorDestroy(SkiffPredictor* predictor);

/* What the model declares of its inputs. A run insists on the dtype and the rank. Sizes are hints,
 * and -1 is unknown. An index that is out of range gives NULL, here and for outputs. */
int64_t SkiffPredictorInputCount(const SkiffPredictor* predictor);
const SkiffTensor* SkiffPredictorInput(const SkiffPredictor* predictor, int64_t index);

/* `bytes` must be what the dtype and the dims need. An input stays until it is set again. */
SkiffStatus* SkiffPredictorSetInput(SkiffPredictor* predictor, const char* name, int32_t dtype,
                                    const int64_t* dims, int64_t rank, const void* data,
                                    int64_t bytes);
/* After that, for an input of sequences, once for each level from the outermost: the offsets at
 * which they start, and then the end of the last. */
SkiffStatus* SkiffPredictorAddInputLoD(SkiffPredictor* predictor, const char* name,
                                       const int64_t* offsets, int64_t count);

/* After a failure, the predictor can still be used. */
SkiffStatus* SkiffPredictorRun(SkiffPredictor* predictor);
/* From any thread. Returns 1 if a run is in progress, which soon fails with SKIFF_CANCELLED.
 * Otherwise it returns 0, and never ends a later run. */
int32_t SkiffPredictorCancel(SkiffPredictor* predictor);

/* An output always has its name. It has a value if the last run succeeded, and pointers into that
 * last until the next run, or until memory runs out for an input. An output that is itself an input
 * changes when that is set. */
int64_t SkiffPredictorOutputCount(const SkiffPredictor* predictor);
const SkiffTensor* SkiffPredictorOutput(const SkiffPredictor* predictor, int64_t index);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif /* SKIFF_FRAMEWORK_INFERENCE_C_API_H_ */
