// Runs a model across the ranks of a job, one stage on each. docs/distributed.md is the guide.
//
//   skiff::Pipeline pipeline(skiff::Config("ocr_det"));  // On every rank.
//   pipeline.Run([&] { return NextPageOrNothing(); },
//                [&](const std::vector<DenseTensor>& outputs) { Save(outputs[0]); });
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "skiff/framework/executor/executor.h"
#include "skiff/framework/inference/config.h"

#pragma GCC visibility push(default)
namespace skiff {

// What one rank did during a Run.
struct StageReport {
  int64_t operators = 0;
  int64_t weight_bytes = 0;
  int64_t sent_bytes = 0;   // For the last input.
  double busy_seconds = 0;  // In all, without sending, receiving and waiting.
};

// Every rank of CommContext::World() makes one, with the same model. Without a launcher there is
// one stage. Rank 0 takes the inputs and gives the outputs, and each rank loads only its own
// weights. If a rank throws, it should end the job: the others would wait until their timeout.
class Pipeline {
 public:
  // Returns the next input, or nothing after the last. Its tensors are on the host.
  using Source = std::function<std::optional<framework::FeedMap>()>;
  // Is given each input's outputs, in order. They are valid during the call.
  using Sink = std::function<void(const std::vector<phi::DenseTensor>& outputs)>;

  // Rank 0 opens the model here, and refuses one with control flow.
  explicit Pipeline(Config config);
  ~Pipeline();

  std::vector<framework::VarDesc> GetInputDescs() const;
  std::vector<std::string> GetOutputNames() const;

  // Every rank calls it, and it returns when all that the source gave has reached the sink. Only
  // rank 0 needs those two, and gets the reports, one for each rank. Up to 2 * ranks - 1 inputs are
  // under way at once, each whole. The model is cut for the shapes of the first input ever, and
  // stays so.
  std::vector<StageReport> Run(const Source& source, const Sink& sink);

 private:
  class Rank;
  std::unique_ptr<Rank> rank_;
};

}  // namespace skiff
#pragma GCC visibility pop
