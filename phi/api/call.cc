#include "skiff/phi/api/call.h"

#include <algorithm>

#include "skiff/phi/api/signature.h"
#include "skiff/phi/api/tensor_impl.h"
#include "skiff/phi/api/transform.h"
#include "skiff/phi/common/caught_error.h"
#include "skiff/phi/common/float_mode.h"
#include "skiff/phi/core/kernel_factory.h"

namespace skiff::phi::api {
namespace {

using Role = Parameter::Role;
using Slots = std::vector<std::vector<Tensor>>;

std::vector<Tensor> Flatten(const Slots& slots) {
  std::vector<Tensor> all;
  for (const auto& slot : slots) all.insert(all.end(), slot.begin(), slot.end());
  return all;
}

std::vector<std::vector<MetaTensor*>> ValuesOf(const Slots& slots) {
  std::vector<std::vector<MetaTensor*>> values(slots.size());
  for (size_t i = 0; i < slots.size(); ++i) {
    for (const Tensor& tensor : slots[i]) values[i].push_back(tensor.impl().value.get());
  }
  return values;
}

DataType FirstDataType(const Slots& slots) {
  for (const Tensor& tensor : Flatten(slots)) {
    if (tensor.dtype() != DataType::UNDEFINED) return tensor.dtype();
  }
  return DataType::UNDEFINED;
}

// One call, from the caller's arguments to its results. It takes the steps that Prepare, Reshape
// and Run take for an operator, in the same order.
class Invocation {
 public:
  Invocation(const Signature& signature, const std::vector<const void*>& given);

  void Run(std::optional<Place> named);

 private:
  void ChoosePlace(std::optional<Place> named);
  void Admit();
  void CheckInputsArePresent(std::span<const Parameter> taken) const;
  void InferMeta();
  void SelectKernel();
  void TransformInputs();
  void MakeOutputs();
  bool HasWork() const;
  void RunKernel();
  void Deliver();

  // The array that a Function takes, with `last` after the outputs. It points into this object.
  std::vector<void*> Encode(void* last);
  Place PlaceOf(const TensorArgDef& def) const {
    return def.backend == Backend::CPU ? CPUPlace() : place_;
  }

  const Signature& signature_;
  Slots inputs_;
  std::vector<const void*> given_attributes_;
  std::vector<std::span<Tensor>> destinations_;  // The caller's; empty if unwanted.
  Slots outputs_;

