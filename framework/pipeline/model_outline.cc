#include "skiff/framework/pipeline/model_outline.h"

#include "skiff/framework/graph/decode_op.h"
#include "skiff/framework/graph/import.h"
#include "skiff/framework/inference/adapt_program.h"
#include "skiff/framework/io/model.h"
#include "skiff/framework/io/model_parts.h"
#include "skiff/framework/registry/unknown_operators.h"
#include "skiff/phi/core/budget.h"

namespace skiff::framework {
namespace {

void CheckCanBeCut(const ProgramDesc& program) {
  CheckOperatorsAreKnown(program);
  int index = 0;
  for (const OpDesc& op : program.Block(0).AllOps()) {
    const OpInfo& info = OpInfoMap::Instance().Get(op.Type());
    PADDLE_ENFORCE(info.control_flow() == nullptr,
                   errors::Unimplemented("a model with control flow cannot be cut into a pipeline, "
                                         "and operator %d of this one is %s",
                                         index, op.Type()));
    PADDLE_ENFORCE(info.proto.communication == Communication::kNone,
                   errors::Unimplemented("a model that is written for several ranks cannot be cut "
                                         "into a pipeline, and operator %d of this one is %s",
                                         index, op.Type()));
    ++index;
  }
  PADDLE_ENFORCE(!program.GetFetchTargetNames().empty(),
                 errors::InvalidArgument("the program has no fetch operator, and so no outputs: "
                                         "export it as an inference model"));
}

Scope Read(const Config& config, const ProgramDesc& program, const ParameterFilter& wanted) {
  return config.model_from_memory()
             ? LoadParametersFromBuffer(program, config.params_file(), wanted)
             : LoadParameters(program, config.prog_file(), config.params_file(), wanted);
}

// Shape arithmetic starts from such numbers, and passes match on them.
bool IsScalarOrShape(const phi::MetaTensor& meta) {
  return meta.numel() <= (phi::IsFloating(meta.dtype()) ? 1 : phi::DDim::kMaxRank);
}

}  // namespace

ModelOutline::ModelOutline(const Config& config) : config_(config) {
  const PrepareOptions& options = config.prepare_options();
  const phi::ScopedLimits limits(options.memory_limit, options.timeout);
  program_ = config.model_from_memory() ? ParseProgram(config.prog_file())
                                        : LoadProgram(config.prog_file());
  AdaptForInference(config, &program_);
  CheckCanBeCut(program_);
  std::set<std::string> attributes;
  for (const OpDesc& op : program_.Block(0).AllOps()) {
    for (std::string& name : AttributeVariables(op)) attributes.insert(std::move(name));
  }
  weights_ = Read(config, program_, [&](const std::string& name, const phi::MetaTensor& meta) {
    return attributes.contains(name) || IsScalarOrShape(meta);
  });
  // This also refuses, before any input is read, what a predictor would.
  Graph graph;
  Import(&graph);
  size_ = static_cast<int>(graph.main.nodes.size());
}

void ModelOutline::Import(Graph* graph) const {
  // Importing reads only the constants that are attributes, but wants an address for each.
  static std::byte nowhere;
  Scope scope;
  for (const std::string& name : weights_.LocalVarNames()) {
    phi::DenseTensor weight = weights_.GetTensor(name);
    if (!weight.initialized()) weight.Borrow(&nowhere, 0, phi::CPUPlace());
    scope.SetTensor(name, std::move(weight));
  }
  ImportProgram(program_, &scope, {program_.GetFeedTargetNames(), {}, /*freeze_weights=*/true},
                graph);
}

Scope ModelOutline::ReadWeights(const std::set<std::string>& names) const {
  return Read(config_, program_, [&](const std::string& name, const phi::MetaTensor& /*meta*/) {
    return names.contains(name);
  });
}

}  // namespace skiff::framework
