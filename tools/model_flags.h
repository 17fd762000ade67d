// The flags that the subcommands which run a model have in common.
#pragma once

#include "skiff/framework/executor/executor.h"
#include "skiff/framework/inference/predictor.h"
#include "skiff/framework/io/model.h"
#include "tools/command.h"

namespace skiff::tools {

inline constexpr Flag kInput = {"input", "NAME=FILE.npy", "The value of an input.", true};
inline constexpr Flag kLod = {"lod", "NAME=0,5,9",
                              "Its sequences' offsets. Repeat for further levels.", true};
inline constexpr Flag kThreads = {"threads", "N", "Default: the cores that the process may use."};
inline constexpr Flag kNoOptimize = {"no-optimize", nullptr, "Run every operator as written."};
inline constexpr Flag kCheckNan = {"check-nan", nullptr,
                                   "Stop at the first operator that makes a NaN or an infinity."};

inline constexpr Flag kMemoryLimit = {"memory-limit", "SIZE",
                                      "Fail before the model takes more than this: 512M, 1G."};
inline constexpr Flag kTimeLimit = {"timeout", "SECONDS",
                                    "Fail if loading, or any one run, takes longer."};

inline constexpr Flag kDevice = {"device", "NAME[:N]",
                                 "Run on a device: opencl, gpu:0. Default: cpu."};
inline constexpr Flag kNoFallback = {"no-fallback", nullptr,
                                     "Refuse operators that the device has no kernel for."};

inline constexpr Flag kPipeline = {"pipeline", nullptr,
                                   "Cut the model into one stage for each of mpirun's ranks."};

// From the operand and those of the flags above that the command has.
Config MakeConfig(const Arguments& arguments);
// In bytes. 0 if there is none.
size_t MemoryLimit(const Arguments& arguments);
// Within kMemoryLimit and kTimeLimit.
framework::Model LoadWithinLimits(const std::string& path, const Arguments& arguments);

using InputDescs = std::vector<framework::VarDesc>;
InputDescs InputsOf(const Predictor& predictor);

// The values of a flag of the form NAME=VALUE, under the input that each names.
using ValuesByInput = std::map<std::string, std::vector<std::string>>;
ValuesByInput GroupByInput(const Arguments& arguments, const Flag& flag, const InputDescs& inputs);

// Numbers of 0 or more, such as "1x3x8x8". Empty text has none.
std::vector<int64_t> ParseSizes(const Flag& flag, std::string_view text, char separator);

// "float32[-1, 13]".
std::string DeclaredType(const framework::VarDesc& var);
// Refuses the wrong rank, except that [] and [1] stand for each other.
phi::DDim FitToRank(const phi::DDim& dims, const framework::VarDesc& input);

// From kInput and kLod. ReadInputs insists on every input of the model.
framework::FeedMap ReadGivenInputs(const Arguments& arguments, const InputDescs& inputs);
framework::FeedMap ReadInputs(const Arguments& arguments, const InputDescs& inputs);
// For a command that takes successive values of an input: the arguments of each run. An input that
// is given once serves every run. The levels of kLod are dealt out evenly, in order.
std::vector<Arguments> SplitIntoRuns(const Arguments& arguments, const InputDescs& inputs);

}  // namespace skiff::tools
