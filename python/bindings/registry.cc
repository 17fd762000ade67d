// The registry, as dictionaries whose keys are the fields of the classes in _registry.py.
#include "bindings.h"
#include "skiff/framework/registry/op_info.h"
#include "skiff/phi/core/kernel_factory.h"

namespace skiff::python {
namespace {

using framework::AttrDef;
using framework::AttrType;
using framework::OpInfoMap;
using framework::SlotDef;

nb::object ToObject(const phi::Scalar& number) {
  return phi::IsFloating(number.dtype()) ? nb::cast(number.to<double>())
                                         : nb::cast(number.to<int64_t>());
}

nb::object DefaultOf(const AttrDef& attr) {
  const framework::Attribute& value = attr.default_value;
  switch (value.type()) {
    case AttrType::kNone:
      return nb::none();
    case AttrType::kBool:
      return nb::cast(value.Get<bool>());
    case AttrType::kBools:
      return nb::cast(value.Get<std::vector<bool>>());
    case AttrType::kString:
      return nb::cast(value.Get<std::string>());
    case AttrType::kStrings:
      return nb::cast(value.Get<std::vector<std::string>>());
    case AttrType::kDataType:
      if (value.Get<phi::DataType>() == phi::DataType::UNDEFINED) return nb::none();
      return nb::cast(phi::ToString(value.Get<phi::DataType>()));
    case AttrType::kEnum:
      for (const auto& [name, number] : attr.enumerators) {
        if (number == *static_cast<const int*>(value.data())) return nb::cast(name);
      }
      return nb::none();
    default:
      break;
  }
  nb::list numbers;
  for (const phi::Scalar& number : value.As<std::vector<phi::Scalar>>()) {
    numbers.append(ToObject(number));
  }
  return framework::IsList(value.type()) ? nb::object(numbers) : nb::object(numbers[0]);
}

nb::dict Describe(const SlotDef& slot) {
  nb::dict fields;
  fields["name"] = slot.name;
  fields["doc"] = slot.comment;
  fields["duplicable"] = slot.duplicable;
  fields["dispensable"] = slot.dispensable || slot.unused;
  fields["unused"] = slot.unused;
  return fields;
}

nb::dict Describe(const AttrDef& attr) {
  nb::list choices;
  for (const auto& [name, number] : attr.enumerators) choices.append(name);
  nb::list from_tensors;
  for (const AttrDef::TensorSource& source : attr.tensor_sources) from_tensors.append(source.slot);
  nb::dict fields;
  fields["name"] = attr.name;
  fields["doc"] = attr.comment;
  fields["type"] = phi::ToString(attr.type);
  fields["required"] = attr.default_value.empty() && !attr.unused;
  fields["default"] = DefaultOf(attr);
  fields["choices"] = nb::tuple(choices);
  fields["from_tensors"] = nb::tuple(from_tensors);
  fields["unused"] = attr.unused;
  return fields;
}

nb::dict Describe(const phi::KernelKey& key) {
  nb::dict fields;
  fields["backend"] = phi::ToString(key.backend());
  fields["layout"] = phi::ToString(key.layout());
  fields["dtype"] = key.dtype() == phi::DataType::ALL_DTYPE ? "ALL_DTYPE" : ToString(key.dtype());
  return fields;
}

template <typename Def>
nb::list Describe(const std::vector<Def>& used, const std::vector<Def>& unused) {
  nb::list all;
  for (const Def& def : used) all.append(Describe(def));
  for (const Def& def : unused) all.append(Describe(def));
  return all;
}

std::map<std::string, nb::object> DescribeOperator(const std::string& type) {
  const framework::OpProto& proto = OpInfoMap::Instance().Get(type).proto;
  nb::list kernels;
  for (const phi::Kernel* kernel : phi::KernelFactory::Instance().Kernels(proto.kernel_name)) {
    kernels.append(Describe(kernel->key()));
  }
  return {{"doc", nb::cast(proto.comment)},
          {"inputs", Describe(proto.inputs, proto.unused_inputs)},
          {"outputs", Describe(proto.outputs, proto.unused_outputs)},
          {"attrs", Describe(proto.attrs, proto.unused_attrs)},
          {"kernels", kernels}};
}

}  // namespace

void BindRegistry(nb::module_& module) {
  module.def("operator_types", [] {
    std::vector<std::string> types;
    for (const auto& [type, info] : OpInfoMap::Instance().map()) types.push_back(type);
    return types;
  });
  module.def("describe_operator", DescribeOperator, "type"_a,
             nb::sig("def describe_operator(type: str) -> dict[str, typing.Any]"));
  module.def(
      "dtype_code",
      [](const std::string& name) { return static_cast<int>(phi::DataTypeFromName(name)); },
      "name"_a, "The number that stands for a dtype in an attribute.");
}

}  // namespace skiff::python
