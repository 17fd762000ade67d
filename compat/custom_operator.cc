// Calls a custom operator's functions with what the executor gives a kernel and an InferMeta.

#include "skiff/compat/custom_operator.h"

#include <algorithm>
#include <deque>

#include "skiff/compat/tensor_impl.h"
#include "skiff/phi/common/caught_error.h"
#include "skiff/phi/core/device_context.h"

namespace skiff::compat {
namespace {

namespace errors = phi::errors;
using detail::Shape;
using framework::SlotDef;
using phi::DenseTensor;
using phi::MetaTensor;
using Role = phi::Parameter::Role;

constexpr int kNone = CustomOperator::kNone;

// For each slot, something of each of its tensors.
template <typename Element>
using Slots = std::vector<std::vector<Element>>;

// The array that a phi::Function gets, by slot.
struct Invocation {
  Invocation(const void* target, void* const* arguments)
      : op(*static_cast<const CustomOperator*>(target)),
        inputs(Decode(op.proto.inputs, arguments)),
        attributes(arguments + inputs.size()),
        outputs(Decode(op.proto.outputs, attributes + op.proto.attrs.size())),
        after_outputs(attributes + op.proto.attrs.size() + outputs.size()) {}

  static Slots<MetaTensor*> Decode(const std::vector<SlotDef>& defs, void* const* arguments) {
    Slots<MetaTensor*> slots(defs.size());
    for (size_t i = 0; i < defs.size(); ++i) {
      if (defs[i].duplicable) {
        slots[i] = *static_cast<std::vector<MetaTensor*>*>(arguments[i]);
      } else if (arguments[i] != nullptr) {
        slots[i] = {static_cast<MetaTensor*>(arguments[i])};
      }
    }
    return slots;
  }

  // Null if there is none.
  const MetaTensor* Like(size_t output, size_t position) const {
    const int input = op.origins[output].like;
    return input != kNone && position < inputs[input].size() ? inputs[input][position] : nullptr;
  }

  // How many tensors the source's functions give for an output, whether or not they are wanted.
  size_t Count(size_t output) const {
    if (!op.proto.outputs[output].duplicable) return 1;
    const bool follows_input = op.is_gradient || op.origins[output].in_place != kNone;
    return std::max(outputs[output].size(),
                    follows_input ? inputs[op.origins[output].like].size() : 0);
  }

  template <typename Element, typename Convert>
  Slots<Element> ConvertInputs(const Convert& convert) const {
    Slots<Element> slots(inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      for (const MetaTensor* input : inputs[i]) slots[i].push_back(convert(*input));
    }
    return slots;
  }

  const CustomOperator& op;
  Slots<MetaTensor*> inputs;
  void* const* attributes;
  Slots<MetaTensor*> outputs;
  void* const* after_outputs;
};

// One slot in whichever form a parameter takes it.
template <typename Element>
class SlotArgument {
 public:
  explicit SlotArgument(std::vector<Element>* slot) : slot_(*slot) {}

  void* Encode(const detail::Parameter& parameter) {
    if (parameter.output) return &(output_ = &slot_[0]);
    if (!parameter.optional) return parameter.list ? static_cast<void*>(&slot_) : &slot_[0];
    if (!slot_.empty() && parameter.list) list_ = slot_;
    if (!slot_.empty() && !parameter.list) single_ = slot_[0];
    return parameter.list ? static_cast<void*>(&list_) : &single_;
  }

  // A kernel may assign to an input that is in place.
  void WriteBack() {
    if (list_) slot_ = *list_;
    if (single_) slot_ = {*single_};
  }

