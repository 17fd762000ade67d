#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "skiff/framework/registry/grad_op_maker.h"
#include "skiff/framework/registry/op_maker.h"
#include "skiff/framework/registry/operator.h"

#pragma GCC visibility push(default)
namespace skiff::framework {

// One registered operator.
struct OpInfo {
  OpProto proto;
  std::unique_ptr<const OperatorBase> op;
  std::unique_ptr<const VarTypeInference> infer_var_type;
  phi::Function infer_shape_functor;
  GradOpDescMakerBase* (*new_grad_op_maker)() = nullptr;

  // The one that it names, or else the default if `<type>_grad` is registered, or else null.
  std::unique_ptr<GradOpDescMakerBase> NewGradOpMaker() const;
  // Null if the operator is of another kind.
  const OperatorWithKernel* with_kernel() const;
  const ControlFlowOperator* control_flow() const;
};

// All operators, by type. Entries are never removed and never move.
class OpInfoMap {
 public:
  using Map = std::map<std::string, OpInfo, std::less<>>;

  // The process's map, with everything registered so far.
  static const OpInfoMap& Instance();

  bool Has(std::string_view type) const;
  // Throws NotFound.
  const OpInfo& Get(std::string_view type) const;
  // Not while another thread may load a plug-in.
  const Map& map() const { return map_; }

  // For the library's own use.
  // These throw AlreadyExists, naming both sources, and then leave the map as it was.
  void Insert(OpInfo info);
  void Merge(OpInfoMap* batch);
  void CheckIsNew(const OpInfoMap& batch) const;

 private:
  void CheckIsNew(const OpProto& proto) const;

  Map map_;
};

}  // namespace skiff::framework
#pragma GCC visibility pop
