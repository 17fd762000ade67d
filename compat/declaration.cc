#include "skiff/compat/declaration.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "skiff/compat/binder.h"
#include "skiff/framework/registry/grad_op_maker.h"

namespace skiff::compat {
namespace {

namespace errors = phi::errors;
using framework::AttrDef;
using framework::IndexByName;
using framework::kGradVarSuffix;
using framework::OpDesc;
using framework::OpProto;
using framework::SlotDef;

AttrDef ReadAttribute(const std::string& text) {
  const size_t colon = text.find(':');
  const std::string name(absl::StripAsciiWhitespace(text.substr(0, colon)));
  PADDLE_ENFORCE(colon != std::string::npos && !name.empty(),
                 errors::InvalidArgument("the attribute \"%s\" must be \"name: type\"", text));
  std::string given = text.substr(colon + 1);
  std::erase_if(given, absl::ascii_isspace);
  std::vector<std::string_view> spellings;
  for (const auto& [type, spelling] : kAttributeTypes) {
    if (spelling == given) return {name, "", type};
    spellings.push_back(spelling);
  }
  PADDLE_THROW(errors::Unimplemented("attribute %s has the type %s, which is not one of %s", name,
                                     given, spellings));
}

std::string WithoutMarks(const std::string& slot) {
  return absl::StrReplaceAll(slot, {{std::string(kVectorMark), ""},  //
                                    {std::string(kOptionalMark), ""}});
}

SlotDef ReadSlot(const std::string& marked) {
  return {.name = WithoutMarks(marked),
          .comment = "",
          .duplicable = marked.find(kVectorMark) != std::string::npos,
          .dispensable = marked.find(kOptionalMark) != std::string::npos};
}

// Paddle's files keep the marks.
void RemoveMarks(OpDesc* op) {
  const auto unmarked = [](const framework::VariableNameMap& slots) {
    framework::VariableNameMap result;
    for (const auto& [slot, names] : slots) {
      if (!names.empty()) result[WithoutMarks(slot)] = names;
    }
    return result;
  };
  *op = OpDesc(op->Type(), unmarked(op->Inputs()), unmarked(op->Outputs()), op->Attrs());
}

template <typename Def>
std::vector<Def> ReadAll(const std::vector<std::string>& texts, Def (*read)(const std::string&)) {
  std::vector<Def> defs;
  for (const std::string& text : texts) {
    Def def = read(text);
    PADDLE_ENFORCE_LT(IndexByName(defs, def.name), 0,
                      errors::AlreadyExists("%s is declared twice", def.name));
    defs.push_back(std::move(def));
  }
  return defs;
}

// Empty if it is no gradient.
std::string ForwardName(const SlotDef& slot) {
  if (!slot.name.ends_with(kGradVarSuffix)) return "";
  return slot.name.substr(0, slot.name.size() - kGradVarSuffix.size());
}

void ReadInPlacePairs(const Declaration& declaration, CustomOperator* op) {
  for (const auto& [from, to] : declaration.in_place) {
    const int input = op->proto.InputIndex(WithoutMarks(from));
    const int output = op->proto.OutputIndex(WithoutMarks(to));
    const SlotDef& source = op->proto.inputs[input];
    SlotDef& result = op->proto.outputs[output];
    PADDLE_ENFORCE_EQ(source.duplicable, result.duplicable,
                      errors::InvalidArgument("%s and %s are in place, so both or neither is a Vec",
                                              source.name, result.name));
    result.dispensable |= source.dispensable;
    result.MayOverwrite(source.name);
    op->origins[output] = {input, input};
  }
}

void RelateGradientsToInputs(CustomOperator* op) {
  std::vector<SlotDef>& inputs = op->proto.inputs;
  for (size_t i = 0; i < op->origins.size(); ++i) {
    SlotDef& output = op->proto.outputs[i].AsDispensable();
    const std::string name = ForwardName(output);
    PADDLE_ENFORCE(!name.empty(), errors::InvalidArgument("the output %s must be Grad(\"%s\")",
                                                          output.name, output.name));
    if (IndexByName(inputs, name) < 0) {
      inputs.emplace_back(SlotDef{name, "Only its shape and dtype matter.", output.duplicable})
          .AsDispensable()
          .ReadsOnlyMeta();
    }
    op->origins[i].like = IndexByName(inputs, name);
  }
}

}  // namespace

CustomOperator ReadDeclaration(const Declaration& declaration) {
  CustomOperator op;
  OpProto& proto = op.proto;
  proto.type = proto.kernel_name = declaration.type;
  proto.source = declaration.source.c_str();
  proto.comment = "A custom operator, written for paddle/extension.h.";
  proto.inputs = ReadAll(declaration.inputs, ReadSlot);
  proto.attrs = ReadAll(declaration.attributes, ReadAttribute);
  proto.outputs = ReadAll(declaration.outputs, ReadSlot);
  proto.upgrade = RemoveMarks;
  proto.has_data_dependent_shape = true;  // Paddle holds no kernel to its InferShape.
  // Such operators make no sense unless they must run each time.
  proto.has_side_effects = proto.inputs.empty() || proto.outputs.empty();
  op.origins.resize(proto.outputs.size());
  ReadInPlacePairs(declaration, &op);

  PADDLE_ENFORCE_NOT_NULL(declaration.kernel.target,
                          errors::NotFound("there is no kernel: call SetKernelFn"));
  op.kernel = BindKernel(op, declaration.kernel);

  // A gradient is like its variable, so its own functions have nothing to tell. Nor are they held
  // to their declaration, since Paddle does not call them when it trains a dynamic graph.
  op.is_gradient = !declaration.forward_type.empty();
  if (op.is_gradient) {
    RelateGradientsToInputs(&op);
    return op;
  }
  op.infer_shape = BindInference(proto, "InferShape", declaration.infer_shape);
  op.infer_dtype = BindInference(proto, "InferDtype", declaration.infer_dtype);
  if (proto.inputs.size() == 1 && proto.outputs.size() == 1 &&
      proto.inputs[0].duplicable == proto.outputs[0].duplicable) {
    op.origins[0].like = 0;
  }
  return op;
}

void CheckGradient(const OpProto& gradient, const OpProto& forward) {
  const auto find = [](const std::vector<SlotDef>& slots, const std::string& name) {
    const int index = IndexByName(slots, name);
    return index < 0 ? nullptr : &slots[index];
  };
  const auto check = [&](const SlotDef& slot, const SlotDef* source, const char* meant) {
    PADDLE_ENFORCE_NOT_NULL(source,
                            errors::NotFound("%s is not %s of %s", slot.name, meant, forward.type));
    PADDLE_ENFORCE_EQ(slot.duplicable, source->duplicable,
                      errors::InvalidArgument("%s must be a Vec if, and only if, %s of %s is",
                                              slot.name, source->name, forward.type));
  };
  for (const SlotDef& slot : gradient.outputs) {
    check(slot, find(forward.inputs, ForwardName(slot)), "the gradient of an input");
  }
  for (const SlotDef& slot : gradient.inputs) {
    const SlotDef* source = find(forward.outputs, slot.name);
    if (source == nullptr) source = find(forward.inputs, slot.name);
    if (source == nullptr) source = find(forward.outputs, ForwardName(slot));
    check(slot, source, "an input, an output or the gradient of an output");
  }
  for (const AttrDef& attr : gradient.attrs) forward.AttrIndex(attr.name);
}

}  // namespace skiff::compat
