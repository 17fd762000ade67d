#pragma once

#include <set>
#include <string>

#include "skiff/framework/graph/graph.h"
#include "skiff/framework/inference/config.h"
#include "skiff/framework/program/program_desc.h"
#include "skiff/framework/program/scope.h"

namespace skiff::framework {

// A model's program and the shapes of its weights: enough to cut it, in little memory.
class ModelOutline {
 public:
  // Refuses a model that cannot be cut. The config must outlive the outline.
  explicit ModelOutline(const Config& config);

  const ProgramDesc& program() const { return program_; }
  const Config& config() const { return config_; }
  // The number of nodes in its graph.
  int size() const { return size_; }

  // Makes the same graph, with the same value ids, on every call and every rank. Weights are
  // constants as in a predictor's graph, but most lack HasMemoryForDims, and must not be read.
  void Import(Graph* graph) const;

  // Only these hold their elements. The files' other records are passed over.
  Scope ReadWeights(const std::set<std::string>& names) const;

 private:
  const Config& config_;
  ProgramDesc program_;
  Scope weights_;
  int size_ = 0;
};

}  // namespace skiff::framework
