#include "tests/soak/soak.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <barrier>
#include <fstream>
#include <functional>
#include <mutex>
#include <optional>
#include <random>
#include <set>
#include <thread>

#include "tests/support/allocations.h"

namespace skiff::testing {
namespace {

using phi::ErrorCode;
using Random = std::mt19937_64;
using Shapes = std::map<std::string, std::vector<int>>;
using Failure = std::optional<phi::EnforceNotMet>;

constexpr int kTenths = 10;
constexpr int kLargestOffset = 4096;

int64_t Draw(int64_t low, int64_t high, Random* random) {
  return std::uniform_int_distribution(low, high)(*random);
}

size_t ResidentBytes() {
  size_t mapped = 0;
  size_t resident = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident;
  return resident * sysconf(_SC_PAGESIZE);
}

template <typename Action>
Failure Try(const Action& action) {
  try {
    action();
    return std::nullopt;
  } catch (const phi::EnforceNotMet& error) {
    return error;
  }
}

// Of every bit of every output.
size_t Digest(Predictor* predictor) {
  std::string summary;
  for (const std::string& name : predictor->GetOutputNames()) {
    const phi::DenseTensor& output = predictor->GetOutputHandle(name)->dense();
    const std::string_view bytes(reinterpret_cast<const char*>(output.bytes()), output.nbytes());
    summary += phi::Format("%s %d;", output, std::hash<std::string_view>()(bytes));
  }
  return std::hash<std::string>()(summary);
}

struct Case {
  Shapes shapes;
  int64_t offset;  // Of its elements among the random numbers.
  size_t digest = 0;
};

class Soaker {
 public:
  Soaker(const Predictor& predictor, const SoakOptions& options)
      : predictor_(predictor), options_(options), gate_(options.clones) {}

  SoakReport Run() && {
    DrawCases();
    AnswerSerially();
    const size_t tensor_bytes = phi::HostAllocator().stats().allocated;
    for (int i = 0; i < options_.clones; ++i) clones_.push_back(predictor_.Clone());
    report_.resident_peaks.resize(kTenths);
    {
      const std::jthread canceller(std::bind_front(&Soaker::CancelAtRandom, this));
      std::vector<std::jthread> servers(options_.clones);
      for (int i = 0; i < options_.clones; ++i) servers[i] = std::jthread(&Soaker::Serve, this, i);
      for (std::jthread& server : servers) server.join();
    }
    clones_.clear();
    if (phi::HostAllocator().stats().allocated != tensor_bytes) Problem("tensors have leaked");
    if (cancels_met_ > cancels_accepted_) Problem("a run was cancelled that nobody cancelled");
    return std::move(report_);
  }

 private:
  void DrawCases() {
    Random random(options_.seed);
    int64_t most_elements = 0;
    for (const auto& [name, ranges] : options_.inputs) {
      int64_t elements = 1;
      for (const auto [low, high, step] : ranges) {
        elements *= largest_.shapes[name].emplace_back(high - (high - low) % step);
      }
      most_elements = std::max(most_elements, elements);
    }
    numbers_.resize(most_elements + kLargestOffset);
    for (float& number : numbers_) number = std::uniform_real_distribution<float>(-1, 1)(random);

    std::set<Shapes> distinct;
    cases_.resize(options_.shapes);
    for (Case& each : cases_) {
      for (const auto& [name, ranges] : options_.inputs) {
        std::vector<int>& shape = each.shapes[name];
        for (const auto [low, high, step] : ranges) {
          shape.push_back(static_cast<int>(low + step * Draw(0, (high - low) / step, &random)));
        }
      }
      each.offset = Draw(0, kLargestOffset, &random);
      distinct.insert(each.shapes);
    }
    report_.distinct_shapes = static_cast<int>(distinct.size());
  }

  void AnswerSerially() {
    const std::unique_ptr<Predictor> alone = predictor_.Clone();
    const auto answer = [&](Case& each) {
      FeedAndRun(alone.get(), each);
      each.digest = Digest(alone.get());
    };
    answer(largest_);
    std::ranges::for_each(cases_, answer);
  }

  void Feed(Predictor* predictor, const Case& each) const {
    for (const auto& [name, shape] : each.shapes) {
      const std::unique_ptr<Tensor> input = predictor->GetInputHandle(name);
      input->Reshape(shape);
      input->SetLoD({});
      input->CopyFromCpu(numbers_.data() + each.offset);
    }
  }

  void FeedAndRun(Predictor* predictor, const Case& each) const {
    Feed(predictor, each);
    predictor->Run();
  }

  void CancelAtRandom(const std::stop_token& stop) {
    Random random(options_.seed);
    while (!stop.stop_requested()) {
      if (clones_[Draw(0, options_.clones - 1, &random)]->Cancel()) ++cancels_accepted_;
      std::this_thread::sleep_for(std::chrono::milliseconds(cancel_pause_ms_.load()));
    }
  }

  void Serve(int index) {
    Predictor* clone = clones_[index].get();
    Random random(options_.seed + 1 + index);
    const auto run_largest_together = [&](size_t* resident) {
      gate_.arrive_and_wait();
      Answer(clone, largest_);
      gate_.arrive_and_wait();
      if (index == 0) *resident = ResidentBytes();
      gate_.arrive_and_wait();
    };
    run_largest_together(&report_.resident_at_start);
    for (int i = index; i < options_.shapes; i += options_.clones) {
      try {
        const int64_t fault = Draw(0, 19, &random);
        if (fault <= 1) FeedBadly(clone, cases_[i], &random);
        if (fault == 2 || fault == 3) FailOperatorNew(clone, cases_[i], &random);
        if (fault == 4) StarveTensors(cases_[i], &random);
        Answer(clone, cases_[i]);
      } catch (const std::exception& error) {
        Problem(phi::Format("shape %d: %s", i, error.what()));
      }
      const std::lock_guard lock(mutex_);
      size_t& peak = report_.resident_peaks[int64_t{i} * kTenths / options_.shapes];
      peak = std::max(peak, ResidentBytes());
    }
    run_largest_together(&report_.resident_at_end);
  }

