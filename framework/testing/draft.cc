#include "skiff/framework/testing/draft.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "skiff/framework/testing/precondition.h"
#include "skiff/phi/core/generator.h"

namespace skiff::testing {
namespace {

using framework::AttrDef;
using framework::Attribute;
using phi::AttrType;

// The value that is likeliest to suit a kernel which checks nothing. Reals differ by position.
Attribute FirstValue(const AttrDef& def, int position, DataType dtype) {
  const size_t length = def.sizes.empty() ? 1 : def.sizes.back();
  const auto repeated = [&](double number) {
    const std::vector numbers(framework::IsList(def.type) ? length : 1,
                              std::clamp(number, def.lowest, def.highest));
    return Attribute(numbers).ConvertTo(def.type);
  };
  switch (def.type) {
    case AttrType::kBool:
    case AttrType::kBools:
      return repeated(0);
    case AttrType::kInt:
    case AttrType::kLong:
    case AttrType::kInts:
    case AttrType::kLongs:
      return repeated(length > 1 ? 2 : 1);
    case AttrType::kString:
      return "";
    case AttrType::kStrings:
      return Names();
    case AttrType::kDataType:
      return dtype;
    case AttrType::kEnum:
      return def.enumerators[0].first;
    default:
      return repeated(0.625 + 0.0625 * position);
  }
}

// Evenly spread, so that no two are close, and then shuffled.
DenseTensor Reals(const DDim& dims, Draft::Range range, uint64_t seed) {
  DenseTensor tensor(DataType::FLOAT32, dims);
  const std::span values(tensor.data<float>(), tensor.numel());
  const double offset = 0.1 + 0.8 * std::ldexp(phi::RandomBits(seed, -1) >> 11, -53);
  for (size_t i = 0; i < values.size(); ++i) {
    const double share = (i + offset) / values.size();
    const double value = range == Draft::Range::kBelowOne ? 0.1 + 0.8 * share
                         : range == Draft::Range::kAboveOne
                             ? 1.2 + 2 * share
                             : (0.15 + 2.3 * share) * (i % 2 == 0 ? 1 : -1);
    values[i] = static_cast<float>(value);
    std::swap(values[i], values[phi::RandomBits(seed, i) % (i + 1)]);
  }
  return tensor;
}

DenseTensor Narrowed(const DenseTensor& tensor, DataType dtype) {
  if (phi::IsFloating(dtype)) return Converted(tensor, dtype);
  DenseTensor whole = Converted(tensor, DataType::FLOAT64);
  for (double& value : std::span(whole.data<double>(), whole.numel())) {
    if (phi::IsFloating(tensor.dtype()))
      value = std::copysign(std::ceil(std::abs(1.6 * value)), value);
    if (dtype == DataType::UINT8) value = std::abs(value);
    if (dtype == DataType::BOOL) value = value > 0 ? 1 : 0;
  }
  return Converted(whole, dtype);
}

DenseTensor MakeInput(const Draft& draft, const Draft::Input& input, uint64_t seed) {
  const DataType dtype = draft.DtypeOf(input);
  DenseTensor tensor = Reals(input.dims, draft.range, seed);
  if (phi::IsFloating(dtype) || (dtype == draft.dtype && input.constant < 0)) {
    tensor = Narrowed(tensor, dtype);
  } else {
    for (int64_t i = 0; i < tensor.numel(); ++i) {
      SetElement(input.constant >= 0                 ? input.constant
                 : phi::RandomBits(seed, i) % 2 == 0 ? 0
                                                     : 1,
                 i, &tensor);
    }
    tensor = Converted(tensor, dtype);
  }
  return tensor;
}

}  // namespace

int Draft::FirstSlot() const {
  for (int slot = 0; slot < std::ssize(inputs); ++slot) {
    if (!inputs[slot].empty() && !inputs[slot][0].dims.empty()) return slot;
  }
  return -1;
}

Draft FirstDraft(const CaseRequest& request, DataType dtype, const DDim& dims) {
  const framework::OpProto& proto = ProtoOf(request.type);
  Draft draft;
  draft.dtype = dtype;
  for (const framework::SlotDef& slot : proto.inputs) {
    draft.inputs.emplace_back(slot.dispensable ? 0 : slot.duplicable ? 2 : 1, Draft::Input{dims});
  }
  draft.list_outputs = 2;
  for (const AttrDef& def : proto.attrs) {
    if (!def.default_value.empty()) continue;
    draft.attrs[def.name] = FirstValue(def, static_cast<int>(draft.attrs.size()), dtype);
  }
  ApplyRequest(request, &draft);
  return draft;
}

void ApplyRequest(const CaseRequest& request, Draft* draft) {
  const auto inputs_of = [&](const std::string& slot) -> std::vector<Draft::Input>& {
    return draft->inputs[ProtoOf(request.type).InputIndex(slot)];
  };
  for (const auto& [slot, shapes] : request.shapes) {
    inputs_of(slot).resize(shapes.size());
    for (size_t i = 0; i < shapes.size(); ++i) inputs_of(slot)[i].dims = shapes[i];
  }
  for (const auto& [slot, tensors] : request.values) {
    inputs_of(slot).clear();
    for (const DenseTensor& tensor : tensors)
      inputs_of(slot).push_back({tensor.dims(), tensor.dtype()});
  }
  for (const auto& [slot, dtype] : request.dtypes) {
    for (Draft::Input& input : inputs_of(slot)) input.dtype = dtype;
  }
  for (const auto& [name, value] : request.attrs) draft->attrs[name] = value;
}

std::vector<Attribute> OtherValues(const AttrDef& def, const Attribute& value) {
  std::vector<Attribute> others;
  if (def.type == AttrType::kBool) others.emplace_back(!value.As<bool>());
  std::set<int> seen;
  if (def.type == AttrType::kEnum) seen.insert(*static_cast<const int*>(def.Decode(value).data()));
  for (const auto& [name, number] : def.enumerators) {
    if (seen.insert(number).second) others.emplace_back(name);
  }
  const bool is_real = def.type == AttrType::kFloat || def.type == AttrType::kDouble ||
                       def.type == AttrType::kScalar;
  // Towards a half, so that a probability stays one, and a factor of 1 or a term of 0 shows.
  if (is_real && !def.default_value.empty()) others.emplace_back(0.75 * value.As<double>() + 0.125);
  const bool is_whole = def.type == AttrType::kInt || def.type == AttrType::kLong ||
                        def.type == AttrType::kInts || def.type == AttrType::kLongs;
  if (is_whole && std::isfinite(def.lowest)) {
    auto numbers = value.As<Longs>();
    for (int64_t& number : numbers) number += number + 1 <= def.highest ? 1 : -1;
    if (!numbers.empty()) others.push_back(Attribute(numbers).ConvertTo(def.type));
  }
  return others;
}

Draft Resized(Draft draft, int64_t from, int64_t to) {
  for (auto& slot : draft.inputs) {
    for (Draft::Input& input : slot) std::ranges::replace(input.dims, from, to);
  }
  return draft;
}

int64_t LargestInput(const Draft& draft) {
  int64_t largest = 0;
  for (const auto& slot : draft.inputs) {
    for (const Draft::Input& input : slot) largest = std::max(largest, input.dims.Product());
  }
  return largest;
}

Case Outline(const CaseRequest& request, const Draft& draft) {
  const framework::OpProto& proto = ProtoOf(request.type);
  Case test{request.type, {}, {}, draft.attrs};
  for (size_t i = 0; i < draft.inputs.size(); ++i) {
    for (const Draft::Input& input : draft.inputs[i]) {
      DenseTensor tensor;
      tensor.set_dtype(draft.DtypeOf(input));
      tensor.Resize(input.dims);
      test.inputs.push_back({proto.inputs[i].name, std::move(tensor)});
    }
  }
  for (const framework::SlotDef& slot : proto.outputs) {
    if (slot.dispensable && !draft.has_optional_outputs && !test.outputs.empty()) continue;
    test.outputs.insert(test.outputs.end(), slot.duplicable ? draft.list_outputs : 1,
                        {slot.name, {}});
  }
  RemoveDroppedOutputs(&test);
  return test;
}

Case Realize(const CaseRequest& request, const Draft& draft) {
  Case test = Outline(request, draft);
  size_t next = 0;
  for (const auto& inputs : draft.inputs) {
    for (size_t i = 0; i < inputs.size(); ++i, ++next) {
      auto& [slot, tensor] = test.inputs[next];
      const DDim& dims = inputs[i].dims;
      const auto given = request.values.find(slot);
      const bool is_given = given != request.values.end() && given->second[i].dims() == dims;
      tensor = is_given
                   ? Converted(given->second[i], tensor.dtype())
                   : MeetingPrecondition(request.type, slot, MakeInput(draft, inputs[i], next));
      if (draft.has_lod && !dims.empty()) tensor.set_lod({{0, dims[0] / 2, dims[0]}});
    }
  }
  return test;
}

Case Retyped(Case test, DataType from, DataType to) {
  for (auto& [slot, tensor] : test.inputs) {
    if (tensor.dtype() == from) tensor = Narrowed(tensor, to);
  }
  for (const AttrDef& def : ProtoOf(test.type).attrs) {
    if (def.type != AttrType::kDataType) continue;
    const Attribute& value =
        test.attrs.contains(def.name) ? test.attrs[def.name] : def.default_value;
    if (value.As<DataType>() == from) test.attrs[def.name] = to;
  }
  return test;
}

std::string Describe(const Case& test) {
  Names flags;
  for (const auto& [slot, tensor] : test.inputs) {
    flags.push_back(phi::Format("--shape %s=%s", slot, absl::StrJoin(tensor.dims(), "x")));
    const std::string dtype = phi::Format("--dtype %s=%s", slot, tensor.dtype());
    if (tensor.dtype() != DataType::FLOAT32 && std::ranges::count(flags, dtype) == 0)
      flags.push_back(dtype);
  }
  for (const auto& [name, value] : test.attrs) {
    const std::string text =
        absl::StrReplaceAll(ToString(value), {{"[", ""}, {"]", ""}, {"\"", ""}, {", ", ","}});
    flags.push_back(phi::Format("--attr %s=%s", name, text));
  }
  return flags.empty() ? "no arguments" : absl::StrJoin(flags, " ");
}

}  // namespace skiff::testing