  Place place_;
  const Declaration* declaration_ = nullptr;
  std::vector<std::shared_ptr<void>> attributes_;
  Arguments arguments_;
  KernelKey key_;
  const Kernel* kernel_ = nullptr;
};

Invocation::Invocation(const Signature& signature, const std::vector<const void*>& given)
    : signature_(signature) {
  for (size_t i = 0; i < given.size(); ++i) {
    const Parameter& parameter = signature.parameters()[i];
    if (parameter.role == Role::kAttribute) {
      given_attributes_.push_back(given[i]);
    } else if (parameter.role == Role::kInput && parameter.list) {
      inputs_.push_back(*static_cast<const std::vector<Tensor>*>(given[i]));
    } else if (parameter.role == Role::kInput) {
      const auto& tensor = *static_cast<const Tensor*>(given[i]);
      inputs_.emplace_back(tensor.defined() ? 1 : 0, tensor);
    } else if (parameter.list) {
      auto* list = *static_cast<std::vector<Tensor>* const*>(given[i]);
      destinations_.push_back(list != nullptr ? std::span(*list) : std::span<Tensor>());
      outputs_.emplace_back(destinations_.back().size());
    } else {
      Tensor* tensor = *static_cast<Tensor* const*>(given[i]);
      destinations_.emplace_back(tensor, tensor != nullptr ? 1 : 0);
      outputs_.emplace_back(1);  // The kernel may need it, even if the caller does not.
    }
  }
}

void Invocation::Run(std::optional<Place> named) {
  const ScopedDefaultFloatMode float_mode;
  const std::vector<Tensor> given = Flatten(inputs_);
  try {
    CheckInputsArePresent(signature_.parameters());
    ChoosePlace(named);
    MakeOutputs();
    Admit();
    InferMeta();  // It refuses bad arguments before any is moved, and may decide the key.
    SelectKernel();
    TransformInputs();
    MakeOutputs();
    InferMeta();
    if (HasWork()) RunKernel();
    Deliver();
  } catch (...) {
    PADDLE_THROW(CaughtError(Format("in the call of %s with %s", signature_.name(), given)));
  }
}

void Invocation::CheckInputsArePresent(std::span<const Parameter> taken) const {
  for (size_t i = 0; i < inputs_.size(); ++i) {
    PADDLE_ENFORCE(!inputs_[i].empty() || taken[i].optional || taken[i].list,
                   errors::InvalidArgument("%s is undefined", signature_.Describe(i)));
    PADDLE_ENFORCE(std::ranges::all_of(inputs_[i], &Tensor::initialized),
                   errors::InvalidArgument("%s has no memory", signature_.Describe(i)));
  }
}

void Invocation::ChoosePlace(std::optional<Place> named) {
  place_ = named.value_or(DrivingPlace(CPUPlace(), Flatten(inputs_)));
  PADDLE_ENFORCE(!place_.is_pinned(),
                 errors::InvalidArgument("kernels run on the CPU or a device, not on %s", place_));
  GetAllocator(place_);  // Loads the device's kernels, or says why it is not there.
  for (size_t i = 0; i < inputs_.size(); ++i) {
    for (const Tensor& input : inputs_[i]) {
      PADDLE_ENFORCE(input.place().is_host() || input.place() == place_,
                     errors::InvalidArgument("%s is on %s, but the call runs on %s: use copy_to",
                                             signature_.Describe(i), input.place(), place_));
    }
  }
}

// Takes the first declaration that admits the arguments, such as conv3d's after conv2d's.
void Invocation::Admit() {
  std::vector<bool> wanted(destinations_.size());
  for (size_t i = 0; i < wanted.size(); ++i) wanted[i] = !destinations_[i].empty();
  std::vector<EnforceNotMet> refusals;
  for (const auto& declaration : signature_.declarations()) {
    try {
      arguments_ = {ValuesOf(inputs_), {}, ValuesOf(outputs_)};
      attributes_.clear();
      for (const void* value : given_attributes_) {
        const size_t argument = inputs_.size() + attributes_.size();
        attributes_.push_back(signature_.Convert(argument, value, *declaration));
        arguments_.attributes.push_back(attributes_.back().get());
      }
      declaration->Admit(wanted, &arguments_);
    } catch (const EnforceNotMet& error) {
      refusals.push_back(error);
      continue;
    }
    declaration_ = declaration.get();
    for (size_t i = 0; i < outputs_.size(); ++i) outputs_[i].resize(arguments_.outputs[i].size());
    return;
  }
  EnforceNotMet error = refusals.front();
  for (size_t i = 1; i < refusals.size(); ++i) {
    const auto earlier = std::span(refusals).first(i);
    if (std::ranges::count(earlier, refusals[i].message(), &EnforceNotMet::message) != 0) continue;
    error.AddContext(
        Format("and as %s, %s", signature_.declarations()[i]->Type(), refusals[i].message()));
  }
  PADDLE_THROW(EnforceNotMet(error));
}

// Until a kernel is chosen, and wherever it takes any type, an output is dense unless the caller
// has put an array there. That array is also what the output starts as, as a program's would.
void Invocation::MakeOutputs() {
  for (size_t i = 0; i < outputs_.size(); ++i) {
    const TensorType type = kernel_ != nullptr ? kernel_->outputs()[i].type : TensorType::kAny;
    for (size_t j = 0; j < outputs_[i].size(); ++j) {
      const Tensor old = destinations_[i].empty() ? Tensor() : destinations_[i][j];
      const bool extends = old.defined() && old.meta().type() == TensorType::kTensorArray &&
                           (type == TensorType::kAny || type == TensorType::kTensorArray);
      outputs_[i][j] = extends ? Hold(old.array()) : NewTensor(type);
    }
  }
}

std::vector<void*> Invocation::Encode(void* last) {
  arguments_.inputs = ValuesOf(inputs_);
  arguments_.outputs = ValuesOf(outputs_);
  std::vector<void*> encoded;
  const auto add = [&](std::vector<MetaTensor*>& slot) {
    void* single = slot.empty() ? nullptr : slot[0];
    encoded.push_back(signature_.parameters()[encoded.size()].list ? &slot : single);
  };
  std::ranges::for_each(arguments_.inputs, add);
  encoded.insert(encoded.end(), arguments_.attributes.begin(), arguments_.attributes.end());
  std::ranges::for_each(arguments_.outputs, add);
  encoded.push_back(last);
  return encoded;
}

void Invocation::InferMeta() {
  MetaConfig config;
  const std::vector<void*> encoded = Encode(&config);
  const Function* infer_meta = signature_.infer_meta();
  infer_meta != nullptr ? (*infer_meta)(nullptr, encoded.data())
                        : declaration_->InferShape(arguments_);
  for (size_t i = 0; i < outputs_.size(); ++i) {
    for (MetaTensor* output : arguments_.outputs[i]) {
      if (output->dtype() == DataType::UNDEFINED) output->set_dtype(FirstDataType(inputs_));
      if (kernel_ != nullptr && LayoutMatters(*output)) {
        output->set_layout(kernel_->outputs()[i].layout);
      }
    }
  }
}

void Invocation::SelectKernel() {
  const DataType first = FirstDataType(inputs_);
  const DataType usual = first != DataType::UNDEFINED ? first : FirstDataType(outputs_);
  key_ = {declaration_->KeyDataType(arguments_, place_, usual), place_};
  std::vector<TensorType> types(inputs_.size(), TensorType::kAny);
  for (size_t i = 0; i < types.size(); ++i) {
    if (!inputs_[i].empty()) types[i] = inputs_[i][0].meta().type();
  }
  kernel_ = &KernelFactory::Instance().SelectKernel(signature_.name(), key_, types);
  signature_.CheckIfNew(*kernel_);
  CheckInputsArePresent(kernel_->function().parameters());
}

void Invocation::TransformInputs() {
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const TensorArgDef& def = kernel_->inputs()[i];
    const Place place = PlaceOf(def);
    for (Tensor& input : inputs_[i]) {
      PADDLE_ENFORCE(
          def.type == TensorType::kAny || def.type == input.meta().type(),
          errors::InvalidArgument("%s holds a %s where the kernel takes a %s",
                                  signature_.Describe(i), input.meta().type(), def.type));
      const bool to_key =
          def.dtype == DataType::UNDEFINED && declaration_->CastsToKey(i, input.meta(), key_);
      // The host has every cast and layout, so a copy to it comes first, and one from it last.
      if (place.is_host()) input = OnPlace(input, place);
      input = InLayout(WithDataType(input, to_key ? key_.dtype() : def.dtype), def.layout);
      input = FitForKernels(OnPlace(input, place));
      if (place.is_host()) input.wait();  // Even a device's kernel reads such an input at once.
    }
  }
}

// As in a program, no kernel runs only to give empty tensors.
bool Invocation::HasWork() const {
  const auto is_dense = [](const Tensor& x) { return x.meta().type() == TensorType::kDense; };
  const std::vector<Tensor> outputs = Flatten(outputs_);
  const auto unknown = std::ranges::find_if_not(outputs, &DDim::IsKnown, &Tensor::dims);
  if (declaration_->HasDataDependentShape(unknown != outputs.end())) return true;
  // InferMeta cannot see into an array, nor which rows are selected.
  if (!std::ranges::all_of(Flatten(inputs_), is_dense) || !std::ranges::all_of(outputs, is_dense)) {
    return true;
  }
  PADDLE_ENFORCE(unknown == outputs.end(),
                 errors::InvalidArgument("an output would have the shape %s", unknown->dims()));
  return outputs_.empty() || std::ranges::any_of(outputs, &Tensor::numel);
}

void Invocation::RunKernel() {
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const Function& packer = kernel_->inputs()[i].packer;
    if (!packer) continue;
    // The packer of a list takes each tensor's position as its last attribute.
    int position = 0;
    std::vector<void*> attributes(arguments_.attributes.begin(), arguments_.attributes.end());
    attributes.resize(packer.parameters().size() - 2);
    if (kernel_->function().parameters()[i].list) attributes.back() = &position;
    for (Tensor& input : inputs_[i]) {
      input = Packed(input, packer, place_, attributes);
      ++position;
    }
  }
  const auto plan = std::make_shared<std::shared_ptr<void>>();
  Launch(place_, Flatten(inputs_), Flatten(outputs_), [this, plan](const DeviceContext& dev_ctx) {
    std::vector<void*> encoded = Encode(plan.get());
    if (kernel_->planner()) {
      kernel_->planner()(&dev_ctx, encoded.data());
      const auto first = encoded.begin() + std::ssize(inputs_);
      encoded.insert(encoded.erase(first, first + std::ssize(attributes_)), plan->get());
    }
    kernel_->function()(&dev_ctx, encoded.data());
  });
}

