// From a case to what the executor can run.
#pragma once

#include <string>
#include <vector>

#include "skiff/framework/executor/executor.h"
#include "skiff/framework/registry/op_proto.h"
#include "skiff/framework/testing/op_test.h"

namespace skiff::testing {

using Case = OpTest::Case;
using Names = std::vector<std::string>;
using Tensors = std::vector<DenseTensor>;

const framework::OpProto& ProtoOf(const std::string& type);

// The variable of each input or output: its slot, and its position if that has several.
Names InputNames(const Case& test);
Names OutputNames(const Case& test);

struct CaseProgram {
  // Fetches the case's outputs, whose tensors may be unset. Throws whatever InferMeta refuses.
  explicit CaseProgram(const Case& test);

  void Feed(const std::string& name, DenseTensor value);
  std::unique_ptr<framework::ExecutorPrepareContext> Prepare(
      const framework::PrepareOptions& options, int threads = 0) const;

  framework::ProgramDesc program;
  framework::FeedMap feeds;
  Names fetches;
};

// Leaves out the outputs that the operator drops with these attributes.
void RemoveDroppedOutputs(Case* test);

// Throws a Fault unless InferMeta foresees these outputs, from the inputs' sizes and also when any
// one of those is unknown.
void CheckStaticShapes(const Case& test, const Tensors& outputs);

// Where and how a case runs, with passes off.
struct Target {
  phi::Place place = phi::CPUPlace();
  phi::DataLayout layout = phi::DataLayout::NCHW;
  DataType dtype = DataType::ALL_DTYPE;

  framework::PrepareOptions options() const {
    return {.optimize = false, .preferred_layout = layout, .place = place};
  }
  bool operator==(const Target&) const = default;
};

// One for each key of the operator, on each of the places that the key serves.
std::vector<Target> TargetsOf(const std::string& type, const std::vector<phi::Place>& places);

}  // namespace skiff::testing
