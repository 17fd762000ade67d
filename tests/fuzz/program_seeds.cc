// Writes the programs that fuzz_program starts from: program_seeds FOLDER [CASE]...
//
// Each operator that can run alone gets the cases that `skiff check-op` would find for it, and each
// of those its gradient. A CASE is a folder with a `model`, and with its inputs as `in:NAME.npy`
// and `lod:NAME.npy`. It fails if some operator is then in no file of FOLDER.
#include <filesystem>
#include <fstream>
#include <iostream>

#include "skiff/framework/backward/backward.h"
#include "skiff/framework/io/model.h"
#include "skiff/framework/io/npy.h"
#include "skiff/framework/registry/op_info.h"
#include "skiff/framework/testing/case_search.h"
#include "tests/fuzz/fuzz_target.h"
#include "tests/fuzz/program/conversion.h"

namespace skiff::fuzz {
namespace {

namespace fs = std::filesystem;
using framework::OpInfoMap;

constexpr size_t kLongestSeed = 3000;

void Save(Sample sample, const fs::path& path) {
  for (const Sample::Variable& variable : sample.blocks[0].variables) {
    if (variable.role != "feed" || variable.dims.empty()) continue;
    sample.resize_from = variable.dims[0];
    sample.resize_to = variable.dims[0] + 1;
    break;
  }
  const std::string text = PrintSample(sample);
  if (text.size() <= kLongestSeed && UnlessRefused([&] { return WeightsOf(sample); }) &&
      UnlessRefused([&] { return FeedsOf(sample, /*resized=*/false); })) {
    std::ofstream(path) << text;
  }
}

Sample Fetching(const testing::Names& fetches, testing::CaseProgram test) {
  for (const std::string& name : fetches) test.program.AddFetchTarget(name);
  return SampleOf(test.program, test.feeds);
}

// The gradient of that output is a feed, so that it is free to differ from it.
Sample WithGradients(testing::CaseProgram test, const std::string& output,
                     const phi::DenseTensor& value) {
  framework::BackwardOptions options;
  for (const auto& [name, tensor] : test.feeds) {
    if (phi::IsFloating(tensor.dtype())) options.parameters.push_back(name);
  }
  test.Feed("cotangent", value);
  testing::Names fetches;
  for (const auto& gradient : AppendGradients(&test.program, {{output, "cotangent"}}, options)) {
    fetches.push_back(gradient.grad);
  }
  return Fetching(fetches, test);
}

// Returns false if the operator refuses the case.
bool SaveWithGradients(const testing::Case& each, const std::string& path) {
  std::optional<testing::CaseProgram> test;
  const auto results = UnlessRefused([&] {
    const auto prepared = test.emplace(each).Prepare({.optimize = false}, /*threads=*/1);
    return framework::Executor::RunPreparedContext(prepared.get(), test->feeds);
  });
  if (!results) return false;
  // A Predictor runs dropout in test mode, which has no mask.
  const bool is_random = testing::ProtoOf(each.type).is_random;
  Save(Fetching(is_random ? Words{test->fetches[0]} : test->fetches, *test), path);
  for (size_t i = 0; i < results->size(); ++i) {
    const auto backward =
        UnlessRefused([&] { return WithGradients(*test, test->fetches[i], (*results)[i]); });
    if (backward && !backward->fetches.empty()) Save(*backward, phi::Format("%s-grad%d", path, i));
  }
  return true;
}

void SaveCasesOf(const std::string& type, const fs::path& folder) {
  constexpr size_t kCases = 2;
  const testing::CaseRequest request{type};
  const auto drafts = UnlessRefused([&] { return testing::CaseSearch(request).FindDrafts(); });
  for (size_t i = 0; drafts && i < std::min(kCases, drafts->size()); ++i) {
    const testing::Draft& draft = (*drafts)[drafts->size() / kCases * i];
    // The search may settle on integers, but float32 has the most kernels, and gradients.
    testing::Draft in_floats = draft;
    if (draft.FirstSlot() >= 0)
      in_floats.inputs[draft.FirstSlot()][0].dtype = phi::DataType::FLOAT32;
    const fs::path path = folder / phi::Format("%s-%d", type, i);
    if (!SaveWithGradients(Realize(request, in_floats), path)) {
      SaveWithGradients(Realize(request, draft), path);
    }
  }
}

Sample ReadCase(const fs::path& folder) {
  const framework::Model model = framework::LoadModel(folder / "model");
  framework::FeedMap tensors;
  for (const std::string& name : model.parameters.LocalVarNames()) {
    tensors[name] = model.parameters.GetTensor(name);
  }
  for (const std::string& name : model.program.GetFeedTargetNames()) {
    tensors[name] = framework::LoadNpy(folder / ("in:" + name + ".npy"));
    if (const fs::path path = folder / ("lod:" + name + ".npy"); fs::exists(path)) {
      const phi::DenseTensor lod = framework::LoadNpy(path, phi::DataType::INT64);
      tensors[name].set_lod({{lod.data<int64_t>(), lod.data<int64_t>() + lod.numel()}});
    }
  }
  return SampleOf(model.program, tensors);
}

Words OperatorsInNoSeed(const fs::path& folder) {
  std::set<std::string> seeded = {"feed", "fetch"};
  for (const fs::path& path : fs::directory_iterator(folder)) {
    std::ifstream file(path);
    const std::string text(std::istreambuf_iterator<char>(file), {});
    for (const Sample::Block& block : ParseSample(text).blocks) {
      for (const Sample::Op& op : block.ops) seeded.insert(op.type);
    }
  }
  Words missing;
  for (const auto& [type, info] : OpInfoMap::Instance().map()) {
    if (!seeded.contains(type)) missing.push_back(type);
  }
  return missing;
}

int WriteSeeds(const fs::path& folder, const Words& cases) {
  for (const auto& [type, info] : OpInfoMap::Instance().map()) {
    if (info.proto.forward == nullptr &&
        info.proto.communication == framework::Communication::kNone &&
        !testing::TargetsOf(type, {phi::CPUPlace()}).empty()) {
      SaveCasesOf(type, folder);
    }
  }
  for (const fs::path path : cases) {
    const auto sample = UnlessRefused([&] { return ReadCase(path); });
    if (sample) Save(*sample, folder / path.filename());
  }
  const Words missing = OperatorsInNoSeed(folder);
  if (missing.empty()) return 0;
  std::cerr << "Add a program to tests/fuzz/seeds/program for " << phi::Print(missing) << "\n";
  return 1;
}

}  // namespace
}  // namespace skiff::fuzz

int main(int argc, char** argv) {
  return argc < 2 ? 2 : skiff::fuzz::WriteSeeds(argv[1], {argv + 2, argv + argc});
}
