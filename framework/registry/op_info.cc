#include "skiff/framework/registry/op_info.h"

#include "skiff/framework/registry/op_registry.h"
#include "skiff/phi/core/registration_queue.h"

namespace skiff::framework {
namespace {

phi::RegistrationQueue<OpInfoMap>& Queue() {
  // Never destroyed, so that a predictor in a static object can outlive it.
  static auto* queue = new phi::RegistrationQueue<OpInfoMap>;
  return *queue;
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
  info.op = std::make_unique<OperatorWithKernel>();
  for (const Part& part : parts) {
    if (part.new_maker) (*std::unique_ptr<OpProtoAndCheckerMaker>(part.new_maker()))(&info.proto);
    if (part.new_operator) info.op.reset(part.new_operator());
    if (part.new_var_type_inference) info.infer_var_type.reset(part.new_var_type_inference());
    if (part.infer_shape) info.infer_shape_functor = part.infer_shape;
  }
  map->Insert(std::move(info));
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
