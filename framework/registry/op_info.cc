#include "skiff/framework/registry/op_info.h"

#include "skiff/framework/registry/op_registry.h"
#include "skiff/framework/registry/plugin_check.h"
#include "skiff/phi/core/registration_queue.h"

namespace skiff::framework {
namespace {

phi::RegistrationQueue<OpInfoMap>& Queue() {
  // Never destroyed, so that a predictor in a static object can outlive it.
  static auto* queue = new phi::RegistrationQueue<OpInfoMap>(CheckPlugin);
  return *queue;
}

// The operator whose gradient `grad` is.
const OpInfo& ForwardOf(const OpProto& grad, const OpInfoMap& batch) {
  constexpr std::string_view kSuffix = "_grad";
  const std::string type =
      grad.type.ends_with(kSuffix) ? grad.type.substr(0, grad.type.size() - kSuffix.size()) : "";
  const OpInfoMap& home = batch.Has(type) ? batch : Queue().committed();
  PADDLE_ENFORCE(home.Has(type) && home.Get(type).with_kernel(),
                 errors::NotFound("the gradient operator %s at %s must be called <type>_grad, and "
                                  "be registered after the operator <type>",
                                  grad.type, grad.source));
  return home.Get(type);
}

}  // namespace

OpRegistry::OpRegistry(void (*registration)(OpInfoMap*), const char* version) {
  Queue().Push(registration, version);
}

void OpRegistry::Insert(OpInfoMap* map, const char* type, const char* source,
                        std::initializer_list<Part> parts) {
  OpInfo info;
  info.proto.type = type;
  info.proto.source = source;
  std::unique_ptr<OpProtoAndCheckerMaker> maker;
  for (const Part& part : parts) {
    if (part.new_maker) maker.reset(part.new_maker());
    if (part.new_grad_op_maker) info.new_grad_op_maker = part.new_grad_op_maker;
    if (part.new_operator) info.op.reset(part.new_operator());
    if (part.new_var_type_inference) info.infer_var_type.reset(part.new_var_type_inference());
    if (part.infer_shape) info.infer_shape_functor = part.infer_shape;
  }
  if (dynamic_cast<GradOpProtoMaker*>(maker.get()) != nullptr) {
    info.proto.forward = &ForwardOf(info.proto, *map);
    if (!info.op) info.op = std::make_unique<GradOperator>();
  }
  if (!info.op) info.op = std::make_unique<OperatorWithKernel>();
  (*maker)(&info.proto);
  map->Insert(std::move(info));
}

std::unique_ptr<GradOpDescMakerBase> OpInfo::NewGradOpMaker() const {
  if (new_grad_op_maker != nullptr)
    return std::unique_ptr<GradOpDescMakerBase>(new_grad_op_maker());
  if (!OpInfoMap::Instance().Has(proto.type + "_grad")) return nullptr;
  return std::make_unique<DefaultGradOpMaker>();
}

const OperatorWithKernel* OpInfo::with_kernel() const {
  return dynamic_cast<const OperatorWithKernel*>(op.get());
}

const ControlFlowOperator* OpInfo::control_flow() const {
  return dynamic_cast<const ControlFlowOperator*>(op.get());
}

const OpInfoMap& OpInfoMap::Instance() { return Queue().Commit(); }

void OpInfoMap::CheckIsNew(const OpProto& proto) const {
  PADDLE_ENFORCE(!Has(proto.type),
                 errors::AlreadyExists("operator %s is registered twice: at %s and at %s",
                                       proto.type, Get(proto.type).proto.source, proto.source));
}

void OpInfoMap::Insert(OpInfo info) {
  CheckIsNew(info.proto);
  std::string type = info.proto.type;
  map_.emplace(std::move(type), std::move(info));
}

void OpInfoMap::CheckIsNew(const OpInfoMap& batch) const {
  for (const auto& [type, info] : batch.map_) CheckIsNew(info.proto);
}

void OpInfoMap::Merge(OpInfoMap* batch) {
  CheckIsNew(*batch);
  map_.merge(batch->map_);
}

bool OpInfoMap::Has(std::string_view type) const {
  const phi::RegistryLock lock;
  return map_.contains(type);
}

const OpInfo& OpInfoMap::Get(std::string_view type) const {
  const phi::RegistryLock lock;
  const auto found = map_.find(type);
  PADDLE_ENFORCE(found != map_.end(), errors::NotFound("operator %s is not registered", type));
  return found->second;
}

}  // namespace skiff::framework
