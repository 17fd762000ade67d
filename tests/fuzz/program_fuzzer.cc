// Changes the structure of small programs, and runs them. An input is the text of a Sample
// (program/sample.h), so a finding can be read and edited. With SKIFF_FUZZ_VERBOSE set, it prints
// each refusal.
#include <algorithm>
#include <unordered_set>

#include "tests/fuzz/fuzz_target.h"
#include "tests/fuzz/program/conversion.h"
#include "tests/fuzz/program/mutations.h"
#include "tests/fuzz/program/trial.h"

namespace skiff::fuzz {
namespace {

// Each new refusal is new coverage, so the corpus fills with programs that are refused. Their
// mutants would mostly be refused in the same place, so the mutator mostly starts from the latest
// program that ran instead.
class Parents {
 public:
  void Note(std::string_view text, bool ran) {
    if (ran) {
      latest_that_ran_ = text;
    } else {
      refused_.insert(std::hash<std::string_view>()(text));
    }
  }

  Sample InPlaceOf(Dice& dice, std::string_view text) const {
    const bool is_refused = refused_.contains(std::hash<std::string_view>()(text));
    return ParseSample(is_refused && !dice.OneIn(6) ? latest_that_ran_ : text);
  }

 private:
  std::unordered_set<size_t> refused_;
  std::string latest_that_ran_;
};

Parents parents;

void ToggleOption(Dice& dice, Sample* sample) {
  const std::string option = dice.OneOf(
      {"channels_last", "channels_last", "gradients", "gradients", "simd1", "simd2", "simd3"});
  if (sample->options.erase(option) == 0) sample->options.insert(option);
}

void Mutate(Dice& dice, Sample* sample) {
  do {
    const int choice = dice.Below(20);
    const auto mutate = choice < 7    ? MutateAttribute
                        : choice < 15 ? MutateTensors
                        : choice < 19 ? MutateStructure
                                      : ToggleOption;
    mutate(dice, sample);
  } while (dice.OneIn(4));
}

bool IsWorthTrying(const Sample::Variable* variable) {
  double elements = 1;
  for (int64_t size : variable->dims) elements *= static_cast<double>(size);
  return !variable->HasValue() || (elements >= 0 && elements <= kMostElements);
}

// `other` is a program to splice in, if not empty.
size_t WriteMutant(std::string_view text, std::string_view other, unsigned seed, uint8_t* out,
                   size_t max_size) {
  constexpr int kAttempts = 20;
  Dice dice(seed);
  const Sample parent = parents.InPlaceOf(dice, text);
  const std::string unchanged = PrintSample(parent);
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    Sample mutant = parent;
    // libFuzzer asks for a crossover half of the time, but a short program is quicker to run.
    !other.empty() && dice.OneIn(12) ? Splice(dice, ParseSample(other), &mutant)
                                     : Mutate(dice, &mutant);
    if (!std::ranges::all_of(AllVariables(&mutant), IsWorthTrying)) continue;
    const std::string result = PrintSample(mutant);
    if (result == unchanged || result.size() > max_size) continue;
    std::ranges::copy(result, out);
    return result.size();
  }
  return 0;
}

}  // namespace

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  return WriteMutant(AsBytes(data, size), "", seed, data, max_size);
}

extern "C" size_t LLVMFuzzerCustomCrossOver(const uint8_t* data, size_t size, const uint8_t* other,
                                            size_t other_size, uint8_t* out, size_t max_size,
                                            unsigned seed) {
  return WriteMutant(AsBytes(data, size), AsBytes(other, other_size), seed, out, max_size);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const bool verbose = std::getenv("SKIFF_FUZZ_VERBOSE") != nullptr;
  const std::string refusal = TrySample(ParseSample(AsBytes(data, size)));
  parents.Note(AsBytes(data, size), refusal.empty());
  if (verbose) std::cerr << (refusal.empty() ? "It runs." : refusal) << "\n";
  return 0;
}

}  // namespace skiff::fuzz