 private:
  std::vector<Element>& slot_;
  optional<Element> single_;
  optional<std::vector<Element>> list_;
  Element* output_ = nullptr;
};

// A function returns either the outputs that are not in place, or all of them.
template <typename Element>
void ShareOut(const Invocation& call, const BoundCallback& function, std::vector<Element> results,
              Slots<Element>* outputs) {
  size_t all = 0;
  size_t fresh = 0;
  std::vector<std::string_view> names;
  for (size_t i = 0; i < outputs->size(); ++i) {
    all += call.Count(i);
    if (call.op.origins[i].in_place != kNone) continue;
    fresh += call.Count(i);
    names.push_back(call.op.proto.outputs[i].name);
  }
  PADDLE_ENFORCE(results.size() == fresh || results.size() == all,
                 errors::InvalidArgument("%s returned %d results, but the outputs %s need %d",
                                         function.description, results.size(), names, fresh));
  auto next = std::make_move_iterator(results.begin());
  for (size_t i = 0; i < outputs->size(); ++i) {
    if (results.size() != all && call.op.origins[i].in_place != kNone) continue;
    const auto first = std::exchange(next, next + static_cast<std::ptrdiff_t>(call.Count(i)));
    (*outputs)[i].assign(first, next);
  }
}

// An output of which the function says nothing is empty in the result.
template <typename Element>
Slots<Element> Call(const Invocation& call, const BoundCallback& function, Slots<Element>* inputs) {
  Slots<Element> outputs(call.outputs.size());
  std::deque<SlotArgument<Element>> slots;
  std::vector<void*> arguments;
  for (const auto& [role, index] : function.arguments) {
    const detail::Parameter& parameter = function.callback.parameters[arguments.size()];
    if (role == Role::kAttribute) {
      arguments.push_back(call.attributes[index]);
      continue;
    }
    if constexpr (std::is_same_v<Element, Tensor>) {
      if (role == Role::kOutput) {
        const int source = call.op.origins[index].in_place;
        const bool is_given = source != kNone && !(*inputs)[source].empty();
        outputs[index] = {is_given ? (*inputs)[source][0] : Tensor(CPUPlace())};
      }
    }
    auto& slot = slots.emplace_back(role == Role::kInput ? &(*inputs)[index] : &outputs[index]);
    arguments.push_back(slot.Encode(parameter));
  }
  std::vector<Element> results;
  try {
    function.callback.invoke(function.callback.target, arguments.data(), &results);
  } catch (...) {
    PADDLE_THROW(phi::CaughtError("in " + function.description));
  }
  for (SlotArgument<Element>& slot : slots) slot.WriteBack();
  if (function.callback.returns) ShareOut(call, function, std::move(results), &outputs);
  return outputs;
}

bool AllInputs(const Invocation& call, bool (*holds)(const MetaTensor*)) {
  return std::ranges::all_of(call.inputs,
                             [&](const auto& slot) { return std::ranges::all_of(slot, holds); });
}

Slots<DataType> InferDtypes(const Invocation& call) {
  const auto is_known = [](const MetaTensor* x) { return x->dtype() != phi::DataType::UNDEFINED; };
  if (!call.op.infer_dtype || !AllInputs(call, is_known)) return {};
  auto dtypes = call.ConvertInputs<DataType>([](const auto& x) { return FromPhi(x.dtype()); });
  return Call(call, call.op.infer_dtype, &dtypes);
}

Slots<Shape> InferShapes(const Invocation& call, bool is_runtime) {
  // The function will index the shapes, so it needs at least a guess at their ranks.
  const auto has_rank = [](const MetaTensor* x) { return x->rank_known() || x->rank() > 0; };
  if (!call.op.infer_shape || !AllInputs(call, has_rank)) return {};
  auto shapes = call.ConvertInputs<Shape>([](const auto& x) { return x.dims().ToVector(); });
  try {
    return Call(call, call.op.infer_shape, &shapes);
  } catch (const phi::EnforceNotMet&) {
    // Paddle would show it the sizes that the model declares, so it may not expect a -1.
    const auto has_sizes = [](const MetaTensor* x) { return x->dims().IsKnown(); };
    if (is_runtime || AllInputs(call, has_sizes)) throw;
    return {};
  }
}

template <typename Element>
const Element* Find(const Slots<Element>& slots, size_t slot, size_t position) {
  return slot < slots.size() && position < slots[slot].size() ? &slots[slot][position] : nullptr;
}

// Unless it `is_expected`, only the rank is kept, and as a guess.
void SetShape(Shape shape, bool is_expected, MetaTensor* out) {
  for (int64_t& size : shape) {
    if (size < 0 || !is_expected) size = phi::kUnknownDim;
  }
  out->set_dims(DDim(shape));
  out->set_rank_known(is_expected);
}

// An optional output that the kernel left undefined is stored like this, and reaches the gradient
// as absent.
const DDim& AbsentDims() {
  static const DDim dims = {0};
  return dims;
}

bool IsAbsentOutput(const Invocation& call, size_t input) {
  const SlotDef& slot = call.op.proto.inputs[input];
  return call.op.is_gradient && slot.dispensable && !slot.duplicable &&
         !call.inputs[input].empty() && call.inputs[input][0]->dims() == AbsentDims();
}

// Takes the result's memory if nothing else can reach it.
void Store(const phi::DeviceContext& dev_ctx, const Tensor& result, DenseTensor* out) {
  const Tensor::Impl& impl = result.state();
  if (result.is_only_handle() && impl.buffer.use_count() == 1 && !impl.buffer->borrowed &&
      impl.offset == 0) {
    return out->Adopt(impl.buffer, impl.buffer->memory.bytes(), impl.nbytes(), phi::CPUPlace());
  }
  std::copy_n(static_cast<const std::byte*>(result.data()), impl.nbytes(), dev_ctx.Alloc(out));
}

void Deliver(const phi::DeviceContext& dev_ctx, const Invocation& call, size_t slot,
             size_t position, const Tensor* result) {
  const CustomOperator& op = call.op;
  const SlotDef& def = op.proto.outputs[slot];
  const MetaTensor* like = call.Like(slot, position);
  auto* out = static_cast<DenseTensor*>(call.outputs[slot][position]);
  const auto check = [&](bool holds, std::string_view format, const auto&... args) {
    PADDLE_ENFORCE(holds, errors::PreconditionNotMet("%s gave %s", op.kernel.description,
                                                     phi::Format(format, args...)));
  };
  const auto resize = [&](const DDim& dims) {
    out->Resize(dims);
    out->set_lod(like != nullptr && like->dims() == dims ? like->lod() : phi::LoD());
  };
  const bool must_be_like = op.is_gradient && like != nullptr;
  if (result == nullptr || !result->initialized()) {
    check(def.dispensable, "no memory for the output %s, which is not Optional", def.name);
    resize(must_be_like ? like->dims() : AbsentDims());
    std::fill_n(dev_ctx.Alloc(out), out->nbytes(), std::byte{0});
    return;
  }
  const MetaTensor& meta = result->state().meta;
  check(meta.dtype() == out->dtype(), "%s for the output %s, which must be %s%s", meta, def.name,
        out->dtype(), op.is_gradient || op.infer_dtype ? "" : " since there is no SetInferDtypeFn");
  if (must_be_like) {
    check(meta.numel() == like->numel(), "%s for the output %s, which must be %s", meta, def.name,
          *like);
  }
  resize(must_be_like ? like->dims() : meta.dims());
  Store(dev_ctx, *result, out);
}

Slots<Tensor> RunKernel(const Invocation& call, std::vector<std::weak_ptr<Buffer>>* borrowed) {
  Slots<Tensor> inputs(call.inputs.size());
  for (const auto& [role, index] : call.op.kernel.arguments) {
    if (role != Role::kInput || IsAbsentOutput(call, index)) continue;
    for (const MetaTensor* input : call.inputs[index]) {
      const Tensor& tensor =
          inputs[index].emplace_back(Borrow(*static_cast<const DenseTensor*>(input)));
      borrowed->push_back(tensor.state().buffer);
    }
  }
  // Beforehand, since the kernel may write to these through const_cast.
  for (const CustomOperator::Origin& origin : call.op.origins) {
    if (origin.in_place == kNone) continue;
    for (const Tensor& tensor : inputs[origin.in_place]) tensor.state().buffer->Own();
  }
  Slots<Tensor> outputs = Call(call, call.op.kernel, &inputs);
  for (size_t i = 0; i < outputs.size(); ++i) {
    const int source = call.op.origins[i].in_place;
    if (source != kNone && outputs[i].empty()) outputs[i] = inputs[source];
  }
  return outputs;
}

}  // namespace

// A dtype that this leaves unset is the one that the program declares, or else the first input's.
void InferCustomMeta(void* target, const phi::DeviceContext* /*unused*/, void* const* arguments) {
  const Invocation call(target, arguments);
  const bool is_runtime = static_cast<phi::MetaConfig*>(*call.after_outputs)->is_runtime;
  const Slots<DataType> dtypes = InferDtypes(call);
  const Slots<Shape> shapes = InferShapes(call, is_runtime);
  for (size_t i = 0; i < call.outputs.size(); ++i) {
    for (size_t j = 0; j < call.outputs[i].size(); ++j) {
      MetaTensor* out = call.outputs[i][j];
      const MetaTensor* like = call.Like(i, j);
      if (like != nullptr) out->share_meta(*like);
      if (like != nullptr && call.op.is_gradient) continue;
      if (const DataType* dtype = Find(dtypes, i, j)) out->set_dtype(ToPhi(*dtype));
      // Before a run, arithmetic on -1 means nothing. An optional output may be left undefined.
      const bool is_expected = is_runtime && !call.op.proto.outputs[i].dispensable;
      if (const Shape* shape = Find(shapes, i, j)) {
        SetShape(*shape, is_expected, out);
      } else if (like != nullptr) {
        SetShape(like->dims().ToVector(), is_expected, out);
      } else {
        out->set_dims(is_runtime ? DDim{phi::kUnknownDim} : DDim());
        out->set_rank_known(false);
      }
    }
  }
}

void RunCustomKernel(void* target, const phi::DeviceContext* dev_ctx, void* const* arguments) {
  const Invocation call(target, arguments);
  std::vector<std::weak_ptr<Buffer>> borrowed;
  {
    const Slots<Tensor> results = RunKernel(call, &borrowed);
    for (size_t i = 0; i < call.outputs.size(); ++i) {
      for (size_t j = 0; j < call.outputs[i].size(); ++j) {
        Deliver(*dev_ctx, call, i, j, Find(results, i, j));
      }
    }
  }
  // The source may have kept an input, as a cache does.
  for (const std::weak_ptr<Buffer>& input : borrowed) {
    if (const std::shared_ptr<Buffer> kept = input.lock()) kept->Own();
  }
}

}  // namespace skiff::compat
