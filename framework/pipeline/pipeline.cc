// The ranks form a ring. Each sends its stage's results to the next, and the last sends the model's
// outputs back to rank 0. A short notice goes ahead of each input, to tell a rank what to do next.

#include "skiff/framework/pipeline/pipeline.h"

#include <chrono>

#include "skiff/framework/pipeline/cost_model.h"
#include "skiff/framework/pipeline/stage.h"
#include "skiff/phi/distributed/comm_context.h"

namespace skiff {
namespace {

using framework::Link;
using framework::Port;
using Clock = std::chrono::steady_clock;

struct Notice {
  enum Kind : int64_t {
    kCut,    // The numbers are the cuts, and then the layouts of the stage's feeds.
    kInput,  // The stage's feeds follow.
    kEnd,    // The numbers are the reports of the ranks so far.
  };

  Kind kind;
  std::vector<int64_t> numbers = {};
};

phi::DenseTensor Encode(Notice notice) {
  notice.numbers.push_back(notice.kind);
  return phi::MakeTensor({std::ssize(notice.numbers)}, notice.numbers);
}

Notice Receive(int peer) {
  phi::DenseTensor message(phi::DataType::INT64, {0});
  try {
    phi::CommContext::World().Receive(&message, peer, /*dynamic_shape=*/true);
    PADDLE_ENFORCE_GT(message.numel(), 0, phi::errors::InvalidArgument("the message is empty"));
  } catch (phi::EnforceNotMet& error) {
    error.AddContext(phi::Format("while waiting for stage %d of the pipeline", peer));
    throw;
  }
  const int64_t* first = message.data<int64_t>();
  const int64_t* last = first + message.numel() - 1;
  return {static_cast<Notice::Kind>(*last), {first, last}};
}

std::vector<StageReport> DecodeReports(const std::vector<int64_t>& numbers) {
  std::vector<StageReport> reports;
  for (size_t i = 0; i + 4 <= numbers.size(); i += 4) {
    reports.push_back({numbers[i], numbers[i + 1], numbers[i + 2], 1e-9 * numbers[i + 3]});
  }
  return reports;
}

}  // namespace

class Pipeline::Rank {
 public:
  explicit Rank(Config config) : config_(std::move(config)) {
    if (is_first()) model();
  }

  bool is_first() const { return index_ == 0; }

  // The other ranks open it only once rank 0 has, so that a bad model is refused once.
  const framework::ModelOutline& model() {
    if (!model_) model_.emplace(config_);
    return *model_;
  }

  std::vector<StageReport> Lead(const Source& source, const Sink& sink) {
    int under_way = 0;
    while (const std::optional<framework::FeedMap> input = source()) {
      if (!stage_) Start(CutFor(*input), {});
      for (const Port& feed : stage_->feeds()) {
        const auto given = input->find(feed.name);
        *feed.tensor = given != input->end() ? given->second : phi::DenseTensor();
      }
      ComputeAndPassOn();
      // One more, and every rank would be waiting to send.
      if (++under_way < 2 * size_ - 1) continue;
      sink(Collect());
      --under_way;
    }
    for (; under_way > 0; --under_way) sink(Collect());
    Notice end = WithReport({Notice::kEnd});
    if (size_ == 1) return DecodeReports(end.numbers);
    Tell(end);
    return DecodeReports(Receive(previous()).numbers);
  }

  void Follow() {
    while (true) {
      const Notice notice = Receive(previous());
      if (notice.kind == Notice::kEnd) return Tell(WithReport(notice));
      if (notice.kind == Notice::kCut) {
        StartAsTold(notice.numbers);
        continue;
      }
      PADDLE_ENFORCE(stage_,
                     phi::errors::PreconditionNotMet(
                         "rank %d is running another pipeline than rank %d", previous(), index_));
      incoming_->Run();
      ComputeAndPassOn();
    }
  }

 private:
  int next() const { return (index_ + 1) % size_; }
  int previous() const { return (index_ + size_ - 1) % size_; }