  // Tries until no fault gets in the way.
  void Answer(Predictor* clone, const Case& each) {
    for (int tries = 1;; ++tries) {
      const int famine = famines_;
      const Failure failure = Try([&] { FeedAndRun(clone, each); });
      if (!failure) return CheckAnswer(clone, each);
      if (!IsExcused(*failure, famine)) return Problem(failure->what());
      if (failure->code() == ErrorCode::kResourceExhausted) {
        const std::lock_guard wait_for_its_end(famine_mutex_);
      } else if (tries % 3 == 0) {
        cancel_pause_ms_ += cancel_pause_ms_;  // This model's runs are longer than the pauses.
      }
    }
  }

  void CheckAnswer(Predictor* clone, const Case& each) {
    if (Digest(clone) == each.digest) return;
    Problem(phi::Format("the answer at %s is not the serial run's", each.shapes.begin()->second));
  }

  // Whether another thread's fault explains it. `famine` is the count from before the attempt.
  bool IsExcused(const phi::EnforceNotMet& error, int famine) {
    if (error.code() == ErrorCode::kCancelled) {
      ++cancels_met_;
      Count("cancelled");
      return true;
    }
    const bool starved =
        error.code() == ErrorCode::kResourceExhausted && (famine % 2 == 1 || famine != famines_);
    if (starved) Count("tensor allocation failed");
    return starved;
  }

  void FeedBadly(Predictor* clone, const Case& each, Random* random) {
    const int famine = famines_;
    const int64_t kind = Draw(0, 3, random);
    const Failure failure = Try([&] {
      Feed(clone, each);
      auto [name, shape] = *each.shapes.begin();
      const std::unique_ptr<Tensor> input = clone->GetInputHandle(name);
      if (kind == 0) shape.insert(shape.end(), {1, 1});
      if (kind == 1) shape.assign({1 << 20, 1 << 20});  // Refused before an element is read.
      input->Reshape(shape);
      if (kind == 2) input->SetLoD({{0, size_t{1} << 40}});
      if (kind == 3) {
        input->CopyFromCpu(reinterpret_cast<const uint8_t*>(numbers_.data()));
      } else {
        input->CopyFromCpu(numbers_.data());
      }
      clone->Run();
    });
    const ErrorCode wanted =
        kind == 1 ? ErrorCode::kResourceExhausted : ErrorCode::kInvalidArgument;
    if (failure && failure->code() == wanted) return Count("bad input");
    if (failure && IsExcused(*failure, famine)) return;
    Problem(phi::Format("bad input %d gave %s", kind, failure ? failure->what() : "no error"));
  }

  void FailOperatorNew(Predictor* clone, const Case& each, Random* random) {
    const int famine = famines_;
    bool has_failed = false;
    const Failure failure = Try([&] {
      Feed(clone, each);
      const FailingAllocation failing(Draw(0, int64_t{1} << Draw(0, 10, random), random));
      const Failure of_run = Try([&] { clone->Run(); });
      has_failed = FailingAllocation::HasFailed();
      if (of_run) throw phi::EnforceNotMet(*of_run);
    });
    if (!failure) return CheckAnswer(clone, each);
    if (has_failed && failure->code() == ErrorCode::kResourceExhausted) {
      return Count("operator new failed");
    }
    if (!IsExcused(*failure, famine)) Problem(failure->what());
  }

  // The allocator's limit is the whole process's. A new clone is sure to meet it.
  void StarveTensors(const Case& each, Random* random) {
    const std::unique_ptr<Predictor> fresh = predictor_.Clone();
    phi::Allocator& allocator = phi::HostAllocator();
    std::unique_lock lock(famine_mutex_);
    const int famine = ++famines_;
    allocator.SetLimit(allocator.stats().allocated + (size_t{1} << Draw(0, 22, random)));
    const Failure failure = Try([&] { FeedAndRun(fresh.get(), each); });
    allocator.SetLimit(0);
    ++famines_;
    lock.unlock();
    if (failure && !IsExcused(*failure, famine)) Problem(failure->what());
    Answer(fresh.get(), each);
  }

  void Count(const char* cause) {
    const std::lock_guard lock(mutex_);
    ++report_.failures[cause];
  }

  void Problem(std::string text) {
    const std::lock_guard lock(mutex_);
    report_.problems.push_back(std::move(text));
  }

  const Predictor& predictor_;
  const SoakOptions& options_;
  std::vector<float> numbers_;
  Case largest_ = {{}, 0};
  std::vector<Case> cases_;
  std::vector<std::unique_ptr<Predictor>> clones_;
  std::barrier<> gate_;

  std::atomic<int> cancel_pause_ms_ = 5;
  std::atomic<int> cancels_accepted_ = 0;
  std::atomic<int> cancels_met_ = 0;
  std::mutex famine_mutex_;
  std::atomic<int> famines_ = 0;  // Odd during one.
  std::mutex mutex_;
  SoakReport report_;
};

}  // namespace

SoakReport Soak(const Predictor& predictor, const SoakOptions& options) {
  return Soaker(predictor, options).Run();
}

}  // namespace skiff::testing
