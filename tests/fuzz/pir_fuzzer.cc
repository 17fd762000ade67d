// The input is a program as PIR's JSON. It is translated, saved as protobuf, converted and
// prepared.
#include <algorithm>
#include <cstring>

#include "skiff/framework/executor/executor.h"
#include "skiff/framework/registry/op_info.h"
#include "tests/fuzz/pir/json_mutator.h"
#include "tests/fuzz/program_checks.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace skiff::fuzz {
namespace {

using framework::ProgramDesc;

// Zeros. A large one is left out, and Prepare then says that it is missing.
framework::Scope MakeWeights(const ProgramDesc& program) {
  constexpr int64_t kMostElements = 4096;
  framework::Scope scope;
  for (const auto& [name, var] : program.Block(0).AllVars()) {
    if (!var.IsParameter() || var.GetShape().Product() > kMostElements) continue;
    phi::DenseTensor weight(var.GetDataType(), var.GetShape());
    std::fill_n(weight.bytes(), weight.nbytes(), std::byte{0});
    scope.SetTensor(name, weight);
  }
  return scope;
}

void TryProgram(std::string_view bytes) {
  const auto program = UnlessRefused([&] { return framework::ParseProgram(bytes); });
  if (!program) return;
  CheckRoundTrip(*program, framework::ProgramFormat::kBinary);
  TryConverting(*program);
  UnlessRefused([&] {
    framework::Scope weights = MakeWeights(*program);
    const framework::Executor executor(phi::CPUPlace(), 1);
    return executor.Prepare(*program, &weights, program->GetFeedTargetNames(), {},
                            {.optimize = false}) != nullptr;
  });
}

// Every operator that PIR may name, and its variant that works in place.
JsonMutator MakeMutator() {
  std::vector<std::string> names = {"p",       "0.combine", "0.split", "0.slice", "1.data",
                                    "1.fetch", "1.if",      "1.while", "2.yield", "1.create_array"};
  for (const auto& [type, info] : framework::OpInfoMap::Instance().map()) {
    for (const framework::PirForm& form : info.proto.pir_forms) {
      names.insert(names.end(), {"1." + form.name, "1." + form.name + "_"});
    }
  }
  return JsonMutator(std::move(names));
}

JsonMutator& Mutator() {
  static JsonMutator mutator = MakeMutator();
  return mutator;
}

// Returns the size, which is 0 if it does not fit.
size_t CopyOut(const std::string& text, uint8_t* out, size_t max_size) {
  return text.size() <= max_size ? text.copy(reinterpret_cast<char*>(out), max_size) : 0;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  TryProgram(AsBytes(data, size));
  return 0;
}

// Most changes to bytes end at the JSON parser, so few are made that way.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  const std::string_view json = AsBytes(data, size);
  const size_t mutated =
      seed % 16 == 0 ? 0 : CopyOut(Mutator().Mutate(json, json, seed), data, max_size);
  return mutated > 0 ? mutated : LLVMFuzzerMutate(data, size, max_size);
}

extern "C" size_t LLVMFuzzerCustomCrossOver(const uint8_t* data, size_t size, const uint8_t* donor,
                                            size_t donor_size, uint8_t* out, size_t max_size,
                                            unsigned seed) {
  return CopyOut(Mutator().Mutate(AsBytes(data, size), AsBytes(donor, donor_size), seed), out,
                 max_size);
}

}  // namespace skiff::fuzz
