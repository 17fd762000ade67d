#include "skiff/framework/registry/op_context.h"

namespace skiff::framework {
namespace {

void EncodeSlots(const std::vector<SlotDef>& defs,
                 std::vector<std::vector<phi::MetaTensor*>>& slots, std::vector<void*>* arguments) {
  for (size_t i = 0; i < defs.size(); ++i) {
    if (defs[i].duplicable) {
      arguments->push_back(&slots[i]);
    } else {
      arguments->push_back(slots[i].empty() ? nullptr : slots[i][0]);
    }
  }
}

}  // namespace

void OperatorCall::Encode(void* last, std::vector<void*>* arguments) {
  arguments->clear();
  EncodeSlots(proto->inputs, inputs, arguments);
  for (const Attribute& attr : attrs) arguments->push_back(const_cast<void*>(attr.data()));
  EncodeSlots(proto->outputs, outputs, arguments);
  arguments->push_back(last);
}

phi::MetaTensorList OperatorContext::Inputs(std::string_view slot) const {
  return phi::MetaTensorList(call_->inputs[call_->proto->InputIndex(slot)]);
}

phi::MutableMetaTensorList OperatorContext::Outputs(std::string_view slot) const {
  return phi::MutableMetaTensorList(call_->outputs[call_->proto->OutputIndex(slot)]);
}

const phi::MetaTensor& OperatorContext::Input(std::string_view slot) const {
  PADDLE_ENFORCE(HasInput(slot), errors::NotFound("input %s is absent", slot));
  return *Inputs(slot)[0];
}

const phi::MetaTensor& OperatorContext::Output(std::string_view slot) const {
  PADDLE_ENFORCE(HasOutput(slot), errors::NotFound("output %s is absent", slot));
  return *Outputs(slot)[0];
}

std::vector<phi::TensorType> InferShapeContext::GetInputsVarType(std::string_view slot) const {
  std::vector<phi::TensorType> types;
  for (const phi::MetaTensor* input : Inputs(slot)) types.push_back(input->type());
  return types;
}

void InferShapeContext::SetOutputDim(std::string_view slot, const phi::DDim& dims) {
  for (phi::MetaTensor* output : Outputs(slot)) output->set_dims(dims);
}

void InferShapeContext::ShareLoD(std::string_view input, std::string_view output) {
  for (phi::MetaTensor* tensor : Outputs(output)) tensor->share_lod(Input(input));
}

void InferVarTypeContext::SetOutputType(std::string_view slot, phi::TensorType type) {
  for (phi::MetaTensor* output : Outputs(slot)) {
    const phi::DataType dtype = output->dtype();
    *output = phi::MetaTensor(type);
    output->set_dtype(dtype);
  }
}

void InferVarTypeContext::SetOutputDataType(std::string_view slot, phi::DataType dtype) {
  for (phi::MetaTensor* output : Outputs(slot)) output->set_dtype(dtype);
}

void InferVarTypeContext::SyncTypeAndDataType(std::string_view input, std::string_view output) {
  SetOutputType(output, GetInputType(input));
  SetOutputDataType(output, GetInputDataType(input));
}

}  // namespace skiff::framework
