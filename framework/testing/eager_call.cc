#include "skiff/framework/testing/eager_call.h"

#include <deque>
#include <map>

#include "skiff/framework/graph/static_inference.h"
#include "skiff/framework/registry/op_info.h"
#include "skiff/phi/api/call.h"

namespace skiff::testing {
namespace {

namespace api = phi::api;
using Role = phi::Parameter::Role;
using TensorsByName = std::map<std::string, api::Tensor>;

framework::Attribute Decode(const framework::AttrDef& def, const framework::OpDesc& desc,
                            const TensorsByName& tensors) {
  for (const auto& source : def.tensor_sources) {
    if (desc.Input(source.slot).empty()) continue;
    std::vector<phi::Scalar> elements;
    for (const std::string& name : desc.Input(source.slot)) {
      framework::AppendElements(tensors.at(name).dense(), &elements);
    }
    return def.Decode(elements);
  }
  return def.Decode(desc.HasAttr(def.name) ? desc.GetAttr(def.name) : framework::Attribute());
}

}  // namespace

void CallEagerly(const framework::OpProto& proto, const EagerSlots& inputs,
                 const std::vector<framework::Attribute>& attrs, EagerSlots* outputs) {
  std::vector<phi::Parameter> parameters;
  std::vector<const void*> arguments;
  const api::Tensor absent;
  for (size_t i = 0; i < inputs.size(); ++i) {
    parameters.push_back({.role = Role::kInput, .list = proto.inputs[i].duplicable});
    const void* single = inputs[i].empty() ? &absent : inputs[i].data();
    arguments.push_back(parameters.back().list ? &inputs[i] : single);
  }
  for (size_t i = 0; i < attrs.size(); ++i) {
    const framework::AttrDef& def = proto.attrs[i];
    parameters.push_back(
        {.role = Role::kAttribute, .attribute = def.type, .exact_type = def.enum_type});
    arguments.push_back(attrs[i].data());
  }
  std::deque<api::Tensor*> singles;
  std::deque<std::vector<api::Tensor>*> lists;
  for (size_t i = 0; i < outputs->size(); ++i) {
    std::vector<api::Tensor>& slot = (*outputs)[i];
    parameters.push_back({.role = Role::kOutput, .list = proto.outputs[i].duplicable});
    const void* single = &singles.emplace_back(slot.empty() ? nullptr : slot.data());
    arguments.push_back(parameters.back().list ? &lists.emplace_back(&slot) : single);
  }
  api::detail::Invoke(*api::detail::Bind(proto.kernel_name, parameters), std::nullopt, arguments);
}

std::vector<DenseTensor> RunEagerly(const OpTest::Case& test) {
  const framework::OpProto& proto = framework::OpInfoMap::Instance().Get(test.type).proto;
  TensorsByName tensors;
  framework::VariableNameMap input_names;
  framework::VariableNameMap output_names;
  for (const auto& [slot, tensor] : test.inputs) {
    tensors.emplace(input_names[slot].emplace_back(phi::Format("in%d", tensors.size())), tensor);
  }
  for (size_t i = 0; i < test.outputs.size(); ++i) {
    output_names[test.outputs[i].slot].push_back(std::to_string(i));
  }
  framework::OpDesc desc(test.type, input_names, output_names, test.attrs);
  if (proto.upgrade != nullptr) proto.upgrade(&desc);

  EagerSlots inputs;
  std::vector<framework::Attribute> attrs;
  EagerSlots outputs;
  for (const auto& slot : proto.inputs) {
    inputs.emplace_back();
    for (const std::string& name : desc.Input(slot.name)) inputs.back().push_back(tensors.at(name));
  }
  attrs.reserve(proto.attrs.size());
  for (const auto& def : proto.attrs) attrs.push_back(Decode(def, desc, tensors));
  for (const auto& slot : proto.outputs) outputs.emplace_back(desc.Output(slot.name).size());
  CallEagerly(proto, inputs, attrs, &outputs);

  std::vector<DenseTensor> results(test.outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    for (size_t j = 0; j < outputs[i].size(); ++j) {
      results[std::stoi(desc.Output(proto.outputs[i].name)[j])] = outputs[i][j].dense();
    }
  }
  return results;
}

}  // namespace skiff::testing
