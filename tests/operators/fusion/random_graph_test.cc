// Random programs must give the same answers with passes on and off, on every instruction set, and
// on any number of threads. SKIFF_GRAPH_SEEDS=17 repeats one of them, and SKIFF_GRAPH_SEEDS=0-4999
// tries more.
#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "skiff/framework/testing/coverage.h"
#include "tests/operators/fusion/random_program.h"

namespace skiff::testing {
namespace {

using Answers = std::vector<DenseTensor>;

constexpr uint32_t kUsualSeeds = 64;

std::pair<uint32_t, uint32_t> FirstAndLastSeeds() {
  const char* given = std::getenv("SKIFF_GRAPH_SEEDS");
  if (given == nullptr) return {0, kUsualSeeds - 1};
  const std::string seeds = given;
  return {std::stoul(seeds), std::stoul(seeds.substr(seeds.find('-') + 1))};
}

std::string Listing(const RandomProgram& drawn) {
  std::string text;
  const auto list = [&](const framework::VariableNameMap& slots) {
    for (const auto& [slot, names] : slots) {
      for (const std::string& name : names) {
        text += phi::Format(" %s=%s%s", slot, name, drawn.program.Var(name).GetShape());
      }
    }
  };
  for (const FeedMap& feeds : drawn.feeds) text += phi::Format("x is %s\n", feeds.at("x"));
  for (const framework::OpDesc& op : drawn.program.program().Block(0).AllOps()) {
    text += op.Type();
    list(op.Inputs());
    for (const auto& [name, value] : op.Attrs()) text += phi::Format(" %s=%s", name, value);
    text += " ->";
    list(op.Outputs());
    text += "\n";
  }
  return text;
}

// The outputs for both inputs, from one predictor.
Answers AnswersOf(Predictor* predictor, const RandomProgram& drawn) {
  Answers answers;
  for (const FeedMap& feeds : drawn.feeds) {
    std::ranges::move(Predict(predictor, feeds), std::back_inserter(answers));
  }
  return answers;
}

// The tolerance is relative to an answer's largest element. But rounding errors come from terms of
// about 1, even where a relu has left only a few small sums of them.
double ToleranceFor(const DenseTensor& want) {
  if (want.dtype() != DataType::FLOAT32) return 0;
  const auto* elements = want.data<float>();
  float largest = 1e-6F;
  for (int64_t i = 0; i < want.numel() && largest < 1; ++i) {
    largest = std::max(largest, std::abs(elements[i]));
  }
  return 1e-4 / std::min(largest, 1.0F);
}

enum class Agreement { kExact, kWithinRounding };

void Compare(const char* what, const Predictor& predictor, const Answers& got, const Answers& want,
             Agreement agreement) {
  const Names names = predictor.GetOutputNames();
  for (size_t i = 0; i < want.size(); ++i) {
    const std::string mismatch =
        Mismatch(got[i], want[i], agreement == Agreement::kExact ? 0 : ToleranceFor(want[i]));
    PADDLE_ENFORCE(mismatch.empty(),
                   phi::errors::PreconditionNotMet("%s changes %s in run %d: %s\nThe steps are %s",
                                                   what, names[i % names.size()], i / names.size(),
                                                   mismatch, StepTypes(predictor)));
  }
}

void CheckAnswers(RandomProgram& drawn) {
  const Answers reference = AnswersOf(drawn.program.Deploy(false, 1).get(), drawn);
  Answers widest;
  ForEachSimdTarget([&] {
    const auto predictor = drawn.program.Deploy(true, 1);
    const Answers got = AnswersOf(predictor.get(), drawn);
    Compare("optimising", *predictor, got, reference, Agreement::kWithinRounding);
    if (!widest.empty()) {
      return Compare("the instruction set", *predictor, got, widest, Agreement::kWithinRounding);
    }
    widest = got;
    const auto threaded = drawn.program.Deploy(true, 3);
    Compare("threading", *threaded, AnswersOf(threaded.get(), drawn), got, Agreement::kExact);
  });
}

std::string StepsWithout(const std::string& pass, TestProgram& program) {
  Config config;
  config.DeletePass(pass);
  std::string text;
  for (const framework::StepInfo& step : program.Deploy(config)->Steps()) {
    text += phi::Format("%s%s", step.type, step.inputs);
  }
  return text;
}

TEST(RandomGraphs, AnswersDependNeitherOnPassesNorOnThreadsNorOnInstructionSets) {
  const auto [first, last] = FirstAndLastSeeds();
  for (uint64_t seed = first; seed <= last; ++seed) {
    RandomProgram drawn = DrawProgram(seed);
    try {
      CheckAnswers(drawn);
    } catch (const phi::EnforceNotMet& error) {
      ADD_FAILURE() << "SKIFF_GRAPH_SEEDS=" << seed << ": " << error.message() << "\n"
                    << Listing(drawn);
    }
  }
}

// A new pass fails this until DrawProgram has its pattern.
TEST(RandomGraphs, EveryPassFiresInTheUsualOnes) {
  Names idle = framework::PassNames();
  for (uint32_t seed = 0; seed < kUsualSeeds && !idle.empty(); ++seed) {
    TestProgram program = DrawProgram(seed).program;
    const std::string steps = StepsWithout("", program);
    std::erase_if(idle,
                  [&](const std::string& pass) { return StepsWithout(pass, program) != steps; });
  }
  EXPECT_EQ(idle, Names());
}

}  // namespace
}  // namespace skiff::testing