  // Rank 0 alone decides, since passes may differ from one machine to another.
  std::vector<int> CutFor(const framework::FeedMap& input) {
    std::vector<phi::MetaTensor> metas;
    for (const std::string& name : model().program().GetFeedTargetNames()) {
      metas.push_back(input.contains(name) ? input.at(name) : phi::DenseTensor());
    }
    return size_ == 1 ? std::vector{0, model().size()}
                      : framework::ChooseCuts(framework::EstimateCosts(model(), metas), size_);
  }

  void StartAsTold(const std::vector<int64_t>& numbers) {
    std::vector<int> cuts;
    std::vector<phi::DataLayout> layouts;
    for (const int64_t number : numbers) {
      if (std::ssize(cuts) <= size_) {
        cuts.push_back(static_cast<int>(number));
      } else {
        layouts.push_back(static_cast<phi::DataLayout>(number));
      }
    }
    Start(cuts, layouts);
  }

  void Start(const std::vector<int>& cuts, const std::vector<phi::DataLayout>& layouts) {
    stage_.emplace(model(), cuts, index_, layouts);
    Notice cut{Notice::kCut, {cuts.begin(), cuts.end()}};
    for (const auto layout : stage_->fetch_layouts()) {
      cut.numbers.push_back(static_cast<int>(layout));
    }
    if (next() != 0) Tell(cut);
    const std::vector<Port> outputs = WithTensors(stage_->model_outputs(), &outputs_);
    if (size_ == 1) return;
    incoming_.emplace(Link::End::kReceive, previous(), is_first() ? outputs : stage_->feeds());
    std::vector<Port> sent = stage_->fetches();
    if (next() != 0) {
      sent.insert(sent.begin(), {"the notice", announcement_.dtype(), &announcement_});
    }
    outgoing_.emplace(next(), std::move(sent));
  }

  void Tell(const Notice& notice) {
    if (outgoing_) outgoing_->Finish();
    phi::CommContext::World().Send(Encode(notice), next(), /*dynamic_shape=*/true);
  }

  void ComputeAndPassOn() {
    const auto start = Clock::now();
    stage_->Run();
    busy_ += Clock::now() - start;
    if (outgoing_) outgoing_->Post();
  }

  // The outputs of the oldest input.
  const std::vector<phi::DenseTensor>& Collect() {
    if (incoming_) {
      incoming_->Run();
    } else {
      for (size_t i = 0; i < outputs_.size(); ++i) outputs_[i] = *stage_->fetches()[i].tensor;
    }
    return outputs_;
  }

  Notice WithReport(Notice end) {
    int64_t sent = 0;
    if (outgoing_) {
      for (const Port& port : stage_->fetches()) {
        sent += static_cast<int64_t>(port.tensor->nbytes());
      }
    }
    end.numbers.insert(end.numbers.end(),
                       {stage_ ? stage_->operators() : 0, stage_ ? stage_->weight_bytes() : 0, sent,
                        std::exchange(busy_, {}).count()});
    return end;
  }

  const Config config_;
  const int index_ = phi::CommContext::World().rank();
  const int size_ = phi::CommContext::World().size();
  std::optional<framework::ModelOutline> model_;
  std::optional<framework::Stage> stage_;
  std::optional<Link> incoming_;
  phi::DenseTensor announcement_ = Encode({Notice::kInput});
  std::optional<framework::Sender> outgoing_;
  std::vector<phi::DenseTensor> outputs_;
  std::chrono::nanoseconds busy_{};
};

Pipeline::Pipeline(Config config) : rank_(std::make_unique<Rank>(std::move(config))) {}

Pipeline::~Pipeline() = default;

std::vector<framework::VarDesc> Pipeline::GetInputDescs() const {
  const framework::ProgramDesc& program = rank_->model().program();
  std::vector<framework::VarDesc> inputs;
  for (const std::string& name : program.GetFeedTargetNames()) {
    inputs.push_back(*program.Block(0).FindVar(name));
  }
  return inputs;
}

std::vector<std::string> Pipeline::GetOutputNames() const {
  return rank_->model().program().GetFetchTargetNames();
}

std::vector<StageReport> Pipeline::Run(const Source& source, const Sink& sink) {
  if (rank_->is_first()) return rank_->Lead(source, sink);
  rank_->Follow();
  return {};
}

}  // namespace skiff
