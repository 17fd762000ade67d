// A pass rewrites a graph into one that gives the same answers. Passes run before kernels are
// chosen, and only with optimisation on.
#pragma once

#include "skiff/framework/executor/prepare_options.h"
#include "skiff/framework/graph/graph.h"

namespace skiff::framework {

struct Pass {
  const char* name;
  // Lower runs first: those below 200 simplify, and the rest fuse. From 120 on they match operators
  // by type, and are not shown the type of one whose kernel has been overridden.
  int order;
  void (*run)(Graph* graph);
};

struct PassRegistrar {
  explicit PassRegistrar(Pass pass);
};

void RunPasses(const PrepareOptions& options, Graph* graph);

}  // namespace skiff::framework

#define REGISTER_PASS(name, order, function) \
  static const ::skiff::framework::PassRegistrar skiff_pass_##name({#name, order, function})