// An output that the kernel did not get, or did not write, is undefined.
void Invocation::Deliver() {
  for (size_t i = 0; i < outputs_.size(); ++i) {
    outputs_[i].resize(destinations_[i].size());
    for (Tensor& output : outputs_[i]) {
      if (!output.defined()) continue;
      output.impl().value->set_rank_known(true);
      if (!output.initialized() && output.numel() == 0) {
        output.impl().value->set_layout(DataLayout::NCHW);
        output.impl().memory()->Reserve(GetAllocator(PlaceOf(kernel_->outputs()[i])), 0);
      }
      output = output.initialized() ? InLayout(output, DataLayout::NCHW) : Tensor();
    }
  }
  for (size_t i = 0; i < outputs_.size(); ++i) {
    std::ranges::move(outputs_[i], destinations_[i].begin());
  }
}

}  // namespace

std::shared_ptr<const Signature> detail::Bind(std::string_view name,
                                              std::span<const Parameter> given) {
  return std::make_shared<Signature>(name, given, /*has_outputs=*/true);
}

void detail::Invoke(const Signature& signature, std::optional<Place> place,
                    const std::vector<const void*>& arguments) {
  Invocation(signature, arguments).Run(place);
}

Tensor detail::InvokeOnce(std::string_view name, std::initializer_list<Parameter> given,
                          std::optional<Place> place, std::vector<const void*> arguments) {
  const Signature signature(name, given, /*has_outputs=*/false);
  Tensor result;
  Tensor* const wanted = &result;
  Tensor* const unwanted = nullptr;
  for (const Parameter& output : std::span(signature.parameters()).subspan(given.size())) {
    PADDLE_ENFORCE(!output.list,
                   errors::InvalidArgument("%s gives a list, and so needs a KernelHandle", name));
    arguments.push_back(arguments.size() == given.size() ? &wanted : &unwanted);
  }
  Invoke(signature, place, arguments);
  return result;
}

}  // namespace skiff::phi::api
